// Checks the `@` operator, which follows NumPy's matmul.

import { type DType, getComputeType } from "../../ir/dtype.js";
import { formatShape, Polynomial } from "../../ir/polynomial.js";
import type { Span } from "../../support/source.js";
import { broadcastInDims, broadcastTo, computeCommonShape, permuteAxes } from "./broadcast.js";
import type { CheckerContext } from "./context.js";
import { emitOperation } from "./operations.js";
import { checkReducedDimensions } from "./reductions.js";
import type { CheckedValue } from "./results.js";
import { convertToType, promoteToType, promoteTypes } from "./type-promotion.js";

/**
 * Converts an operand only where necessary, since matrix instructions take narrow types directly.
 */
function convertOperand(
  context: CheckerContext,
  operand: CheckedValue,
  accumulatorType: DType,
  span: Span,
): CheckedValue {
  if (operand.rebuildWithType || operand.widening)
    return promoteToType(context, operand, accumulatorType, span);
  return operand.dtype === "bool" ? convertToType(context, operand, "u8", span) : operand;
}

/** Checks `a @ b`. `operandNames` are the source texts of the operands, for errors. */
export function checkMatmul(
  context: CheckerContext,
  a: CheckedValue,
  b: CheckedValue,
  span: Span,
  operandNames: readonly string[],
): CheckedValue {
  context.countOperation(span);
  const createShapeError = (reason: string, hint: string): Error =>
    context.createError(
      span,
      `cannot multiply ${formatShape(a.shape)} by ${formatShape(b.shape)}: ${reason}`,
      hint,
    );
  if (a.shape.length === 0 || b.shape.length === 0)
    throw createShapeError("@ does not take a scalar", "use *");
  const dtype = getComputeType(promoteTypes(context, [a, b], span) ?? "f32");

  // A vector is a matrix with M = 1 on the left, and with N = 1 on the right.
  const [isLhsVector, isRhsVector] = [a.shape.length === 1, b.shape.length === 1];
  const lhs = isLhsVector
    ? broadcastInDims(context, a, [-1, 0], [Polynomial.one, ...a.shape], span)
    : a;
  const rhs = isRhsVector
    ? broadcastInDims(context, b, [0, -1], [...b.shape, Polynomial.one], span)
    : b;
  const [m, k] = lhs.shape.slice(-2);
  const [rhsK, n] = rhs.shape.slice(-2);
  if (!k.equals(rhsK)) {
    let hint = "the last axis of the left operand must match the first axis of the right";
    if (k.equals(n)) hint = `did you mean transpose(${operandNames[1]})?`;
    else if (m.equals(rhsK)) hint = `did you mean transpose(${operandNames[0]})?`;
    throw createShapeError(`${k} and ${rhsK} differ`, hint);
  }
  const partialReduction = checkReducedDimensions(context, "@", [k], span, "add");

  const batchShape = computeCommonShape(
    context,
    [lhs.shape.slice(0, -2), rhs.shape.slice(0, -2)],
    span,
    operandNames,
  );
  const inputs = [lhs, rhs].map((operand) => {
    const converted = convertOperand(context, operand, dtype, span);
    return broadcastTo(context, converted, [...batchShape, ...operand.shape.slice(-2)], span);
  });
  const result = emitOperation(
    context,
    { kind: "matmul", inputs },
    { dtype, shape: [...batchShape, m, n] },
    span,
  );

  const keptAxes = [...batchShape.keys()];
  if (!isLhsVector) keptAxes.push(batchShape.length);
  if (!isRhsVector) keptAxes.push(batchShape.length + 1);
  return { ...permuteAxes(context, result, keptAxes, span), partialReduction };
}
