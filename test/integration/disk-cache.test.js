// Most calls run in a new process, since a process also caches code in memory.

import { execFile } from "node:child_process";
import {
  appendFileSync,
  cpSync,
  symlinkSync,
  chmodSync,
  copyFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  statSync,
  truncateSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { compile, targets } from "tilejit";
import { expect, test } from "vitest";
import { root } from "../../scripts/toolchain.js";
import { createWorkingDirectory } from "../support/commands.js";

const { path, run, write } = createWorkingDirectory();

async function runInNewProcess(cache, { factor = 3, target = "native" } = {}) {
  const source = `kernel k(x: Tensor<f32, [N]>, out y: Tensor<f32, [N]>) { y[:] = x[:] * ${factor} }`;
  const script = `import { compile } from "tilejit";
    console.log(compile(...${JSON.stringify([source, { cache: path(cache), target }])})(Float32Array.of(7)).get(0));`;
  return Number(
    (await promisify(execFile)(process.execPath, ["--input-type=module", "-e", script])).stdout,
  );
}

const listEntries = (cache) =>
  readdirSync(path(cache), { recursive: true })
    .filter((name) => name.includes(".bin"))
    .map((name) => join(path(cache), name));
const listInodes = (cache) => listEntries(cache).map((entry) => statSync(entry).ino);

test("concurrent processes leave one private entry, which the next one uses", async () => {
  expect(await Promise.all([1, 2, 3, 4].map(() => runInNewProcess("race")))).toEqual([
    21, 21, 21, 21,
  ]);
  const [entry, ...others] = listEntries("race");
  expect([others, statSync(entry).mode & 0o777, statSync(dirname(entry)).mode & 0o777]).toEqual([
    [],
    0o600,
    0o700,
  ]);
  const before = listInodes("race");
  expect([await runInNewProcess("race"), listInodes("race")]).toEqual([21, before]);
});

test.each([
  ["truncated", (entry) => truncateSync(entry, 300)],
  ["empty", (entry) => truncateSync(entry)],
  ["writable by others", (entry) => chmodSync(entry, 0o666)],
  [
    "another kernel's",
    (entry) =>
      runInNewProcess("other", { factor: 5 }).then(() =>
        copyFileSync(listEntries("other")[0], entry),
      ),
  ],
])("an entry that is %s is rebuilt", async (name, corrupt) => {
  await runInNewProcess(name);
  await corrupt(listEntries(name)[0]);
  const before = listInodes(name);
  expect(await runInNewProcess(name)).toBe(21);
  expect(listInodes(name)).not.toEqual(before);
});

test("an unwritable directory is treated as a cache miss", async () => {
  write("file", "");
  expect(await runInNewProcess("file/cache")).toBe(21);
});

test("another source or CPU has its own entry", async () => {
  const cpus = targets().filter((target) => ["native", "avx2", "neon"].includes(target));
  for (const target of cpus) expect(await runInNewProcess("keys", { target })).toBe(21);
  expect(await runInNewProcess("keys", { factor: 4 })).toBe(28);
  expect(listEntries("keys")).toHaveLength(cpus.length + 1);
});

test("binding writes nothing when the cache is off", async () => {
  const script = `import { tensor } from "tilejit";
    import { matmul } from "tilejit/kernels";
    matmul.with({ cache: process.argv[1] === "on" }).bind({ b: tensor([8, 200]) });`;
  const isCacheWritten = async (setting) => {
    const env = { ...process.env, TILEJIT_CACHE_DIR: path(setting) };
    await promisify(execFile)(process.execPath, ["--input-type=module", "-e", script, setting], {
      env,
    });
    return existsSync(path(setting));
  };
  expect([await isCacheWritten("off"), await isCacheWritten("on")]).toEqual([false, true]);
});

test("an entry depends on the kernel and on what it uses, and on nothing else in the source", () => {
  const source = `const GAIN = 2
    fn scale(x) { return GAIN * x }
    kernel k(x: Tensor<f32, [N]>, out y: Tensor<f32, [N]>) { assert(x[0] > 0); y[:] = scale(x[:]) }`;
  const callKernel = (text, x = 1) =>
    compile(text, { kernel: "k", cache: path("edits") })(Float32Array.of(x)).get(0);
  const edited = `// A comment.\n${source.replace(" * ", "*")}\nkernel other(out y: Tensor<f32, []>) { y[] = 1 }`;
  expect([callKernel(source), callKernel(edited), listEntries("edits").length]).toEqual([2, 2, 1]);
  expect(() => callKernel(edited, -1)).toThrow(/^<source>:4:/);
  const changed = [source.replace("= 2", "= 3"), source.replace("GAIN * x", "GAIN - x")];
  expect([...changed.map((text) => callKernel(text)), listEntries("edits").length]).toEqual([
    3, 1, 3,
  ]);
});

test("an identical install reuses the entries, and a change to the code generator invalidates them", () => {
  const install = (name) => {
    for (const file of ["dist", "package.json", "build/Release/tilejit.node"])
      cpSync(join(root, file), path(`${name}/${file}`), { recursive: true, dereference: true });
    symlinkSync(join(root, "node_modules"), path(`${name}/node_modules`));
  };
  const countEntriesAfterCall = (name) => {
    const script = `require("./${name}/dist/index.js").compile("kernel k(out y: Tensor<f32, []>) { y[] = 1 }")()`;
    const environment = [
      "-u",
      "TILEJIT_CACHE_DIR",
      "XDG_CACHE_HOME=relative",
      `HOME=${path("home")}`,
    ];
    run("env", ...environment, process.execPath, "-e", script);
    return listEntries("home/.cache/tilejit").length;
  };
  install("first");
  install("second");
  expect([countEntriesAfterCall("first"), countEntriesAfterCall("second")]).toEqual([1, 1]);
  expect(existsSync(path("relative"))).toBe(false);

  const modules = readdirSync(path("second/dist")).filter((name) => name.endsWith(".js"));
  const codeGenerator = modules.find((name) =>
    readFileSync(path(`second/dist/${name}`), "utf8").includes("function emitModule("),
  );
  appendFileSync(path(`second/dist/${codeGenerator}`), "// Changed.");
  expect(countEntriesAfterCall("second")).toBe(2);
});
