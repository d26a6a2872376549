// Prints elementwise operations. The checker evaluates the operands, then promotes each to the
// common type, and then broadcasts each, so those steps are undone in the opposite order.

import { type DType, findCommonType, getComputeType } from "../dtype.js";
import { elementwiseFunctions } from "../elementwise-table.js";
import { areShapesEqual } from "../polynomial.js";
import type { Shape, Value } from "../program.js";
import { broadcastShapes } from "../shapes.js";
import type { DefinitionOfKind, PrinterContext } from "./context.js";
import type { Expression } from "./expression.js";
import { printFunction } from "./polynomials.js";
import {
  getConversionInput,
  mapRightToLeft,
  popBroadcast,
  popConversion,
  printCoercible,
  printDefaultTyped,
  printValue,
} from "./values.js";

/** Returns `inputs` without the broadcasts that the checker derives from the remaining shapes. */
function popBroadcasts(context: PrinterContext, inputs: readonly Value[], shape: Shape): Value[] {
  const operands = [...inputs];
  for (let index = inputs.length - 1; index >= 0; index--) {
    operands[index] = popBroadcast(context, inputs[index], (operand) => {
      const commonShape = operands
        .with(index, operand)
        .reduce<Shape>((common, other) => broadcastShapes(common, other.shape) ?? common, []);
      // The checker does not broadcast a scalar operand.
      return operand.shape.length > 0 && areShapesEqual(commonShape, shape);
    });
  }
  return operands;
}

/**
 * Prints `operands`, which all have one type, so that the checker promotes them to that type. At
 * least one is printed with exactly that type, unless they all have one narrow type and
 * `canWidenNarrowTypes` is true, or they are weak i64 values and `canStayWeak` is true.
 */
function printPromotedOperands(
  context: PrinterContext,
  operands: readonly Value[],
  { canWidenNarrowTypes = false, canStayWeak = false },
): Expression[] {
  const [{ dtype }] = operands;
  // The checker promotes types pairwise, which may fail for two narrower types among three.
  const isPromotion = (from: DType): boolean =>
    operands.length <= 2 && findCommonType(from, dtype) === dtype;
  const sourceTypes = operands.map(
    (operand) => getConversionInput(context.findInlinableDefinition(operand), isPromotion)?.dtype,
  );
  const variableIndices = operands.flatMap(({ constant }, index) =>
    constant === undefined ? [index] : [],
  );
  const narrowType = sourceTypes[variableIndices[0]];
  const isWidened =
    canWidenNarrowTypes &&
    narrowType !== undefined &&
    narrowType !== "bool" &&
    getComputeType(narrowType) === dtype &&
    variableIndices.every((index) => sourceTypes[index] === narrowType);
  const typedIndex = isWidened
    ? undefined
    : (variableIndices.find((index) => !sourceTypes[index]) ?? variableIndices[0] ?? 0);

  const sources = mapRightToLeft(operands, (operand, index) =>
    index === typedIndex ? undefined : popConversion(context, operand, isPromotion),
  );
  const expressions = mapRightToLeft(operands, (operand, index) => {
    if (sources[index]) return printDefaultTyped(context, sources[index]);
    return operands.length > 2 && operand.constant === undefined
      ? printValue(context, operand)
      : printCoercible(context, operand);
  });
  const isTyped =
    expressions.some(({ type }) => type === dtype) ||
    (canStayWeak && dtype === "i64" && expressions.every(({ type }) => type === "weak"));
  if (typedIndex === undefined || isTyped) return expressions;
  return expressions.with(typedIndex, context.builtins.printCast(expressions[typedIndex], dtype));
}

export function printElementwise(
  context: PrinterContext,
  { operation: { name, inputs }, result }: DefinitionOfKind<"elementwise">,
): Expression {
  const operands = popBroadcasts(context, inputs, result.shape);
  if (name === "where") {
    const choices = printPromotedOperands(context, operands.slice(1), {});
    const texts = [printValue(context, operands[0]), ...choices].map(({ text }) => text);
    return context.builtins.printCall(name, result.dtype, texts);
  }
  const { typingRule, returnsBool } = elementwiseFunctions[name];
  const options = { canWidenNarrowTypes: typingRule !== "select", canStayWeak: returnsBool };
  return printFunction(
    context,
    name,
    printPromotedOperands(context, operands, options),
    result.dtype,
  );
}
