// Prints matrix multiplications. The checker evaluates both operands, turns each vector into a
// matrix, converts and broadcasts each operand, multiplies, and drops the axes that it added.

import { areShapesEqual } from "../polynomial.js";
import type { Value } from "../program.js";
import type { DefinitionOfKind, PrinterContext } from "./context.js";
import { createBinary, type Expression } from "./expression.js";
import { getVaryingAxes, selectAffineAxes } from "./shapes.js";
import { areAxesEqual, mapRightToLeft, popBroadcast, popConversion, printValue } from "./values.js";

/** The `axes` of the broadcast that turns a vector into a matrix, for the left and the right operand. */
const VECTOR_AXES = [
  [-1, 0],
  [0, -1],
];

/** Each combination of vector operands, as a flag for the left and for the right operand. */
const VECTOR_COMBINATIONS = [
  [true, false],
  [false, true],
  [true, true],
];

/** Returns the operands of `matmul` without their implicit conversions and batch broadcasts. */
function popImplicitOperations(
  context: PrinterContext,
  matmul: DefinitionOfKind<"matmul">,
): Value[] {
  let hasImplicitBatch = false;
  return mapRightToLeft(matmul.operation.inputs, (input) => {
    // One operand must keep the batch axes, from which the checker derives those of the other.
    const operand = popBroadcast(
      context,
      input,
      ({ shape }) =>
        !hasImplicitBatch &&
        !input.affine &&
        areShapesEqual(shape.slice(-2), input.shape.slice(-2)),
    );
    hasImplicitBatch ||= operand !== input;
    const isBoolConversion = (from: string): boolean => from === "bool" && input.dtype === "u8";
    return popConversion(context, operand, isBoolConversion) ?? operand;
  });
}

/** Returns the vector from which the checker derives `matrix`, the left or right operand by `side`. */
function popVector(context: PrinterContext, matrix: Value, side: number): Value | undefined {
  if (matrix.affine) {
    const axis = matrix.shape.length - 1 - side;
    const isVector = getVaryingAxes(matrix.affine).every((varyingAxis) => varyingAxis === axis);
    return isVector ? selectAffineAxes(matrix, matrix.affine, [axis]) : undefined;
  }
  const operation = context.peekDefinition(matrix, "broadcast")?.operation;
  if (!operation || !areAxesEqual(operation.axes, VECTOR_AXES[side])) return undefined;
  if (operation.inputs[0].shape.length !== 1) return undefined;
  context.popStatement();
  return operation.inputs[0];
}

function printOperands(context: PrinterContext, operands: Value[], result: Value): Expression {
  const [left, right] = mapRightToLeft(operands, (operand) => printValue(context, operand));
  return createBinary(left, "@", right, result.dtype);
}

export const printMatmul = (
  context: PrinterContext,
  matmul: DefinitionOfKind<"matmul">,
): Expression => printOperands(context, popImplicitOperations(context, matmul), matmul.result);

/** Prints `broadcast` as a matmul with a vector operand, if it drops the axes that those add. */
export function printVectorMatmul(
  context: PrinterContext,
  { operation, result }: DefinitionOfKind<"broadcast">,
): Expression | undefined {
  const matmul = context.peekDefinition(operation.inputs[0], "matmul");
  if (!matmul) return undefined;
  const { shape } = matmul.result;
  const batchShape = shape.slice(0, -2);
  const isVector = VECTOR_COMBINATIONS.find((flags) => {
    const keptAxes = [...shape.keys()].filter((axis) => !flags[axis - batchShape.length]);
    return areAxesEqual(operation.axes, keptAxes);
  });
  if (!isVector) return undefined;

  const { pendingCount } = context;
  context.popStatement();
  const operands = mapRightToLeft(popImplicitOperations(context, matmul), (matrix, side) =>
    isVector[side] ? popVector(context, matrix, side) : matrix,
  ).filter((operand) => operand !== undefined);
  const hasBatch = operands.some(({ shape }) => areShapesEqual(shape.slice(0, -2), batchShape));
  if (operands.length === 2 && hasBatch) return printOperands(context, operands, result);
  context.pendingCount = pendingCount;
  return undefined;
}
