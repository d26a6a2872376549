// Prints operands. A conversion or a broadcast that the checker would insert is left implicit.

import { type DType, findCommonType, isFloat } from "../dtype.js";
import { areShapesEqual, type Polynomial } from "../polynomial.js";
import type { Definition, Value } from "../program.js";
import { computeBroadcastAxes } from "../shapes.js";
import { getTypeRange, type PrinterContext } from "./context.js";
import { createLiteral, createPrimary, type Expression } from "./expression.js";
import { printOperation } from "./operations.js";
import { printI32Polynomial, printPolynomial } from "./polynomials.js";
import { printAffine, unbroadcastAffine } from "./shapes.js";

/** The maximum nesting of inlined definitions. A deeper expression is split, to keep lines short. */
const MAX_INLINE_DEPTH = 5;

export const areAxesEqual = (a: readonly number[], b?: readonly number[]): boolean =>
  a.length === b?.length && a.every((axis, index) => axis === b[index]);

/** Prints a value that has a definition or is a parameter, by inlining it or by its name. */
function printReference(context: PrinterContext, value: Value, canInline: boolean): Expression {
  const mean = context.integerMeans.get(value);
  if (mean)
    return context.builtins.printCast(createPrimary(context.getName(mean), "weak"), value.dtype);
  const definition =
    canInline && context.inlineDepth < MAX_INLINE_DEPTH && context.peekDefinition(value);
  // A copy is written as a declaration with a memory space, which is not an expression.
  if (!definition || definition.operation.kind === "copy")
    return createPrimary(context.getName(value), value.dtype);
  context.popStatement();
  context.inlineDepth++;
  const expression = printOperation(context, definition);
  context.inlineDepth--;
  return expression;
}

/** Returns the weakly typed form of an i32 `base`, if converting that adds no new constraint. */
function printWeakI32(context: PrinterContext, base: Polynomial): Expression | undefined {
  if (!context.hasConstraint(base, getTypeRange("i32"))) return undefined;
  const isWeak = base.atom !== undefined && "name" in base.atom && !base.atom.dtype;
  return isWeak ? printPolynomial(context, base) : undefined;
}

/**
 * Prints `value` for a user that converts it to `value.dtype` implicitly. The expression may be
 * weakly typed, or have a narrower integer type.
 */
export function printCoercible(
  context: PrinterContext,
  value: Value,
  canInline = true,
): Expression {
  const { constant, affine, dtype, shape } = value;
  if (constant !== undefined) return createLiteral(constant, dtype, context.builtins.getName);
  if (affine && dtype === "i64") return printAffine(context, affine, shape);
  if (affine && dtype === "i32")
    return printWeakI32(context, affine.base) ?? printI32Polynomial(context, affine.base);
  return printReference(context, value, canInline);
}

/** Prints `value` as an expression of exactly its type. */
export const printValue = (context: PrinterContext, value: Value, canInline = true): Expression =>
  context.builtins.printCast(printCoercible(context, value, canInline), value.dtype);

/** Prints `value` for a user that treats a weakly typed integer as an i64. */
export function printDefaultTyped(context: PrinterContext, value: Value): Expression {
  const expression = printCoercible(context, value);
  const hasDefaultType = expression.type === "weak" && value.dtype === "i64";
  return hasDefaultType ? expression : context.builtins.printCast(expression, value.dtype);
}

/** Returns the input of `definition` if it is a conversion from a type for which `isImplicit` is true. */
export function getConversionInput(
  definition: Definition | undefined,
  isImplicit: (from: DType) => boolean,
): Value | undefined {
  if (definition?.operation.kind !== "convert") return undefined;
  const [input] = definition.operation.inputs;
  return input.constant === undefined && isImplicit(input.dtype) ? input : undefined;
}

/** Pops the conversion that defines `value` if `isImplicit(from)`, and returns its input. */
export function popConversion(
  context: PrinterContext,
  value: Value,
  isImplicit: (from: DType) => boolean,
): Value | undefined {
  const input = getConversionInput(context.peekDefinition(value), isImplicit);
  if (input) context.popStatement();
  return input;
}

/**
 * Returns the operand that NumPy's rule broadcasts to `value`, and pops that broadcast, if there is
 * one and `isImplicit(operand)`. Otherwise returns `value`.
 */
export function popBroadcast(
  context: PrinterContext,
  value: Value,
  isImplicit: (operand: Value) => boolean = () => true,
): Value {
  if (value.affine && value.shape.length > 0) {
    const operand = unbroadcastAffine(value, value.affine);
    return isImplicit(operand) ? operand : value;
  }
  const operation = context.peekDefinition(value, "broadcast")?.operation;
  if (!operation) return value;
  const [operand] = operation.inputs;
  const isNumPyBroadcast =
    !areShapesEqual(operand.shape, value.shape) &&
    areAxesEqual(operation.axes, computeBroadcastAxes(operand.shape, value.shape));
  // A matmul with a vector operand drops an axis itself.
  const isVectorMatmul =
    operand.shape.length > value.shape.length &&
    context.findInlinableDefinition(operand)?.operation.kind === "matmul";
  if (!isNumPyBroadcast || isVectorMatmul || !isImplicit(operand)) return value;
  context.popStatement();
  return operand;
}

/**
 * Prints `value` as the right side of a store or an assignment, which converts and broadcasts it.
 * A store also converts any type to a float, whereas an assignment does not.
 */
export function printAssignedValue(
  context: PrinterContext,
  value: Value,
  rule: "store" | "assignment",
): Expression {
  const { dtype } = value;
  const isImplicit = (from: DType): boolean =>
    (rule === "store" && isFloat(dtype)) ||
    (isFloat(from) === isFloat(dtype) && findCommonType(from, dtype) === dtype);
  const operand = popBroadcast(context, value);
  const input = popConversion(context, operand, isImplicit);
  return input ? printDefaultTyped(context, input) : printCoercible(context, operand);
}

/** Prints `values` with `print`, from right to left, and returns the results in their original order. */
export const mapRightToLeft = <T, U>(
  values: readonly T[],
  print: (value: T, index: number) => U,
): U[] =>
  [...values.entries()]
    .reverse()
    .map(([index, value]) => print(value, index))
    .reverse();
