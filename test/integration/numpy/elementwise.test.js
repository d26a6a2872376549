import { describe, test } from "vitest";
import { dtypeNames, dtypes, isFloat, getComputeType } from "../../../.build/lib/ir/dtype.js";
import { getEdgeCaseValues, expectSameAsNumPy } from "./equivalence.js";
import { createArray } from "./oracle.js";

/** Returns every pair of edge-case values, as `a` and `b`. */
function createPairs(dtype) {
  const values = getEdgeCaseValues(dtype);
  const columns = [
    values.flatMap((value) => values.map(() => value)),
    values.flatMap(() => values),
  ];
  return Object.fromEntries(
    columns.map((column, side) => ["ab"[side], [createArray(column, dtype), dtype, "N"]]),
  );
}

const createRows = (table, rest) =>
  Object.entries(table).map(([tile, numpy]) => ({ tile, numpy, shape: "N", ...rest }));

describe.each(dtypeNames)("on %s", (dtype) => {
  const W = getComputeType(dtype);
  const [a, b] = ["a", "b"].map((name) => `${name}.astype(${W})`);
  const real = dtype === "f64" ? "f64" : "f32";

  test("arithmetic, comparisons and selections are NumPy's", () =>
    expectSameAsNumPy(createPairs(dtype), [
      ...createRows(
        {
          "a + b": `${a} + ${b}`,
          "a - b": `${a} - ${b}`,
          "a * b": `${a} * ${b}`,
          "-a": `-${a}`,
          "a % b": `${a} % ${b}`,
          "a % 7": `${a} % 7`,
          "a % 8": `${a} % 8`,
          "floor_div(a, 8)": `${a} // 8`,
          "abs(a)": `np.abs(${a})`,
          "sign(a)": `np.sign(${a})`,
          ...Object.fromEntries(
            ["floor", "ceil", "round", "trunc"].map((name) => [`${name}(a)`, `np.${name}(${a})`]),
          ),
        },
        { dtype: W },
      ),
      ...createRows(
        {
          "floor_div(a, b)": `${a} // ${b}`,
          "ceil_div(a, b)": isFloat(dtype)
            ? `-(-${a} // ${b})`
            : `${a} // ${b} + (${a} % ${b} != 0)`,
        },
        { dtype: W, tolerance: isFloat(dtype) ? 2e-7 : 0 },
      ),
      ...createRows(
        {
          "a / b": `a.astype(${real}) / b.astype(${real})`,
          "sqrt(a)": `np.sqrt(a.astype(${real}))`,
        },
        { dtype: real },
      ),
      ...createRows(
        {
          ...Object.fromEntries(
            ["==", "!=", "<", "<=", ">", ">="].map((operator) => [
              `a ${operator} b`,
              `${a} ${operator} ${b}`,
            ]),
          ),
          "isnan(a)": `np.isnan(a.astype(${real}))`,
          "isinf(a)": `np.isinf(a.astype(${real}))`,
          "a > b && !(a == 1) || b == 0": `(${a} > ${b}) & ~(${a} == 1) | (${b} == 0)`,
        },
        { dtype: "bool" },
      ),
      ...createRows(
        {
          "maximum(a, b)": `np.maximum(${a}, ${b})`,
          "minimum(a, b)": `np.minimum(${a}, ${b})`,
          "relu(a)": `np.maximum(${a}, 0)`,
          "where(a < b, a, b)": `np.where(${a} < ${b}, a, b)`,
          ...(dtype !== "bool" && { "clip(a, 2, b)": `np.clip(${a}, 2, ${b})` }),
        },
        { dtype, anyZero: true },
      ),
    ]));

  test.skipIf(isFloat(dtype))(
    "bit operators and integer powers are NumPy's (floats have none)",
    () =>
      expectSameAsNumPy(createPairs(dtype), [
        ...createRows(
          Object.fromEntries(
            ["a & b", "a | b", "a ^ b", "~a"].map((text) => [
              text,
              dtype === "bool" ? text : text.replace("a", a).replace(/b$/, b),
            ]),
          ),
          { dtype: dtype === "bool" ? dtype : W },
        ),
        ...createRows(
          {
            "a << b": `${a} << ${b}`,
            "a >> b": `${a} >> ${b}`,
            "a ** (b & 127)": `${a} ** (${b} & 127)`,
            "a ** 3": `${a} ** 3`,
            "fma(a, b, a)": `${a} * ${b} + ${a}`,
          },
          { dtype: W },
        ),
      ]),
  );

  test("math functions are NumPy's, at NaN, infinities, zeros and subnormals too", () => {
    const [x, y] = ["a", "b"].map((name) => `${name}.astype(${real}).astype(f64)`);
    const named = ["exp", "exp2", "expm1", "log", "log2", "log1p", "sin", "cos", "tanh"];
    const tolerance = real === "f64" ? 1e-15 : 5e-7;
    return expectSameAsNumPy(createPairs(dtype), [
      ...createRows(
        {
          ...Object.fromEntries(named.map((name) => [`${name}(a)`, `np.${name}(${x})`])),
          "rsqrt(a)": `1 / np.sqrt(${x})`,
          "erf(a)": `erf(${x})`,
          "atan2(a, b)": `np.arctan2(${x}, ${y})`,
          [`(a as ${real}) ** (b as ${real})`]: `${x} ** ${y}`,
          "sigmoid(a)": `sigmoid(${x})`,
          "silu(a)": `gate(${x}, sigmoid(${x}))`,
          "gelu(a)": `gate(${x}, 0.5 + 0.5 * erf(${x} / 2 ** 0.5))`,
          "gelu_tanh(a)": `gate(${x}, 0.5 + 0.5 * np.tanh((2 / np.pi) ** 0.5 * (${x} + 0.044715 * ${x} ** 3)))`,
        },
        { dtype: real, tolerance },
      ),
      ...createRows(
        {
          "1 / sin(a * 0.0)": `1 / np.sin(${x} * 0.0)`,
          "1 / tanh(a * 0.0)": `1 / np.tanh(${x} * 0.0)`,
          "1 / expm1(a * 0.0)": `1 / np.expm1(${x} * 0.0)`,
        },
        { dtype: real },
      ),
    ]);
  });

  test("`as` and bitcast reach every other type", () => {
    const sameWidth = dtypeNames.filter(
      (to) => to !== "bool" && dtype !== "bool" && dtypes[to].bits === dtypes[dtype].bits,
    );
    return expectSameAsNumPy(createPairs(dtype), [
      ...dtypeNames.flatMap((to) =>
        createRows({ [`a as ${to}`]: `convert(a, ${to})` }, { dtype: to }),
      ),
      ...sameWidth.flatMap((to) =>
        createRows({ [`bitcast(a, ${to})`]: `a.view(${to})` }, { dtype: to }),
      ),
    ]);
  });
});

test.each([
  ["u8", "i8", "i32"],
  ["u8", "u32", "u32"],
  ["u32", "i64", "i64"],
  ["i64", "f32", "f32"],
  ["f16", "bf16", "f32"],
  ["bool", "f64", "f64"],
  ["i16", "f16", "f32"],
])("%s and %s mix to %s", (left, right, dtype) => {
  const [a, b] = [left, right].map((from) => [createArray([1, 0, 1, 1, 0], from), from, "N"]);
  return expectSameAsNumPy(
    { a, b },
    createRows({ "a + b": `a.astype(${dtype}) + b.astype(${dtype})` }, { dtype }),
  );
});
