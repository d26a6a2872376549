// Source generators that reach each of the language's limits.

const wrapInKernel = (body, helpers = "") =>
  `${helpers}\nkernel k(x: Tensor<f32, [N]>, out y: Tensor<f32, [N]>) {\n${body}\n}`;
const wrapInGrid = (body, helpers) => wrapInKernel(`tile_grid i in N by B {\n${body}\n}`, helpers);
const generateStore = (value, helpers) => wrapInGrid(`const v = x[i]\ny[i] = ${value}`, helpers);
const generateLines = (length, line) =>
  Array.from({ length }, (_, index) => line(index)).join("\n");
const generateCallChain = (length, body) =>
  generateStore(
    `f${length}(v)`,
    `fn f0(v) { return v * v }\n${generateLines(length, (n) => `fn f${n + 1}(v) { return ${body(`f${n}`)} }`)}`,
  );
const formatUnitShape = (rank) => `[${Array(rank).fill(1)}]`;

/** Returns a grid with `length` statements; `line(index)` returns each one. */
export const generateStores = (length, line) =>
  wrapInKernel(`tile_grid i in floor_div(N, 100000) {\n${generateLines(length, line)}\n}`);

export const generateLoops = (length) =>
  wrapInGrid(generateLines(length, () => "for j in 3 { y[i] += 1 }"));

/** Nested loops, where each lower bound depends on the two enclosing induction variables. */
export const generateDependentLoops = (depth) =>
  wrapInKernel(`for j0 in 1, j1 in 1 {
    ${generateLines(depth, (c) => `for j${c + 2} in j${c} + j${c + 1}..1 {`)}
    y[j${depth + 1} * arange(2)] = 1
  ${"}".repeat(depth + 1)}`);

const BYTES = /limit is 1048576/;
const NESTING = /more than 200 deep/;
const RANK = /limit is 8/;
const BRANCHES = /more than 4000 loops/;
const OPERATIONS = /100000/;

/** Rows: name, source generator, a size within the limit, a size beyond it, the expected error. */
export const LIMITS = [
  ["bytes", (n) => generateStore("v").padEnd(n), 2 ** 20, 2 ** 20 + 1, BYTES],
  ["parentheses", (n) => generateStore(`${"(".repeat(n)}v${")".repeat(n)}`), 198, 201, NESTING],
  ["signs", (n) => generateStore(`${"- ".repeat(n)}v`), 198, 100_000, NESTING],
  ["calls", (n) => generateStore(`${"abs(".repeat(n)}v${")".repeat(n)}`), 198, 100_000, NESTING],
  ["powers", (n) => generateStore(`v${" ** v".repeat(n)}`), 198, 100_000, NESTING],
  [
    "conditional expressions",
    (n) => generateStore(`${"N > 1 ? v : ".repeat(n)}v`),
    198,
    50_000,
    NESTING,
  ],
  ["subscripts", (n) => generateStore(`v${"[:]".repeat(n)}`), 198, 100_000, NESTING],
  ["conversions", (n) => generateStore(`v${" as f32".repeat(n)}`), 198, 100_000, NESTING],
  ["blocks", (n) => wrapInKernel("if N > 1 {".repeat(n) + "}".repeat(n)), 198, 50_000, NESTING],
  ["branches", (n) => wrapInKernel(`${"if N > 1 {} else ".repeat(n)}{}`), 198, 50_000, NESTING],
  ["inlined functions", (n) => generateCallChain(n, (f) => `${f}(v)`), 198, 10_000, NESTING],
  [
    "constants",
    (n) =>
      generateStore(
        `c${n}`,
        `const c0 = 1\n${generateLines(n, (c) => `const c${c + 1} = c${c} + 1`)}`,
      ),
    198,
    10_000,
    NESTING,
  ],
  [
    "axes of a tensor",
    (n) => generateStore("v").replace(">)", `>, out z: Tensor<f32, ${formatUnitShape(n)}>)`),
    8,
    9,
    RANK,
  ],
  ["axes of a tile", (n) => generateStore(`sum(zeros(${formatUnitShape(n)}, f32))`), 8, 9, RANK],
  ["terms", (n) => generateStore(`v${" + v".repeat(n)}`), 99_000, 110_000, OPERATIONS],
  [
    "inlined operations",
    (n) => generateCallChain(Math.round(Math.log2(n)), (f) => `${f}(${f}(v))`),
    2 ** 14,
    2 ** 60,
    OPERATIONS,
  ],
  [
    "unrolled operations",
    (n) =>
      wrapInKernel(
        `for j in N {\n${generateLines(500, () => "y[j] += x[j]")}\n}`,
        `schedule k { unroll j by ${n} }`,
      ),
    48,
    64,
    OPERATIONS,
  ],
  [
    "stores",
    (n) => generateStores(n, (c) => `y[100000 * i + ${c}] = 1`),
    24_000,
    26_000,
    OPERATIONS,
  ],
  [
    "taps",
    (n) => generateStore(generateLines(n, (c) => `load(x[i + ${c}], pad: 0) +`) + " v"),
    4000,
    19_000,
    BRANCHES,
  ],
  ["loops", generateLoops, 1200, 19_000, BRANCHES],
  [
    "conditions",
    (n) =>
      wrapInGrid(`let v = x[i]\n${generateLines(n, (c) => `if N > ${c} { v += 1 }`)}\ny[i] = v`),
    4000,
    24_000,
    BRANCHES,
  ],
  [
    "pairs of stores with distinct strides",
    (n) => {
      const store = (c) => `y[${c + 1} * i + ${c * (c + 1)}] = 1`;
      return wrapInKernel(
        `tile_grid i in 2 {\n${generateLines(Math.round(Math.sqrt(2 * n)), store)}\n}`,
      );
    },
    14_000,
    10_000_000,
    /too many distinct index patterns/,
  ],
];

/** Other large sources. Rows: name, source generator, a size within the operation and byte limits. */
export const LARGE_SOURCES = [
  [
    "stores at symbolic offsets",
    (n) => generateStores(n, (c) => `y[i + ${c} * floor_div(N, 100000)] = 1`),
    14_000,
  ],
  ["updates", (n) => wrapInGrid(generateLines(n, () => "y[i] += x[i]")), 24_000],
  [
    "grids",
    (n) => wrapInKernel(generateLines(n, (c) => `tile_grid i in N { y[i] = ${c} }`)),
    30_000,
  ],
  [
    "variables",
    (n) =>
      wrapInGrid(
        `let v0 = x[i]\n${generateLines(n, (c) => `let v${c + 1} = v${c} * v0`)}\ny[i] = v${n}`,
      ),
    40_000,
  ],
  [
    "reductions",
    (n) =>
      wrapInKernel(
        `let s = x[0]\n${generateLines(n, (c) => `s += sum(x[${c} : ${c + 64}])`)}\ny[0] = s`,
      ),
    24_000,
  ],
  [
    "functions",
    (n) =>
      generateStore(
        generateLines(n, (c) => `f${c}(v) +`) + " v",
        generateLines(n, (c) => `fn f${c}(v) { return v }`),
      ),
    28_000,
  ],
  [
    "parameters",
    (n) => generateStore("v").replace(">)", `>, ${generateLines(n, (c) => `p${c}: f32 = 1,`)})`),
    60_000,
  ],
  [
    "nested loops",
    (n) => wrapInKernel(`${generateLines(n, (c) => `for j${c} in 1 {`)} y[0] = 1 ${"}".repeat(n)}`),
    190,
  ],
  ["dependent loops", generateDependentLoops, 190],
  [
    "grid variables",
    (n) => wrapInKernel(`tile_grid ${generateLines(n, (c) => `j${c} in 1,`)} i in N { y[i] = 1 }`),
    190,
  ],
];

/** Memory limits, which are checked at the call. Rows are those of LIMITS. */
export const MEMORY_LIMITS = [
  [
    "elements of a temp",
    (n) =>
      wrapInKernel(
        `temp t: Tensor<f32, [${n}]>\ntile_grid i in ${n} by B { t[i] = x[0] }\ny[0] = t[N]`,
      ),
    2 ** 28,
    2 ** 44,
    /^RangeError/,
  ],
  [
    "elements of a tile",
    (n) => wrapInKernel(`y[0] = cumsum(x[0] + zeros([${n}], f32))[N]`),
    2 ** 27,
    2 ** 45,
    /^RangeError/,
  ],
];
