// Differential tests of the GPU-specific lowerings: the simulator against the CPU back end. Most
// inputs are small integers, so that sums are exact in any order.

import { compile } from "tilejit";
import * as library from "tilejit/kernels";
import { describe, expect, test } from "vitest";
import {
  readExample,
  expectClose,
  expectGuardsIntact,
  createGuardedTensor,
  createPoisonedTensor,
  createRandomTensor,
  createRandom,
  readValues,
} from "../../support/tensors.js";

const random = createRandom(11);
const createSmallIntegers = (dtype, shape, layout) =>
  createGuardedTensor(dtype, shape, () => random.int(dtype[0] === "u" ? 0 : -3, 3), layout);

function expectSameAsCpu(
  kernel,
  inputs,
  [shape, dtype = "f32"],
  schedule = {},
  tolerance = 1e-12,
  ...scalars
) {
  const [expected, actual] = [{ target: "native" }, { target: "cuda", schedule }].map((options) => {
    const output = createPoisonedTensor(shape, dtype);
    kernel.with(options)(...inputs, output, ...scalars);
    expectGuardsIntact(output);
    return readValues(output);
  });
  expectClose(actual, expected, tolerance);
}

const compileMatmul = (lhsType, rhsType, accumulatorType) =>
  compile(`kernel matmul(a: Tensor<${lhsType}, [M, K]>, b: Tensor<${rhsType}, [K, N]>, out c: Tensor<${accumulatorType}, [M, N]>) {
    tile_grid m in M by BM, n in N by BN {
      let acc: Tile<${accumulatorType}, [BM, BN]> = zeros()
      for k in K by BK { acc += a[m, k] @ b[k, n] }
      c[m, n] = acc
    }
  }`);

const transposeView = ({ shape: [rows, columns], stride: [rowStride, columnStride], ...rest }) => ({
  ...rest,
  shape: [columns, rows],
  stride: [columnStride, rowStride],
});

describe.each([
  ["f16", "f16", "f32"],
  ["bf16", "bf16", "f32"],
  ["i8", "i8", "i32"],
  ["u8", "i8", "i32"],
  ["f32", "f32", "f32"],
  ["f64", "f64", "f64"],
])("a matmul of %s and %s", (lhsType, rhsType, accumulatorType) => {
  const kernel = compileMatmul(lhsType, rhsType, accumulatorType);

  test.each([
    [[144, 160, 176], {}],
    [[67, 45, 51], { tile: { BM: 48, BN: 24, BK: 20 }, warps: 2, stages: 4 }],
    [[70, 100, 36], { tile: { BM: 64, BN: 32, BK: 64 }, warps: 8, stages: 2 }],
    [[9, 64, 5], { tile: { BM: 3, BN: 2, BK: 16 }, warps: 1, stages: 1 }],
    [[20, 0, 16], {}],
  ])("of size %j with the schedule %j matches the CPU", ([M, K, N], schedule) =>
    expectSameAsCpu(
      kernel,
      [createSmallIntegers(lhsType, [M, K]), createSmallIntegers(rhsType, [K, N])],
      [[M, N], accumulatorType],
      schedule,
    ),
  );

  test("of transposed operands matches the CPU", () =>
    expectSameAsCpu(
      kernel,
      [
        transposeView(createSmallIntegers(lhsType, [80, 48])),
        transposeView(createSmallIntegers(rhsType, [32, 80])),
      ],
      [[48, 32], accumulatorType],
    ));

  test("of strided and reversed operands matches the CPU", () =>
    expectSameAsCpu(
      kernel,
      [
        createSmallIntegers(lhsType, [33, 40], createRandom(2)),
        createSmallIntegers(rhsType, [40, 24], createRandom(5)),
      ],
      [[33, 24], accumulatorType],
      { unroll: { k: 2 } },
    ));
});

test("an integer matmul wraps, and does not saturate", () => {
  const kernel = compile(
    `kernel wraps(a: Tensor<i8, [16, 32]>, b: Tensor<i8, [32, 8]>, inout c: Tensor<i32, [16, 8]>) {
    c[:, :] += a[:, :] @ b[:, :]
  }`,
    { target: "cuda" },
  );
  const c = kernel(
    new Int8Array(512).fill(1),
    new Int8Array(256).fill(1),
    new Int32Array(128).fill(2 ** 31 - 1),
  );
  expect(kernel.ir("ptx")).toContain("mma.sync");
  expect(new Set(c)).toEqual(new Set([31 - 2 ** 31]));
});

test("a matmul with more than 48 KB of shared memory runs", () => {
  const schedule = { tile: { BM: 128, BN: 128, BK: 64 }, stages: 4 };
  const kernel = compileMatmul("f16", "f16", "f32");
  expect(kernel.with({ target: "cuda", schedule }).ir("nvgpu")).toContain(
    "tile_gpu.shared_bytes = 131072",
  );
  expectSameAsCpu(
    kernel,
    [createSmallIntegers("f16", [128, 320]), createSmallIntegers("f16", [320, 128])],
    [[128, 128]],
    schedule,
  );
});

test("a matmul whose accumulators exceed the registers keeps them in memory", () =>
  expectSameAsCpu(
    compileMatmul("f16", "f16", "f32"),
    [createSmallIntegers("f16", [300, 20]), createSmallIntegers("f16", [20, 270])],
    [[300, 270]],
    { tile: { BM: 512, BN: 256, BK: 16 }, warps: 4 },
  ));

test.each([
  [
    { tile: { BM: 256, BN: 256, BK: 128 }, stages: 4 },
    /requires an estimated 524288 bytes of shared memory, but the limit of sm_80 is 166912/,
  ],
  [{ warps: 64 }, /requires 64 warps per thread block, but the limit is 32/],
])("the schedule %j is rejected with the required amount and the limit", (schedule, message) =>
  expect(() => compile(readExample("matmul_f16"), { target: "sm_80", schedule }).ir("ptx")).toThrow(
    message,
  ),
);

describe.each(["f16", "bf16", "f32"])("attention in %s", (dtype) => {
  const tolerance = { f16: 4e-3, bf16: 3e-2, f32: 2e-5 }[dtype];
  test.each([
    [150, 140, 64, true, {}],
    [37, 90, 40, false, { tile: { BM: 24, BN: 20 }, warps: 4, stages: 3 }],
    [20, 33, 7, true, { warps: 1, stages: 1 }],
  ])("of %i queries, %i keys and %i channels matches the CPU", (M, N, D, causal, schedule) => {
    const inputs = [
      [1, 2, M, D],
      [1, 1, N, D],
      [1, 1, N, D],
    ].map((shape) => createRandomTensor(random, shape, dtype));
    expectSameAsCpu(library.attention, inputs, [[1, 2, M, D], dtype], schedule, tolerance, causal);
  });
});

const compileRowKernel = (body) =>
  compile(`kernel rows(x: Tensor<f32, [R, C]>, out y: Tensor<f32, [R, C]>) {\n${body}\n}`);
const mapRows = (value) => `tile_grid r in R by BR { const t = x[r, :]; y[r, :] = ${value} }`;

describe.each([
  [[5, 100], "in registers"],
  [[3, 17_001], "in scratch memory"],
])("with rows of %j, %s,", (shape) => {
  test.each([
    mapRows("t - max(t, axis: 1, keepdims: true) + sum(t * t, axis: 1, keepdims: true)"),
    "tile_grid r in R by BR { y[r, 1:] = x[r, 1:] - max(x[r, :C - 1], axis: 1, keepdims: true) }",
    mapRows("cumsum(t, axis: 1)"),
    mapRows("sort(t, axis: 1) + argsort(t, axis: 1)"),
    mapRows("t[:, ::-1] + argmin(t, axis: 1, keepdims: true)"),
    "tile_grid r in R { let a = x[r, :]; let b = a + 1; for i in 3 { const previous = a; a = b[::-1]; b = previous + b }; y[r, :] = a - b }",
    "tile_grid r in R { let a = x[r, :]; while max(a) < 20 { a = a * 2 + 1 }; if a[0] > 0 { a = -a }; y[r, :] = a }",
    "tile_grid r in R { y[r, :] = x[r, :]; y[r, :] = y[r, ::-1] + 1; y[r, 0] = y[r, C - 1] }",
    "y[:, :] = reshape(transpose(x[:, :]), [R, C]) + sum(x[:, :], axis: 0)",
  ])("%s matches the CPU", (body) =>
    expectSameAsCpu(compileRowKernel(body), [createSmallIntegers("f32", shape)], [shape]),
  );
});

describe("the code around grids", () => {
  const storeInGrid = (value) => `tile_grid r in R, c in C by BC { y[r, c] = ${value} }`;
  const addInGrid = (value) => `tile_grid r in R, c in C by BA { y[r, c] += ${value} }`;
  test.each([
    [
      "passes a scalar and a tile to a grid",
      `const peak = max(x[:, :]); const sums = sum(x[:, :], axis: 0); ${storeInGrid("peak + sums[c]")}`,
    ],
    [
      "passes a mask to a grid",
      `const keep = any(x[:, :] > 2, axis: 0); ${storeInGrid("where(keep[c], 1, 2)")}`,
    ],
    [
      "runs a grid in a for loop",
      `let scale: f32 = 1; for i in 3 { ${addInGrid("x[r, c] * scale + i")}; scale += y[0, 0] }; y[0, 1] = scale`,
    ],
    [
      "carries a tile between iterations",
      `let row = x[0, :]; for i in R by BI = 2 { ${addInGrid("row[c] + i.length")}; row += y[1, :] }`,
    ],
    [
      "runs a grid in a data-dependent while loop",
      `let iterations = 0; while y[0, 0] < 5 { ${addInGrid("2")}; iterations += 1 }; y[1, 1] = iterations`,
    ],
    [
      "runs a grid in a branch",
      `let count = 0; for i in 4 { if x[i, 0] > 0 { ${addInGrid("1")}; count += 1 } else { count += 10 } }; y[0, 0] = count`,
    ],
    [
      "computes a data-dependent instance count",
      `const n = (abs(x[0, 0]) + 1) as i32; tile_grid r in n { y[r, :] = x[r, :] }`,
    ],
    [
      "shares a temp between grids",
      `temp t: Tensor<f32, [C, R]>; tile_grid c in C by BT { t[c, :] += transpose(x[:, c]) }; ${storeInGrid("t[C - 1 - c, r]")}`,
    ],
  ])("%s", (_, body) =>
    expectSameAsCpu(compileRowKernel(body), [createSmallIntegers("f32", [5, 70])], [[5, 70]]),
  );
});

test("a grid may have more than 65,535 instances on each axis", () => {
  const kernel = compile(
    "kernel enumerate(out y: Tensor<i32, [R, C]>) { tile_grid r in R, c in C { y[r, c] = (r * C + c) as i32 } }",
    { target: "cuda", schedule: { warps: 1 } },
  );
  for (const shape of [
    [70_000, 1],
    [1, 70_000],
  ]) {
    const { data } = kernel({ data: new Int32Array(70_000), shape });
    expect(data.every((value, index) => value === index)).toBe(true);
  }
});

test("a grid's instance count may depend on a scalar that changes between calls", () => {
  const kernel = compile(
    "kernel fill_prefix(out y: Tensor<i32, [N]>, fraction: f32) { tile_grid i in (fraction * N) as i32 { y[i] = 1 } }",
    { target: "cuda" },
  );
  expect([0.25, 0.75].map((fraction) => kernel(new Int32Array(4), fraction).join(""))).toEqual([
    "1000",
    "1110",
  ]);
});

test("instances with different extents have disjoint scratch memory", () => {
  const source =
    "kernel k(x: Tensor<f32, [N]>, out y: Tensor<f32, [N]>) { tile_grid i in N by B = 70000 { y[i] = cumsum(x[i], axis: 0) } }";
  expectSameAsCpu(compile(source), [createSmallIntegers("f32", [75_000])], [[75_000]]);
});

test("a long sum has a small rounding error", () => {
  const kernel = compile(
    "kernel total(x: Tensor<f32, [N]>, out y: Tensor<f32, []>) { y[] = sum(x[:]) }",
    { target: "cuda" },
  );
  expect(Math.abs(kernel(new Float32Array(1e7).fill(0.1)).get() / 1e6 - 1)).toBeLessThan(5e-6);
});

test.each([
  ["a gather", "tile_grid i in N by B { y[i] = x[ids[i]] }"],
  ["a scatter", "tile_grid i in N by B { atomic_add(y[ids[i]], x[i]) }"],
  ["a scalar load", "tile_grid i in N { y[i] = x[ids[i]] }"],
  [
    "a device kernel before the grid",
    "const first = x[ids[77]]; tile_grid i in N by B { y[i] = first }",
  ],
  [
    "a software-pipelined loop",
    "let acc: Tile<f32, [1, 1]> = zeros(); for k in ids[77] by B = 16 { acc += x[None, k] @ x[k, None] }; y[0] = acc[0, 0]",
  ],
])(
  "an out-of-bounds index in %s is reported as on the CPU, and the next call succeeds",
  (_, body) => {
    const source = `kernel k(x: Tensor<f32, [N]>, ids: Tensor<i32, [N]>, out y: Tensor<f32, [N]>) {\n${body}\n}`;
    const x = new Float32Array(300).fill(1);
    const [expected, actual] = ["native", "cuda"].map((target) => {
      const kernel = compile(source, { target });
      const ids = Int32Array.from(x, (_, index) => (index === 77 ? 1000 : index));
      try {
        return kernel(x, ids);
      } catch (error) {
        return [error.name, error.message, ...kernel(x, ids.fill(5)).data];
      }
    });
    expect(expected[0]).toBe("RangeError");
    expect(actual).toEqual(expected);
  },
);
