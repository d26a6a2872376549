// Object files from `tilejit build`, linked by a C compiler and compared with NumPy.

import { describe, expect, test } from "vitest";
import { findCompiler } from "../../scripts/toolchain.js";
import { getExamplePath, createWorkingDirectory } from "../support/commands.js";

const { python, runFailingCommand, run, tilejit, write } = createWorkingDirectory();
const WARNING_FLAGS = ["-Wall", "-Wextra", "-Werror"];

const NUMPY_SOFTMAX =
  "lambda s: (e := np.exp(s - s.max(-1, keepdims=True))) / e.sum(-1, keepdims=True)";
const PROGRAMS = [
  {
    name: "matmul",
    inputs: [
      [131, 70],
      [70, 203],
    ],
    sizes: [131, 70, 203],
    expected: "x[0] @ x[1]",
  },
  {
    name: "linear_gelu",
    inputs: [[23, 37], [37, 70], [70]],
    sizes: [23, 37, 70],
    expected: "gelu(x[0] @ x[1] + x[2])",
  },
  { name: "softmax", inputs: [[13, 101]], sizes: [13, 101], expected: "softmax(x[0])" },
  {
    name: "layer_norm",
    inputs: [[13, 101], [101], [101]],
    scalars: ["1e-5f"],
    sizes: [13, 101],
    expected: "(x[0] - x[0].mean(1)[:, None]) / np.sqrt(x[0].var(1)[:, None] + 1e-5) * x[1] + x[2]",
  },
  {
    name: "attention",
    inputs: [
      [1, 2, 37, 9],
      [1, 2, 45, 9],
      [1, 2, 45, 9],
    ],
    sizes: [1, 2, 37, 9, 45],
    expected: "softmax(x[0] @ x[1].swapaxes(2, 3) / 3) @ x[2]",
  },
];

describe.each([
  { target: "native", compiler: ["gcc"], launcher: [] },
  { target: "neon", compiler: ["aarch64-linux-gnu-gcc", "-static"], launcher: ["qemu-aarch64"] },
])("called from C on $target", ({ target, compiler, launcher }) => {
  test.each(PROGRAMS)("$name matches NumPy", ({ name, inputs, scalars = [], sizes, expected }) => {
    const outputLength = python(`import math
softmax, gelu = ${NUMPY_SOFTMAX}, np.vectorize(lambda v: v * (1 + math.erf(v / 2 ** 0.5)) / 2)
x = [np.random.default_rng(seed).standard_normal(shape, "f4") for seed, shape in enumerate(${JSON.stringify(inputs)})]
np.concatenate([part.ravel() for part in x]).tofile("in.bin")
np.save("expected.npy", expected := ${expected})
print(expected.size)`);
    const lengths = inputs.map((shape) => shape.reduce((a, b) => a * b));
    const offsets = [0, ...lengths].map((_, index) =>
      lengths.slice(0, index).reduce((a, b) => a + b, 0),
    );
    const threadCount = 3;
    const pointers = inputs.map((_, index) => `x + ${offsets[index]}`);
    const args = [...pointers, "y", ...scalars, ...sizes, threadCount];
    write(
      "main.c",
      `#include <stdio.h>
#include "${name}.h"
static float x[${offsets.at(-1)}], y[${Number(outputLength)}];
int main(void) {
  return !fread(x, sizeof x, 1, fopen("in.bin", "rb")) || ${name}(${args.join(", ")}) || !fwrite(y, sizeof y, 1, fopen("out.bin", "wb"));
}`,
    );
    tilejit("build", getExamplePath(name), "--target", target);
    run(...compiler, ...WARNING_FLAGS, "main.c", `${name}.o`, "-lm", "-pthread", "-o", "main");
    run(...launcher, "./main");
    python(
      `np.testing.assert_allclose(np.fromfile("out.bin", "f4"), np.load("expected.npy").ravel(), 1e-4, 1e-4)`,
    );
  });
});

test("a shared library returns status 1 for an invalid index or size", () => {
  write(
    "*take.tile",
    `kernel take(x: Tensor<f64, [N]>, int: Tensor<i32, [M]>, out y: Tensor<f64, [M]>) {
  tile_grid i in M by B { y[i] = x[int[i]] }
}`,
  );
  tilejit("build", "*take.tile", "-o", "lib");
  run(
    findCompiler(),
    ...WARNING_FLAGS,
    "-fsyntax-only",
    "-x",
    "c++",
    "-include",
    "lib/take.h",
    "/dev/null",
  );
  run("gcc", "-shared", "lib/take.o", "-lm", "-pthread", "-o", "take.so");
  const output = python(`from ctypes import CDLL, c_int64
x, indices, y = np.random.default_rng(0).random(50), np.arange(10000, dtype="i4") % 50, np.zeros(10000)
take = lambda n: CDLL("./take.so").take(x.ctypes, indices.ctypes, y.ctypes, c_int64(n), c_int64(10000), 2)
print(take(50), (y == x[indices]).all(), take(49), take(-1))`);
  expect(output).toBe("0 True 1 1\n");
});

test("two objects in one program accept any thread count, and return 2 when out of memory", () => {
  write(
    "pair.tile",
    `kernel ramp(out y: Tensor<i64, [N]>) {
  tile_grid i in N { y[i] = i }
  tile_grid j in N { y[j] += j }
}
kernel reverse(out y: Tensor<i64, [N]>, value: i8) {
  temp t: Tensor<i64, [N]>
  tile_grid i in N { t[i] = i * value }
  tile_grid j in N { y[j] = t[N - 1 - j] }
}`,
  );
  write(
    "pair.c",
    `#include <stdio.h>
#include <sys/resource.h>
#include "ramp.h"
#include "reverse.h"
static int64_t y[1000];
int main(void) {
  const int threadCounts[] = {-1, 0, 2, 1000};
  for (int index = 0; index < 4; index++) {
    int status = ramp(y, 1000, threadCounts[index]);
    printf("%d %ld ", status, y[999]);
    status = reverse(y, -3, 1000, threadCounts[index]);
    printf("%d %ld\\n", status, y[0]);
  }
  setrlimit(RLIMIT_AS, &(struct rlimit){1L << 32, 1L << 32});
  printf("%d\\n", reverse(y, 1, 1L << 32, 1));
}`,
  );
  for (const name of ["ramp", "reverse"]) tilejit("build", "pair.tile", "--kernel", name);
  run("gcc", ...WARNING_FLAGS, "pair.c", "ramp.o", "reverse.o", "-lm", "-pthread", "-o", "pair");
  const outOfMemoryStatus = 2;
  expect(run("./pair")).toBe(`${"0 1998 0 -2997\n".repeat(4)}${outOfMemoryStatus}\n`);
});

test("a parameter may have any name, in C and in C++", () => {
  const names = ["unix", "nullptr", "mutable", "int", "int_", "errno", "threads", "SIZE_MAX"];
  write(
    "named.tile",
    `kernel named(${names.map((name) => `${name}: f32`)}, out y: Tensor<f32, []>) { y[] = ${names.join(" + ")} }`,
  );
  write(
    "named.c",
    `#include <errno.h>\n#include "named.h"\nint main(void) { float y; return named(1, 2, 3, 4, 5, 6, 7, 8, &y, 1) || y != 36; }`,
  );
  tilejit("build", "named.tile");
  for (const language of ["c", "c++"]) {
    run(
      "gcc",
      ...WARNING_FLAGS,
      "-x",
      language,
      "named.c",
      "-x",
      "none",
      "named.o",
      "-lm",
      "-pthread",
      "-o",
      "named",
    );
    run("./named");
  }
});

test.each(["malloc", "sinf", "select", "div", "main", "constexpr", "linux", "assert", "EOF"])(
  "a function cannot be named %s",
  (name) => {
    write("conflict.tile", `kernel ${name}(out y: Tensor<f32, []>) { y[] = 1 }`);
    expect(runFailingCommand("build", "conflict.tile")).toMatch(
      /cannot name a C function, since .*--name/,
    );
  },
);

test("a size expression that overflows i64 returns status 1", () => {
  write(
    "power.tile",
    "kernel power(x: Tensor<u8, [N]>, out y: Tensor<f64, [2]>) { y[0] = N ** 4; y[1] = N * N * N * N * N }",
  );
  tilejit("build", "power.tile");
  run("gcc", "-shared", "power.o", "-lm", "-pthread", "-o", "power.so");
  const output = python(`from ctypes import CDLL, c_int64
y = np.zeros(2)
power = lambda n: CDLL("./power.so").power(None, y.ctypes, c_int64(n), 1)
print(power(1000), *y, power(10000), power(65536))`);
  expect(output).toBe("0 1000000000000.0 1000000000000000.0 1 1\n");
});
