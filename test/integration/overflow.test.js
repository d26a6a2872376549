// Checks integer overflow against BigInt arithmetic that shares no code with the compiler.

import { compile, tensor } from "tilejit";
import { averagePool2d, rowArgmax, rowSum } from "tilejit/kernels";
import { describe, expect, test } from "vitest";
import { EXTREME_SCALARS } from "../support/programs.js";
import {
  expectGuardsIntact,
  createGuardedTensor,
  createRandom,
  readValues,
} from "../support/tensors.js";

const TARGETS = ["interpreter", "native", "cuda"];
const I64_MAX = 2n ** 63n - 1n;
const wrapToI64 = (value) => BigInt.asIntN(64, value);
const floorDivide = (a, b) => (b === 0n ? 0n : a / b - BigInt(a % b !== 0n && a < 0n !== b < 0n));
const OPERATORS = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "%": (a, b) => b && a - floorDivide(a, b) * b,
  floor_div: floorDivide,
  ceil_div: (a, b) => -floorDivide(-a, b),
  minimum: (a, b) => (a < b ? a : b),
  maximum: (a, b) => (a > b ? a : b),
};

/** Returns a typed expression of `i`, `s` and `N`, and a function that evaluates it with wrapping. */
function createExpression(rand, depth) {
  const createLeaf = (names) => {
    const code = rand.pick(names);
    return { code, evaluate: (scope) => scope[code] ?? BigInt(code) };
  };
  if (depth === 0) return createLeaf(["i", "s"]);
  const name = rand.pick(["+", "+", "*", "*", ...Object.keys(OPERATORS)]);
  const a = createExpression(rand, depth - 1);
  const b = rand.chance(0.5)
    ? createExpression(rand, rand.int(0, depth - 1))
    : createLeaf(["N", "2", "3", "6", "6364136223846793005"]);
  return {
    code: name.length === 1 ? `(${a.code} ${name} ${b.code})` : `${name}(${a.code}, ${b.code})`,
    evaluate: (scope) => wrapToI64(OPERATORS[name](a.evaluate(scope), b.evaluate(scope))),
  };
}

const N = 21n;
const isInBounds = (index) => index >= 0n && index < N;
/**
 * The uses of an expression. Each is a function that returns the loop body, and one that maps the
 * expression's value to the expected `y[i]`, or to undefined if the call throws a RangeError.
 */
const USES = [
  [(code) => `y[i] = ${code}`, (value) => value],
  [(code) => `y[i] = x[${code}]`, (value) => (isInBounds(value) ? 100n + value : undefined)],
  [(code) => `y[i] = x[${code} % N]`, (value) => 100n + OPERATORS["%"](value, N)],
  [
    (code) => `y[i] = load(x[${code}], pad: -1)`,
    (value) => (isInBounds(value) ? 100n + value : -1n),
  ],
  [
    (code) => `y[i] = load(x[${code}], pad: "edge")`,
    (value) => 100n + (value < 0n ? 0n : value >= N ? N - 1n : value),
  ],
  [(code) => `y[i] = load(x[${code}], pad: "wrap")`, (value) => 100n + OPERATORS["%"](value, N)],
  [
    (code) => `y[i] = load(x[${code}], mask: ${code} >= 0 && ${code} < N, pad: -1)`,
    (value) => (isInBounds(value) ? 100n + value : -1n),
  ],
];
const LOOPS = ["tile_grid i in N", "tile_grid i in N by B", "for i in N"];

/** Returns the output of `kernel` for `s = scalar`, or undefined if it throws a RangeError. */
function runKernel(kernel, scalar) {
  const x = createGuardedTensor("i64", [Number(N)], (index) => 100 + index);
  const y = createGuardedTensor("i64", [Number(N)], () => 0);
  try {
    kernel(x, y, scalar);
    return readValues(y);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return undefined;
  } finally {
    expectGuardsIntact(y);
  }
}

const createSource = (body, mode = "") =>
  `kernel f(x: Tensor<i64, [N]>, out y: Tensor<i64, [N]>, ${mode} s: i64) { ${body} }`;

// For a long campaign: PROGRAMS=2000 SEED=2 npx vitest run test/integration/overflow.test.js
const firstSeed = 100_000 * Number(process.env.SEED ?? 1);
const seeds = Array.from(
  { length: Number(process.env.PROGRAMS ?? 40) },
  (_, index) => firstSeed + index,
);

test.each(seeds)("random index arithmetic %i wraps, and is checked after wrapping", (seed) => {
  const rand = createRandom(seed);
  const { code, evaluate } = createExpression(rand, rand.int(1, 3));
  const [createBody, getExpected] = rand.pick(USES);
  const body = `${rand.pick(LOOPS)} { ${createBody(code)} }`;
  const scalars = rand.shuffle(EXTREME_SCALARS).slice(0, 12);
  for (const target of TARGETS) {
    const kernel = compile(createSource(body), { target });
    for (const s of scalars) {
      const values = Array.from({ length: Number(N) }, (_, i) =>
        getExpected(evaluate({ i: BigInt(i), s, N })),
      );
      const actual = runKernel(kernel, s);
      // An index whose exact value is out of bounds may be rejected even if it wraps to a valid one.
      if (actual === undefined && createBody === USES[1][0]) continue;
      expect(actual, `${body} on ${target}, s = ${s}`).toEqual(
        values.includes(undefined) ? undefined : values,
      );
    }
  }
});

describe.each(TARGETS)("on %s", (target) => {
  const runBody = (body, scalar, mode) =>
    runKernel(compile(createSource(body, mode), { target }), scalar);
  const createCountingLoop = (bounds) => `let n = 0; for j in ${bounds} { n += 1 }; y[0] = n`;

  test.each([
    ["for i in N { y[floor_div(i * s, s)] = 9 }", 2n ** 62n],
    ["tile_grid i in N { y[i] = x[minimum(i + s, N - 1)] }", I64_MAX],
    ["tile_grid i in N { for j in i..minimum(i + s, N) { y[i] += x[j] } }", I64_MAX],
    [createCountingLoop("s - 7..s by 4"), I64_MAX],
    [createCountingLoop("s..s + 2"), I64_MAX],
    [createCountingLoop("(s as u64)"), -1n],
    [createCountingLoop("(s as u64)..N"), -1n],
    ["tile_grid i in N, j in (s as u64) { atomic_add(y[i], 1) }", -(2n ** 63n)],
    [createCountingLoop("s..s + 2"), -(2n ** 62n)],
    [`const big = x[0] - 100 + s; ${createCountingLoop("big - 7..big by 4")}`, I64_MAX],
    ["tile_grid i in s, j in s { atomic_add(y[i + j + N], 1) }", 2n ** 32n],
    ["const n = x[0] - 100 + s; tile_grid i in n, j in n { atomic_add(y[N], 1) }", 2n ** 32n],
  ])("%s is a RangeError for s = %s", (body, scalar) => {
    expect(runBody(body, scalar)).toBeUndefined();
    expect(runBody(body, scalar, "const")).toBeUndefined();
  });

  test("a slice whose length overflows is a RangeError", () =>
    expect(runBody("y[0 : 4 * s + N + 5] = 1", -(2n ** 62n), "const")).toBeUndefined());

  test.each([
    [createCountingLoop("minimum(s, N)"), I64_MAX, N],
    [createCountingLoop("minimum(s as u64, N as u64)"), -1n, N],
    [createCountingLoop("(s as u64)..N"), I64_MAX, 0n],
    ["tile_grid i in N, j in (s as u64) { atomic_add(y[i], 1) }", 3n, 3n],
    ["for i in 3, j in (i as u64) { y[0] += 1 }", 0n, 3n],
    [createCountingLoop("s..N by 4"), I64_MAX, 0n],
    [createCountingLoop("s - 7..s by 4"), 2n ** 61n, 2n],
    [`if s < N { ${createCountingLoop("s + N")} } else { y[0] = -1 }`, I64_MAX, -1n],
    ["y[0] = floor_div(2 * s, 2)", I64_MAX, -1n],
  ])("%s returns the exact result for s = %s", (body, scalar, expected) =>
    expect(runBody(body, scalar)[0]).toBe(expected),
  );

  const longSum = Array.from({ length: 150 }, (_, index) => `floor_div(N, ${index + 1000})`).join(
    " + ",
  );
  test.each([
    ["N ** 4", 1e12],
    ["N * N * N * N", 1e12],
    ["floor_div(N * N * N * N, 7 * N)", 142857142],
    ["fma(N * N, N * N, 1)", 1e12 + 1],
    ["N << 50", 1000 * 2 ** 50],
    [`(${longSum}) * N * N * N * N`, 1e12],
  ])("weakly typed expression %# is exact or a RangeError", (expression, expected) => {
    const kernel = compile(
      `kernel f(x: Tensor<u8, [N]>, out y: Tensor<f64, []>) { y[] = ${expression} }`,
      { target },
    );
    expect(kernel(new Uint8Array(1000)).get()).toBe(expected);
    expect(() => kernel(new Uint8Array(100_000))).toThrow(/does not fit in i64/);
  });

  test.each([
    ["i64", 1_700_000_000_000_000_000n],
    ["i64", -(2n ** 63n)],
    ["u64", 2n ** 64n - 1n],
    ["u32", 2n ** 32n - 1n],
    ["u8", 255n],
  ])("the mean of six %s values of %s does not wrap", (dtype, value) => {
    const kernel = compile(
      `kernel f(x: Tensor<${dtype}, [N]>, out y: Tensor<f32, []>) { y[] = mean(x[:]) }`,
      { target },
    );
    expect(kernel(tensor.from(Array(6).fill(value), { dtype })).get()).toBe(
      Math.fround(Number(value)),
    );
  });

  test.each([
    ["i8", -128n, 127n],
    ["u16", 0n, 65535n],
    ["i32", -(2n ** 31n), 2n ** 31n - 1n],
    ["u32", 0n, 2n ** 32n - 1n],
    ["i64", -(2n ** 63n), I64_MAX],
    ["u64", 0n, 2n ** 64n - 1n],
  ])("averagePool2d of %s is the exact mean, truncated", (dtype, min, max) => {
    const rand = createRandom(3);
    const windows = Array.from({ length: 40 }, (_, index) =>
      Array.from({ length: 9 }, () =>
        index < 2 ? [min, max][index] : rand.pick([min, min + 1n, max - 5n, max, max]),
      ),
    );
    const x = tensor.from(windows, { dtype, shape: [40, 3, 3, 1] });
    expect([...averagePool2d.with({ target })(x, undefined, 3, 3).data].map(BigInt)).toEqual(
      windows.map((window) => window.reduce((a, b) => a + b) / 9n),
    );
  });

  test.each([
    ["i32", 2n ** 31n - 1n],
    ["u32", 2n ** 32n - 1n],
    ["i64", I64_MAX],
    ["u64", 2n ** 64n - 1n],
  ])("rowSum of %s returns %s, and throws beyond it", (dtype, max) => {
    const computeSum = (values) =>
      rowSum
        .with({ target })(tensor.from([values], { dtype }))
        .get(0);
    expect(BigInt(computeSum([max - 2n, 1n, 1n]))).toBe(max);
    expect(() => computeSum([max - 2n, 1n, 2n])).toThrow(/the sum does not fit/);
  });
});

test("rowSum of bytes that overflow i32 is a RangeError", () => {
  const createRow = (length) => ({ data: Uint8Array.of(255), shape: [1, length], stride: [0, 0] });
  expect(rowSum(createRow(8e6)).get(0)).toBe(255 * 8e6);
  expect(() => rowSum(createRow(9e6))).toThrow(RangeError);
});

test("rowArgmax is a RangeError only if the index does not fit in i32", () => {
  const data = new Uint8Array(2 ** 31 + 10);
  data[5] = 1;
  expect(rowArgmax({ data, shape: [1, data.length] }).get(0)).toBe(5);
  data[2 ** 31 + 3] = 2;
  expect(() => rowArgmax({ data, shape: [1, data.length] })).toThrow(/does not fit in i32/);
});
