// The cases of the sweep. `work` counts multiply-adds or elements, and `scale` the work that a wider
// type adds to each.

import { targets } from "../dist/index.js";

const K_LOOP = `let acc: Tile<T, [BM, BN]> = zeros()
  for k in K by BK { acc += a[m, k] @ b[k, n] }
  c[m, n] = acc`;

function createMatmulCase(
  m,
  n,
  k,
  {
    body = K_LOOP,
    grid = "m in M by BM, n in N by BN",
    a,
    b,
    dtype = "f32",
    rest = "",
    ...overrides
  } = {},
) {
  const source = `kernel mm<T>(a: Tensor<T, [M, K]>, b: Tensor<T, [K, N]>, bias: Tensor<T, [N]>, out c: Tensor<T, [M, N]>) {
    tile_grid ${grid} { ${body} } }
    ${rest}`;
  return {
    source,
    inputs: [
      { shape: [m, k], dtype, view: a },
      { shape: [k, n], dtype, view: b },
      { shape: [n], dtype },
    ],
    work: m * n * k,
    ...overrides,
  };
}

const createSquareCase = (size, changes) => createMatmulCase(size, size, size, changes);
const createEquivalentCase = (from, to, changes) =>
  createSquareCase(512, { body: K_LOOP.replace(from, to), ...changes });

/** `shape` is that of the result. */
function defineMatrixCase(body, shape = "R, C", grid = "r in R by BR") {
  const source = `kernel k<T>(x: Tensor<T, [R, C]>, out y: Tensor<T, [${shape}]>) { tile_grid ${grid} { ${body} } }`;
  return (rows, columns, { dtype, view, ...overrides } = {}) => ({
    source,
    inputs: [{ shape: [rows, columns], dtype, view }],
    work: rows * columns,
    ...overrides,
  });
}

const formatSoftmax = (
  rows,
  axis,
) => `const e = exp(x[${rows}] - max(x[${rows}], axis: ${axis}, keepdims: true))
  y[${rows}] = e / sum(e, axis: ${axis}, keepdims: true)`;
const softmax = defineMatrixCase(formatSoftmax("r, :", 1));
const layerNorm = defineMatrixCase(`const d = x[r, :] - mean(x[r, :], axis: 1, keepdims: true)
  y[r, :] = d * rsqrt(mean(d * d, axis: 1, keepdims: true) + 1e-5)`);
const rowSum = defineMatrixCase("y[r] = sum(x[r, :], axis: 1)", "R");
const columnSum = defineMatrixCase("y[c] = sum(x[:, c], axis: 0)", "C", "c in C by BC");
const TILED_GRID = "r in R by BR, c in C by BC";
const gelu = defineMatrixCase("y[r, c] = gelu(x[r, c])", "R, C", TILED_GRID);
const transpose = defineMatrixCase("y[c, r] = transpose(x[r, c])", "C, R", TILED_GRID);
const blur = defineMatrixCase(
  `y[r, c] = (${[-1, 0, 1].flatMap((i) => [-1, 0, 1].map((j) => `load(x[r + ${i}, c + ${j}], pad: "edge")`)).join(" + ")}) / 9`,
  "R, C",
  TILED_GRID,
);

const F64 = { dtype: "f64", scale: 2 };
const createReducedPeakCases = (createCase) => ({
  "one thread": createCase({ options: { threads: 1 } }),
  ...(targets().includes("avx2") && { avx2: createCase({ options: { target: "avx2" } }) }),
});

/** The sizes and layouts that every operation on a matrix is tried with. */
const createMatrixCases = (createCase) => ({
  "511 x 511": createCase(511, 511),
  "513 x 513": createCase(513, 513),
  "rows of 64": createCase(4096, 64),
  "a subview of rows of 4096": createCase(512, 512, { view: 4096 }),
  transposed: createCase(512, 512, { view: "transposed" }),
  f64: createCase(512, 256, F64),
  ...createReducedPeakCases((changes) => createCase(512, 512, changes)),
});

const createRowGroups = (name, createCase, overrides = {}) => [
  {
    name,
    reference: createCase(512, 512),
    cases: { ...createMatrixCases(createCase), "rows of 4": createCase(65536, 4), ...overrides },
  },
  {
    name: `${name}, short`,
    reference: createCase(65536, 4),
    cases: {
      "rows of 3": createCase(87381, 3),
      "rows of 5": createCase(52429, 5),
      "rows of 9": createCase(29127, 9),
      "rows of 17": createCase(15420, 17),
    },
  },
  {
    name: `${name}, large`,
    reference: createCase(4096, 1024),
    cases: {
      "rows of a million": createCase(4, 1e6),
      "ten times the size": createCase(40960, 1024),
    },
  },
];

export const groups = [
  {
    name: "matmul",
    reference: createSquareCase(512),
    cases: {
      "511^3": createSquareCase(511),
      "513^3": createSquareCase(513),
      "1023^3": createSquareCase(1023),
      "1025^3": createSquareCase(1025),
      "ten times the work": createSquareCase(1103),
      "strides of 4096": createSquareCase(512, { a: 4096, b: 4096 }),
      "tall, 32768 x 64 x 64": createMatmulCase(32768, 64, 64),
      "wide, 64 x 32768 x 64": createMatmulCase(64, 32768, 64),
      "large K, 64 x 64 x 32768": createMatmulCase(64, 64, 32768),
      "small K, 2048 x 2048 x 32": createMatmulCase(2048, 2048, 32),
      "a transposed": createSquareCase(512, { a: "transposed" }),
      "b transposed": createSquareCase(512, { b: "transposed" }),
      "both transposed": createSquareCase(512, { a: "transposed", b: "transposed" }),
      f64: createSquareCase(512, F64),
      ...createReducedPeakCases((changes) => createSquareCase(512, changes)),
      "the other loop order": createSquareCase(512, { grid: "n in N by BN, m in M by BM" }),
      "the accumulator scaled": createEquivalentCase(
        "acc += a[m, k] @ b[k, n]",
        "acc += 0.5 * (a[m, k] @ b[k, n])",
      ),
      "an operand scaled": createEquivalentCase("a[m, k]", "(a[m, k] * 0.5)"),
      "started from the bias": createEquivalentCase("zeros()", "bias[n]"),
      "a helper fn": createEquivalentCase(
        "acc += a[m, k] @ b[k, n]",
        "acc = step(acc, a[m, k], b[k, n])",
        {
          rest: "fn step(s, x, y) { return x @ y + s }",
        },
      ),
      "no K loop": createSquareCase(512, { body: "c[m, n] = a[m, :] @ b[:, n]" }),
      "whole rows": createSquareCase(512, {
        body: "c[m, :] = a[m, :] @ b[:, :]",
        grid: "m in M by BM",
      }),
      "accumulated in c": createSquareCase(512, {
        body: "for k in K by BK { c[m, n] += a[m, k] @ b[k, n] }",
      }),
      "shared tiles": createEquivalentCase(
        "acc += a[m, k] @ b[k, n]",
        "const x: Tile<T, [BM, BK], shared> = a[m, k]; const y: Tile<T, [BK, BN], shared> = b[k, n]; acc += x @ y",
      ),
      "as the transposed matmul": createEquivalentCase(
        "a[m, k] @ b[k, n]",
        "transpose(transpose(b[k, n]) @ transpose(a[m, k]))",
      ),
    },
  },
  {
    name: "small matmul",
    reference: createSquareCase(64),
    cases: {
      "63^3": createSquareCase(63),
      "65^3": createSquareCase(65),
      "b transposed": createSquareCase(64, { b: "transposed" }),
    },
  },
  {
    name: "few rows",
    reference: createMatmulCase(16, 1024, 1024),
    cases: {
      15: createMatmulCase(15, 1024, 1024),
      17: createMatmulCase(17, 1024, 1024),
      "16, b transposed": createMatmulCase(16, 1024, 1024, { b: "transposed" }),
      "16 columns": createMatmulCase(1024, 16, 1024),
    },
  },
  {
    name: "matrix by vector",
    reference: createMatmulCase(1, 1024, 1024),
    cases: {
      "1023 x 1025": createMatmulCase(1, 1023, 1025),
      "b transposed": createMatmulCase(1, 1024, 1024, { b: "transposed" }),
      "one column": createMatmulCase(1024, 1, 1024),
      "3 rows": createMatmulCase(3, 1024, 1024),
      "3 rows, b transposed": createMatmulCase(3, 1024, 1024, { b: "transposed" }),
    },
  },
  ...createRowGroups("softmax", softmax, {
    "along the first axis": defineMatrixCase(
      formatSoftmax(":, c", 0),
      "R, C",
      "c in C by BC",
    )(512, 512),
    "one row per instance": defineMatrixCase(formatSoftmax("r, :", 0), "R, C", "r in R")(512, 512),
  }),
  ...createRowGroups("layer norm", layerNorm),
  ...createRowGroups("sum", rowSum, {
    "along the first axis": columnSum(512, 512),
    "of 8 columns": columnSum(32768, 8),
    "in a loop": defineMatrixCase(
      "let s: Tile<T, [BR]> = zeros(); for c in C by BC { s += sum(x[r, c], axis: 1) }; y[r] = s",
      "R",
    )(512, 512),
  }),
  ...createRowGroups("GELU", gelu),
  {
    name: "transpose",
    reference: transpose(528, 528),
    cases: {
      "512 x 512": transpose(512, 512),
      "511 x 513": transpose(511, 513),
      "rows of 3": transpose(87381, 3),
      f64: transpose(512, 256, F64),
    },
  },
  { name: "blur", reference: blur(512, 512), cases: createMatrixCases(blur) },
];
