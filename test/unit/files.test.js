// The files that `tilejit run` reads and writes.

import { spawn } from "node:child_process";
import * as fs from "node:fs";
import { text } from "node:stream/consumers";
import { beforeEach, describe, expect, test } from "vitest";
import { readNpy } from "../../.build/lib/cli/npy.js";
import { createWorkingDirectory } from "../support/commands.js";

const { path, python, runFailingCommand, run, tilejit, write } = createWorkingDirectory();
const readValues = (name) => [...readNpy(path(name)).data];
write(
  "f.tile",
  "kernel f(inout x: Tensor<f32, [N]>, out y: Tensor<f32, [N]>) { x[:] += 1; y[:] = -x[:] }",
);

describe("an output", () => {
  beforeEach(() => {
    for (const name of ["x.npy", "y.npy", "link.npy"]) fs.rmSync(path(name), { force: true });
    python(`np.save("x.npy", np.array([1, 2], "f4"))`);
  });

  test.each([0o600, 0o664])("keeps its mode %o", (mode) => {
    fs.chmodSync(path("x.npy"), mode);
    tilejit("run", "f.tile", "x=x.npy");
    expect([fs.statSync(path("x.npy")).mode & 0o777, readValues("x.npy")]).toEqual([mode, [2, 3]]);
  });

  test("is written through a symbolic link, even a dangling one", () => {
    fs.symlinkSync("x.npy", path("link.npy"));
    fs.symlinkSync("new/target.npy", path("y.npy"));
    tilejit("run", "f.tile", "x=link.npy", "y=y.npy");
    expect(["link.npy", "y.npy"].map((name) => fs.lstatSync(path(name)).isSymbolicLink())).toEqual([
      true,
      true,
    ]);
    expect([readValues("x.npy"), readValues("new/target.npy")]).toEqual([
      [2, 3],
      [-2, -3],
    ]);
  });

  test("keeps its hard links", () => {
    fs.linkSync(path("x.npy"), path("link.npy"));
    tilejit("run", "f.tile", "x=x.npy");
    expect(readValues("link.npy")).toEqual([2, 3]);
  });

  test("is rejected if a link makes it the same file as another", () => {
    fs.symlinkSync("x.npy", path("link.npy"));
    expect(runFailingCommand("run", "f.tile", "x=x.npy", "y=link.npy")).toMatch(/the same file/);
  });

  test("can be a FIFO", async () => {
    run("mkfifo", "y.npy");
    const reader = spawn("wc", ["-c", path("y.npy")]);
    tilejit("run", "f.tile", "x=x.npy", "y=y.npy");
    expect(await text(reader.stdout)).toMatch(/^136 /);
    expect(fs.lstatSync(path("y.npy")).isFIFO()).toBe(true);
  });

  test("has the bytes that np.save writes", () => {
    tilejit("run", "f.tile", "x=x.npy", "y=y.npy");
    python(`np.save("expected.npy", np.array([-2, -3], "f4"))`);
    expect(fs.readFileSync(path("y.npy"))).toEqual(fs.readFileSync(path("expected.npy")));
  });
});

describe("an input may be", () => {
  const DEFINE_SAVE = `def save(header): file.write(b"\\x93NUMPY\\1\\0" + len(header).to_bytes(2, "little") + header + x.tobytes())\n`;
  test.each([
    ["in format version 2", "np.lib.format.write_array(file, x, (2, 0))"],
    ["in format version 3", "np.lib.format.write_array(file, x, (3, 0))"],
    ["the first of several arrays", "np.save(file, x); np.save(file, x + 1)"],
    [
      "from Python 2",
      `${DEFINE_SAVE}save(b"{'descr': '<f8', 'fortran_order': False, 'shape': (3L,), }\\n")`,
    ],
    ["unaligned", `${DEFINE_SAVE}save(b"{'shape':(3,),'fortran_order':False,'descr':'<f8'}\\n")`],
  ])("%s", (_, statements) => {
    python(
      `x = np.array([1.5, 2, 3]); file = open("input.npy", "wb")\n${statements}\nfile.close()`,
    );
    expect(readValues("input.npy")).toEqual([1.5, 2, 3]);
  });

  test("the bfloat16 of ml_dtypes", () => {
    python(`import ml_dtypes; np.save("input.npy", np.array([1.5], ml_dtypes.bfloat16))`);
    expect(readNpy(path("input.npy"))).toMatchObject({
      dtype: "bf16",
      data: Uint16Array.of(0x3fc0),
    });
  });

  test("larger than 2 GiB", () => {
    python(
      `x = np.lib.format.open_memmap("large.npy", "w+", "f4", (2**29 + 3,)); x[-1] = 7; x.flush()`,
    );
    const { data } = readNpy(path("large.npy"));
    expect([data.length, data.at(-1)]).toEqual([2 ** 29 + 3, 7]);
  });
});
