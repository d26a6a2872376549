// A float that is computed from integers and literals only is computed in f64 if it is converted to f64.

import { compile } from "tilejit";
import { describe, expect, test } from "vitest";
import { expectClose } from "../support/tensors.js";

const N = 7;
const indices = Array.from({ length: N }, (_, i) => i);
const sumValues = (values) => values.reduce((a, b) => a + b);

describe.each(["interpreter", "native", "cuda"])("on %s", (target) => {
  const evaluateExpression = (expression, prelude = "") => {
    const source = `kernel f(x: Tensor<f64, [N]>, n: Tensor<i32, [N]>, out y: Tensor<f64, [N]>) {
      ${prelude}
      tile_grid i in N by B { y[i] = ${expression} }
    }`;
    return [...compile(source, { target })(new Float64Array(N), Int32Array.from(indices)).data];
  };

  test.each([
    ["x[i] + i / N", (i) => i / N],
    ["i / N", (i) => i / N],
    ["(i * 0.1) as f64", (i) => i * 0.1],
    ["x[i] + n[i] / 3", (i) => i / 3],
    ["x[i] + sin(2 * pi * i / N)", (i) => Math.sin((2 * Math.PI * i) / N)],
    ["x[i] + where(i > 2, 0.2, 0.1) * 3", (i) => (i > 2 ? 0.2 : 0.1) * 3],
    ["where(i > 2, x[i], i * 0.1)", (i) => (i > 2 ? 0 : i * 0.1)],
    ["x[i] + (N > 2 ? i.start / 3 + 0.1 : 0)", () => 0.1],
    ["x[i] + (1 as i32) / 3 * 0.1", () => 0.1 / 3],
    [
      "x[i] + sum(i[:, None] / (arange(N) + 3), axis: 1)",
      (i) => sumValues(indices.map((j) => i / (j + 3))),
    ],
    ["x[i] + mean(n[:] * n[:] + i[:, None] * n[0], axis: 1) / 3", () => 13 / 3],
    ["x[i] + mean(n[1:4] * n[1:4])", () => 14 / 3],
    ["x[i] + cumsum(arange(N) * 0.1)[N - 1]", () => 2.1],
    ["x[i] + stack([i / 3, i / N], axis: 1)[:, 1]", (i) => i / N],
    ["(i[:, None] / 3 * ones([N])) @ (x[:] + 1)", (i) => (N * i) / 3],
  ])("%s has the precision of f64", (expression, getExpected) =>
    expectClose(evaluateExpression(expression), indices.map(getExpected), 1e-15),
  );

  test("a lookup table that is computed outside the grid has the precision of f64", () =>
    expectClose(
      evaluateExpression("x[i] + table[N - 1 - i]", "const table = exp(-arange(N) / 3)"),
      indices.map((i) => Math.exp(-(N - 1 - i) / 3)),
      1e-15,
    ));

  test.each([
    ["x[i] + ((i / 3) as f32)", ""],
    ["x[i] + (i as f32) / 3", ""],
    ["x[i] + i / three", "const three: f32 = 3"],
  ])("%s is computed in its explicit type f32", (expression, prelude) =>
    expect(evaluateExpression(expression, prelude)).toEqual(indices.map((i) => Math.fround(i / 3))),
  );
});

test("a long chain is widened without deep recursion", () => {
  const terms = Array(6000).fill("i * 0.1").join(" + ");
  const kernel = compile(`kernel f(out y: Tensor<f64, [2]>) { for i in 2 { y[i] = ${terms} } }`, {
    target: "interpreter",
  });
  expect(kernel().get(1)).toBe(sumValues(Array(6000).fill(0.1)));
});
