// The addon's system requirements, and the error messages when it cannot load.
// scripts/check-package.js tests real installs.

import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { addonPath } from "../../.build/lib/native/addon.js";
import { getLlvmToolPath, root } from "../../scripts/toolchain.js";
import { createWorkingDirectory } from "../support/commands.js";

/** Returns the import error of a package that has only a corrupt binary for `platform`. */
function getImportError(platform) {
  for (const name of ["package.json", "dist"])
    cpSync(join(root, name), path(`${platform}/${name}`), { recursive: true });
  symlinkSync(join(root, "node_modules"), path(`${platform}/node_modules`));
  mkdirSync(path(`${platform}/prebuilds/${platform}`), { recursive: true });
  write(`${platform}/prebuilds/${platform}/tilejit.glibc.node`, "corrupt");
  const script = "import('tilejit').catch(({ message }) => console.log(message))";
  return spawnSync(process.execPath, ["-e", script], { cwd: path(platform), encoding: "utf8" })
    .stdout;
}

const { path, write } = createWorkingDirectory();
const hostPlatform = `${process.platform}-${process.arch}`;

test("the error on a platform with no binary lists the supported platforms and the remedies", () => {
  const message = getImportError("linux-s390x");
  expect(message).toContain(`no native addon that loads on ${hostPlatform}`);
  expect(message).toContain("has binaries for linux-s390x.");
  expect(message).toMatch(/^ {2}- .*WSL or a container.*\n {2}- .*git.*\n {2}- .*npm run setup/m);
});

test("a binary that does not load is reported with the loader's reason", () =>
  expect(getImportError(hostPlatform)).toMatch(/tilejit\.glibc\.node: file too short/));

const readElf = (...flags) =>
  execFileSync(getLlvmToolPath("llvm-readelf"), [...flags, addonPath], { encoding: "utf8" });

test("the addon needs only glibc, of version 2.34", () => {
  const libraries = readElf("--needed-libs").match(/\S+\.so\S*/g);
  expect(libraries.filter((name) => !name.startsWith("ld-linux"))).toEqual([
    "libc.so.6",
    "libm.so.6",
  ]);
  const versions = readElf("--version-info").match(/(?<=Name: )\S+(?= +Flags)/g);
  expect(versions).toContain("GLIBC_2.34");
  expect(versions.filter((name) => !(Number(/^GLIBC_2\.(\d+)/.exec(name)?.[1]) <= 34))).toEqual([]);
});

test("the addon's build ID is in the part of it that the disk cache hashes", () => {
  const [buildId] = readElf("--notes").match(/(?<=Build ID: )\w+/);
  expect(readFileSync(addonPath).subarray(0, 4096).toString("hex")).toContain(buildId);
});

test("installing the package runs no script", () => {
  const { scripts, gypfile } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  expect(Object.keys(scripts).filter((name) => /^(pre|post)?install$/.test(name))).toEqual([]);
  expect(gypfile).toBe(false);
});

test.each(["esm", "cjs"])(
  "an esbuild bundle in %s format throws an error that says to mark tilejit as external",
  (format) => {
    const outfile = path(`bundle.${format === "esm" ? "mjs" : "cjs"}`);
    buildSync({
      stdin: {
        contents: 'import { tensor } from "tilejit"; import "tilejit/kernels"; tensor([1]);',
        resolveDir: root,
      },
      bundle: true,
      platform: "node",
      logLevel: "silent",
      format,
      outfile,
    });
    expect(spawnSync(process.execPath, [outfile], { encoding: "utf8" }).stderr).toMatch(
      /^Error: tilejit cannot be bundled.*Mark it as external/m,
    );
  },
);
