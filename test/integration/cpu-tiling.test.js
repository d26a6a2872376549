// Sizes at the boundaries of the CPU back end's cache blocks, micro-panels and vectors, which random
// programs seldom reach. All values are small integers, so every target must match the interpreter.

import { compile } from "tilejit";
import { describe, expect, test } from "vitest";
import { expectMatchesInterpreter } from "../support/exact.js";

describe("a matmul", () => {
  const LINEAR = `kernel k<A, B>(a: Tensor<A, [M, K]>, b: Tensor<B, [K, N]>, out c: Tensor<f32, [M, N]>) {
    tile_grid m in M by BM, n in N by BN {
      let acc: Tile<f32, [BM, BN]> = zeros()
      for k in K by BK { acc += a[m, k] @ b[k, n] }
      c[m, n] = relu(acc) + n
    }
  }`;

  test.each([
    ["with a skinny M packs each micro-panel of B on first use", [5, 7, 11, 16], 150, 131, "f32"],
    [
      "with a memory-bound M packs each micro-panel of B on first use",
      [17, 21, 23],
      130,
      260,
      "f32",
    ],
    ["widens a narrow type as it packs it", [9, 19], 70, 130, "f16"],
    ["with N above NC processes every block of B", [7], 1100, 20, "f32"],
    ["with a small N uses short vectors", [3, 19, 130], 3, 5, "f32"],
  ])("%s", (_, mValues, n, k, dtype) => {
    for (const m of mValues) {
      const inputs = [
        { shape: [m, k], dtype },
        { shape: [k, n], dtype },
      ];
      expectMatchesInterpreter(LINEAR, [...inputs, [m, n]], { threads: 1 });
    }
  });

  test.each(["i8", "u8", "f16", "f32"])("widens a right operand of %s as it reads it", (dtype) => {
    const createSource = (shape, operand) =>
      `kernel k<T>(a: Tensor<f32, [M, K]>, b: Tensor<T, [${shape}]>, out c: Tensor<f32, [M, N]>) {
        tile_grid m in M by BM, n in N by BN { c[m, n] = a[m, :] @ ${operand} }
      }`;
    const [transposed, rowMajor] = [
      createSource("N, K", "transpose(b[n, :] as f32)"),
      createSource("K, N", "(b[:, n] as f32)"),
    ];
    expect(
      compile(transposed, { types: { T: dtype } }).explain({ M: 40, N: 99, K: 999 }),
    ).not.toContain("convert: ");
    const maxMagnitude = dtype === "u8" ? 255 : 99;
    for (const rows of [1, 5, 8, 11, 20]) {
      expectMatchesInterpreter(transposed, [
        [rows, 150],
        { shape: [37, 150], dtype, maxMagnitude },
        [rows, 37],
      ]);
      expectMatchesInterpreter(rowMajor, [
        [rows, 150],
        { shape: [150, 37], dtype, maxMagnitude },
        [rows, 37],
      ]);
    }
  });

  const createPaddedSource = (row, column, statement = "") =>
    `kernel k(x: Tensor<f32, [H, C]>, w: Tensor<f32, [K, N]>, out y: Tensor<f32, [M, N]>) {
      temp t: Tensor<f32, [H, C]>
      t[:, :] = x[:, :]
      for m in M by BM {
        let acc: Tile<f32, [BM, N]> = zeros()
        for k in K by BK {
          const lhs = load(t[${row}, ${column}], pad: 2)
          ${statement}
          acc += lhs @ w[k, :]
        }
        y[m, :] = acc
      }
    }`;

  test.each([
    ["m - 3", "k"],
    ["2 * m - 1", "k"],
    ["20 - m", "k"],
    ["m + 100", "k"],
    ["m - 1", "k - 1"],
    ["m - 1", "k + 9"],
  ])("reads a left operand padded at [%s, %s] in place", (row, column) => {
    const options = { schedule: { tile: { BK: 8 } } };
    expect(compile(createPaddedSource(row, column)).explain()).toContain(
      "padded left operand read in place",
    );
    expectMatchesInterpreter(
      createPaddedSource(row, column),
      [
        [17, 24],
        [20, 18],
        [23, 18],
      ],
      options,
    );
  });

  test("leaves no row of a padded operand unwritten if that is stored to a temp", () => {
    const source = `kernel k(x: Tensor<f32, [M, K]>, w: Tensor<f32, [K, K]>, out y: Tensor<f32, [M, K]>) {
      temp t: Tensor<f32, [M, K]>
      tile_grid m in M by BM {
        t[m, :] = load(x[m - 1, :], pad: 2)
        y[m, :] = t[m, :] @ w[:, :]
      }
      y[:, :] += t[:, :]
    }`;
    expectMatchesInterpreter(source, [
      [19, 20],
      [20, 20],
      [19, 20],
    ]);
  });

  test("copies all of a padded operand if its tensor is modified after the load", () => {
    const source = createPaddedSource("m - 1", "k", "t[:, :] += 1");
    expect(compile(source).explain()).not.toContain("padded left operand read in place");
    expectMatchesInterpreter(source, [
      [17, 24],
      [20, 18],
      [23, 18],
    ]);
  });
});

const createRowKernel = (body, shape = "R, C", dtype = "f32") =>
  `kernel k<T>(x: Tensor<T, [R, C]>, out y: Tensor<${dtype}, [${shape}]>) { tile_grid r in R by BR { ${body} } }`;

describe("short rows that are reduced", () => {
  const SHIFT_AND_SCALE =
    createRowKernel(`const shifted = x[r, :] - min(x[r, :], axis: 1, keepdims: true)
    y[r, :] = shifted * sum(shifted, axis: 1, keepdims: true) as f32`);

  test.each(["f32", "f64", "i8"])("are transposed, in %s", (dtype) => {
    for (const length of [5, 8, 9, 16]) {
      const [shape, schedule] = [[77, length], { tile: { BR: 35 } }];
      expectMatchesInterpreter(SHIFT_AND_SCALE, [{ shape, dtype }, shape], { schedule });
    }
  });

  test("are not transposed in a kernel that gathers", () => {
    const isTransposed = (source) =>
      compile(source, { target: "avx512", types: { T: "f32" } })
        .explain({ R: 999, C: 6 })
        .includes("transposed in registers");
    expect(isTransposed(createRowKernel("y[r] = sum(x[r, :], axis: 1)", "R"))).toBe(true);
    expect(isTransposed(createRowKernel("y[r] = sum(x[r % 7, :], axis: 1)", "R"))).toBe(false);
  });
});

test("column sums include every row exactly once", () => {
  const source = `kernel k(x: Tensor<f32, [R, C]>, out y: Tensor<f32, [C]>) {
    tile_grid c in C by BC { y[c] = sum(x[:, c], axis: 0) }
  }`;
  for (const [rows, columns] of [
    [131, 8],
    [258, 70],
    [7, 130],
  ])
    expectMatchesInterpreter(source, [[rows, columns], [columns]]);
});

test.each([
  [7, 9, 20],
  [6, 70, 33],
  [5, 6, 150],
])(
  "%i x %i reductions of %i terms are correct when unrolled and jammed",
  (rows, columns, termCount) => {
    const createSource = (shape, value) =>
      `kernel k(a: Tensor<f32, [M, K]>, b: Tensor<f32, [${shape}]>, out c: Tensor<f32, [M, N]>) {
      tile_grid m in M by BM, n in N by BN { c[m, n] = ${value} }
    }`;
    const innerReduction = createSource("N, K", "sum(abs(a[m, None, :] - b[None, n, :]), axis: 2)");
    expectMatchesInterpreter(innerReduction, [
      [rows, termCount],
      [columns, termCount],
      [rows, columns],
    ]);
    const outerReduction = createSource("K, N", "min(a[m, :, None] + b[None, :, n], axis: 1)");
    expectMatchesInterpreter(outerReduction, [
      [rows, termCount],
      { shape: [termCount, columns], maxMagnitude: 99 },
      [rows, columns],
    ]);
  },
);

describe("stencils", () => {
  test.each([
    ["0", [-1, 0, 1]],
    ['"edge"', [-2, -1, 0, 1, 2]],
    ['"reflect"', [-9, 7, 8, 30]],
    ["3", [0, 1]],
  ])("padded with %s reuse their loads at the offsets %j", (pad, offsets) => {
    const terms = offsets.flatMap((j, index) =>
      [-1, 0].map((i) => `${index + 2 * i} * load(x[r + ${i}, c + ${j}], pad: ${pad})`),
    );
    const source = `kernel k(x: Tensor<f32, [R, C]>, out y: Tensor<f32, [R, C]>) {
      tile_grid r in R by BR, c in C by BC { y[r, c] = ${terms.join(" + ")} }
    }`;
    for (const shape of [
      [5, 33],
      [6, 301],
    ])
      expectMatchesInterpreter(source, [shape, shape]);
  });

  test("without padding read no element out of bounds", () => {
    const source = `kernel k(x: Tensor<f32, [N]>, out y: Tensor<f32, [N - 5]>) {
      tile_grid i in N - 5 by B { y[i] = x[i] + 2 * x[i + 1] - 3 * x[i + 5] }
    }`;
    for (const length of [37, 69, 300]) expectMatchesInterpreter(source, [[length], [length - 5]]);
  });
});

test.each([0, 5])("4-bit values use the scale of their group, starting from index %i", (start) => {
  const source = `kernel k(q: Tensor<u8, [R, C]>, scale: Tensor<f32, [R, G]>, out y: Tensor<f32, [R]>) {
    tile_grid r in R by BR {
      let acc: Tile<f32, [BR]> = zeros()
      for c in ${start}..C by BC {
        const pair = q[r, c] as i32
        acc += sum((((pair & 15) - 8) * 3.0 + ((pair >> 4) + 1)) * scale[r, floor_div(c, 16)], axis: 1)
      }
      y[r] = acc
    }
  }`;
  expectMatchesInterpreter(source, [
    { shape: [5, 200], dtype: "u8", maxMagnitude: 255 },
    [5, 13],
    [5],
  ]);
});

test("two floor-divided indices of one loop keep their own divisors", () => {
  const source = `kernel k(x: Tensor<f32, [N]>, out y: Tensor<f32, [N]>) {
    tile_grid i in 8..N by B { y[i] = x[floor_div(i, 8)] * 100 + x[floor_div(i, 16)] }
  }`;
  expectMatchesInterpreter(source, [{ shape: [200], maxMagnitude: 40 }, [200]]);
});

test("a kernel that is too large to optimize is still correct", () => {
  const branches = Array.from({ length: 400 }, (_, index) => `if N > ${index} { v = v + x[i] }`);
  const source = `kernel k(x: Tensor<i32, [N]>, out y: Tensor<f32, [N]>) {
    tile_grid i in N by B { let v = x[i]; ${branches.join("\n")}; y[i] = v }
  }`;
  // LLVM's first optimization pass would have removed every insertvalue.
  expect(compile(source).ir("llvm-ir")).toContain("insertvalue");
  expectMatchesInterpreter(source, [{ shape: [301], dtype: "i32" }, [301]]);
});

describe("a sort", () => {
  test.each(["f32", "f64", "i8"])("of %s merges sorted runs, and is stable", (dtype) => {
    const source = createRowKernel("y[r, :] = argsort(x[r, :], axis: 1) as f32");
    for (const length of [1, 3, 16, 17, 32, 33, 65, 200, 1025])
      expectMatchesInterpreter(source, [
        { shape: [2, length], dtype, maxMagnitude: 30 },
        [2, length],
      ]);
  });

  test.each([
    ["i32", 2n ** 31n - 1n],
    ["i64", 2n ** 63n - 1n],
  ])("distinguishes the maximum %s from its padding", (dtype, maxKey) => {
    const source = `kernel k(x: Tensor<i64, [N]>, out y: Tensor<i64, [N]>) { y[:] = argsort(x[:] as ${dtype}) }`;
    const keys = new BigInt64Array(70).fill(maxKey).fill(-maxKey - 1n, 69);
    const expected = [69, ...Array(69).keys()].map(BigInt);
    expect([...compile(source)(keys, new BigInt64Array(70))]).toEqual(expected);
  });

  test.each([2, 9, 16, 17])("along %i rows is vectorized across the columns", (rows) => {
    const source = `kernel k<T>(x: Tensor<T, [R, C]>, out y: Tensor<f32, [R, C]>) {
      tile_grid c in C by BC { y[:, c] = argsort(x[:, c], axis: 0) as f32 }
    }`;
    for (const dtype of ["f32", "f64"])
      expectMatchesInterpreter(source, [{ shape: [rows, 75], dtype }, [rows, 75]]);
  });
});

describe("a sort of which only a slice is read", () => {
  test.each([
    ["argsort(x[r, :], axis: 1)[:, 0:5]", 1000],
    ["argsort(x[r, :], axis: 1)[:, 0:5]", 1],
    ["argsort(x[r, :], axis: 1)[:, C - 1 : C - 6 : -1]", 30],
    ["sort(x[r, :], axis: 1)[:, C - 14 : C - 4 : 2]", 1000],
    ["sort(x[r, :], axis: 1)[:, floor_div(C, 2) : floor_div(C, 2) + 5]", 1000],
  ])("computes %s for keys up to %i", (value, maxMagnitude) => {
    const source = createRowKernel(`y[r, :] = ${value} as f32`, "R, 5");
    expect(compile(source, { types: { T: "f32" } }).explain()).toContain("top-k");
    for (const [dtype, length] of [
      ["f32", 14],
      ["f32", 333],
      ["f64", 333],
    ])
      expectMatchesInterpreter(source, [{ shape: [3, length], dtype, maxMagnitude }, [3, 5]]);
  });

  test("is not a top-k if another use reads all of it", () => {
    const source = createRowKernel("const s = sort(x[r, :], axis: 1); y[r, :] = s - s[:, 0:1]");
    expect(compile(source, { types: { T: "f32" } }).explain()).not.toContain("top-k");
    expectMatchesInterpreter(source, [{ shape: [3, 99], maxMagnitude: 99 }, [3, 99]]);
  });
});

test.each([
  ["H:", true],
  ["H - 1 : 2 * H - 1", false],
])("stores to [0:H] and [%s] are fused only if they are disjoint", (slice, isFused) => {
  const source = `kernel k(x: Tensor<f32, [H]>, out y: Tensor<f32, [2 * H]>) {
    y[0:H] = x[:] + 1
    y[${slice}] = x[:] * 2
  }`;
  expect(compile(source).explain({ H: 40 }).includes("loop fused")).toBe(isFused);
  expectMatchesInterpreter(source, [[40], [80]]);
});
