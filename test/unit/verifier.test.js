// The verifier rejects each kind of malformed program. The setup file checks that it accepts every
// program that the checker produces.

import { expect, test } from "vitest";
import { Polynomial } from "../../.build/lib/ir/polynomial.js";
import { walkStatements } from "../../.build/lib/ir/program.js";
import { verifyProgram } from "../../.build/lib/ir/verifier.js";
import { InternalError } from "../../.build/lib/support/errors.js";
import { checkSource } from "../support/round-trip.js";

const SOURCE = `kernel k(x: Tensor<f32, [M, N]>, ids: Tensor<i32, [M]>, out y: Tensor<f32, [M]>) {
  let count = 0
  tile_grid m in M by BM {
    let total = sum(exp(x[m, :]) @ transpose(x[:, :]), axis: 1)
    if ids[0] > 0 { total = total + x[m, ids[0]] }
    y[m] = total
  }
}`;

/** Returns the program of `SOURCE`, with its first statement of each kind or operation by that name. */
function createProgram() {
  const program = checkSource(SOURCE);
  const statements = {};
  walkStatements(program.body, (statement) => {
    const { operation, kind } = statement;
    statements[operation?.name ?? operation?.kind ?? kind] ??= statement;
  });
  return { program, ...statements };
}

test.each([
  ["a value is defined before it is used", ({ grid }) => grid.body.shift()],
  ["a value is defined before it is used", ({ store, add }) => (store.value = add.result)],
  ["is declared before it is used", (parts) => parts.if.thenBody.splice(1, 1)],
  [
    "m.start is declared before it is used",
    ({ program, grid }) => (grid.loops[0].to = Polynomial.from(program.loops[0].start)),
  ],
  ["each declaration occurs once", ({ grid, exp }) => grid.body.push(exp)],
  [
    "a variable is assigned before it is read",
    ({ read }) => (read.operation.variable = { ...read.operation.variable }),
  ],
  [
    "a grid or a while condition assigns only its own variables",
    ({ grid, assign }) => grid.body.push(assign),
  ],
  ["the result has the element type that exp returns", ({ exp }) => (exp.result.dtype = "f64")],
  [
    "exp has one input per parameter",
    ({ exp }) => exp.operation.inputs.push(exp.operation.inputs[0]),
  ],
  [
    "each mapped axis is a distinct input axis",
    ({ broadcast }) => broadcast.operation.axes.reverse(),
  ],
  ["a matmul multiplies", ({ matmul }) => matmul.operation.inputs.reverse()],
  ["the result has the type that sum returns", ({ sum }) => (sum.operation.axes = [0])],
  ["a stored value has the type of its access", ({ store, exp }) => (store.value = exp.result)],
  ["the destination is a writable tensor", ({ store }) => (store.access.source.mode = "in")],
  ["a condition is a bool scalar", (parts) => (parts.if.condition = parts.sum.result)],
  ["an access records the control flow", ({ store }) => (store.access.isConditional = true)],
  ["accesses lists those of the body", ({ program }) => program.accesses.reverse()],
  ["dimensions lists those of every value", ({ program }) => program.dimensions.clear()],
  ["tileSizes lists the tile size of every loop", ({ program }) => program.tileSizes.clear()],
])("the verifier requires that %s", (rule, corruptProgram) => {
  const parts = createProgram();
  verifyProgram(parts.program);
  corruptProgram(parts);
  expect(() => verifyProgram(parts.program)).toThrow(InternalError);
  expect(() => verifyProgram(parts.program)).toThrow(rule);
});
