import { compile } from "tilejit";
import { describe, expect, test } from "vitest";
import { FUNCTIONS, measureMaxError } from "./accuracy.js";
import { numpy, TARGETS } from "./equivalence.js";

describe.each([
  ["f32", 2 ** -23],
  ["f64", 2 ** -52],
])("in %s", (dtype, epsilon) => {
  const expectErrorsWithin = (limit) => async (row) => {
    for (const target of TARGETS.filter((name) => name !== "interpreter")) {
      const error = await measureMaxError(numpy, row, dtype, target, 60_000);
      expect(error, target).toBeGreaterThan(0);
      expect(error, target).toBeLessThanOrEqual(limit);
    }
  };
  const { true: activations, false: others } = Object.groupBy(
    FUNCTIONS,
    (row) => !!row.isActivation,
  );
  test.each(others)("$tile is within 4 ULP", expectErrorsWithin(4));
  test.each(activations)(
    "$tile is within 3 epsilon of max(1, |y|)",
    expectErrorsWithin(3 * epsilon),
  );
});

test.each([
  ["sum(x[:, 0])", [1e7, 1]],
  ["sum(x[:, :], axis: 0)[7]", [1e7, 8]],
  ["sum(x[:, :])", [1e7 / 8, 8]],
  ["mean(x[0, :]) * C", [1, 1e7]],
  ["cumsum(x[0, :])[C - 1]", [1, 1e7]],
  ["cumsum(x[:, :], axis: 0)[R - 1, 0]", [1e7, 2]],
  ["cumsum(x[:, :], axis: 0)[R - 1, 16] * 10", [1e6, 17]],
  ["(x[:, :] @ ones([C, 1]))[0, 0]", [1, 1e7]],
])("ten million times 0.1 is right to five digits: %s", (expression, shape) => {
  const total = compile(
    `kernel total(x: Tensor<f32, [R, C]>, out y: Tensor<f32, []>) { y[] = ${expression} }`,
  );
  const data = new Float32Array(shape[0] * shape[1]).fill(0.1);
  expect(Math.abs(total({ data, shape }).get() / 1e6 - 1)).toBeLessThan(5e-6);
});
