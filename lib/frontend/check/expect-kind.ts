// Narrows an ExprResult to the kind that its context requires, or throws a CompileError.

import { MAX_DIMENSION } from "../../ir/constraints.js";
import { type DType, dtypeNames, isFloat, isInteger } from "../../ir/dtype.js";
import { formatShape, getOwningLoop, isSizeLike, type Polynomial } from "../../ir/polynomial.js";
import type { Shape } from "../../ir/program.js";
import { type CompileError, suggestClosestMatch } from "../../support/errors.js";
import type { Span } from "../../support/source.js";
import type { CheckerContext } from "./context.js";
import type { CheckedValue, ExprResult } from "./results.js";
import { toPolynomial } from "./type-promotion.js";

export const INTEGER_DIVISION_HINT =
  "/ always returns a float; use floor_div(a, b), or convert with `as i64`";

/** Returns the subscript that selects every element of `shape`, for example "[:, :]". */
export const formatFullSlices = (shape: Shape): string => `[${shape.map(() => ":").join(", ")}]`;

/** Returns a noun phrase for the kind or the type of `result`. */
export function describeResult(result: ExprResult): string {
  switch (result.kind) {
    case "value":
      if (result.isWeakType) return isFloat(result.dtype) ? "a float" : "an integer";
      return result.shape.length > 0
        ? `Tile<${result.dtype}, ${formatShape(result.shape)}>`
        : result.dtype;
    case "tuple":
      return result.items.length > 0 ? `${result.items.length} values` : "no value";
    case "none":
      return "None";
    default:
      return `a ${result.kind}`;
  }
}

const formatMismatch = (
  context: CheckerContext,
  actual: ExprResult,
  span: Span,
  expected: string,
): string => `expected ${expected}, but ${context.quote(span)} is ${describeResult(actual)}`;

/** Returns the error for `actual`, the result of the expression at `span`, not being `expected`. */
export function createMismatchError(
  context: CheckerContext,
  actual: ExprResult,
  span: Span,
  expected: string,
  hint?: string,
): CompileError {
  return context.createError(span, formatMismatch(context, actual, span, expected), hint);
}

/** Like createMismatchError, for a value that would be valid if it had another element type. */
export function createTypeMismatchError(
  context: CheckerContext,
  actual: CheckedValue,
  span: Span,
  expected: string,
  hint?: string,
): CompileError {
  return context.createElementTypeError(
    span,
    formatMismatch(context, actual, span, expected),
    hint,
  );
}

function suggestValueSyntax(result: ExprResult, sourceText: string): string | undefined {
  if (result.kind === "tensor")
    return `load it with a subscript: ${sourceText}${formatFullSlices(result.shape)}`;
  if (result.kind === "tuple" && result.items.length > 0)
    return "declare a name for each: const a, b = ...";
  return result.kind === "list" ? "build a tile from the values with stack([a, b])" : undefined;
}

export function expectValue(context: CheckerContext, result: ExprResult, span: Span): CheckedValue {
  if (result.kind === "value") return result;
  const hint = suggestValueSyntax(result, context.quote(span));
  throw createMismatchError(context, result, span, "a tile or a scalar", hint);
}

/** `role` names the use in the error, as in "a condition". */
export function expectBool(
  context: CheckerContext,
  value: CheckedValue,
  span: Span,
  role: string,
): CheckedValue {
  if (value.dtype !== "bool") {
    const sourceText = context.quote(span);
    throw context.createElementTypeError(
      span,
      `${role} must be a bool, but ${sourceText} is ${value.isWeakType ? "a number" : value.dtype}`,
      `compare it: ${sourceText} != 0`,
    );
  }
  context.rejectPartialReduction(value);
  return value;
}

export function expectType(context: CheckerContext, result: ExprResult, span: Span): DType {
  if (result.kind === "type") return result.dtype;
  const hint = suggestClosestMatch(context.quote(span), dtypeNames);
  throw createMismatchError(context, result, span, "an element type", hint);
}

/** Returns the exact value of the integer scalar `result`. */
export function expectInteger(context: CheckerContext, result: ExprResult, span: Span): Polynomial {
  const value = expectValue(context, result, span);
  const expected = "a scalar integer";
  if (value.shape.length > 0) {
    const sourceText = context.quote(span);
    const hint = value.loop && `use ${sourceText}.start or ${sourceText}.end`;
    throw createMismatchError(context, value, span, expected, hint);
  }
  if (!isInteger(value.dtype))
    throw createTypeMismatchError(context, value, span, expected, INTEGER_DIVISION_HINT);
  return toPolynomial(context, value, span);
}

export function expectConstantInteger(
  context: CheckerContext,
  result: ExprResult,
  span: Span,
): bigint {
  const { constant } = expectInteger(context, result, span);
  if (constant !== undefined) return constant;
  throw context.createError(
    span,
    `expected a constant, but ${context.quote(span)} is not known at compile time`,
    "use a literal or a top-level const",
  );
}

/**
 * Returns `result` as a dimension of a tile, where a tile size denotes the current tile's length.
 */
export function expectDimension(
  context: CheckerContext,
  result: ExprResult,
  span: Span,
): Polynomial {
  const dimension = expectInteger(context, result, span);
  const { atom, constant } = dimension;
  if (atom?.kind === "tileSize") {
    const loop = context.builder.insertionPoint.loops.find(
      ({ tileSize }) => tileSize?.name === atom.name,
    );
    if (loop) return loop.length;
    throw context.createError(
      span,
      `${atom.name} is a dimension only inside the loop that declares it`,
      `move this into the loop with \`by ${atom.name}\``,
    );
  }
  if (constant !== undefined && (constant < 0n || constant > MAX_DIMENSION))
    throw context.createError(
      span,
      `a dimension cannot be ${constant}`,
      "it must be from 0 to 2 ** 53 - 1",
    );
  if (isSizeLike(dimension) || getOwningLoop(dimension)) return dimension;
  throw context.createError(
    span,
    `the dimension ${dimension} must depend only on sizes and constants`,
    "make the parameter const, or loop over a range with `by`",
  );
}

/** Adds the constraint that `dimension` is a valid length, for uses that do not clamp it to 0. */
export function requireNonNegative(
  context: CheckerContext,
  dimension: Polynomial,
  span: Span,
): void {
  if (dimension.constant !== undefined || getOwningLoop(dimension)) return;
  const message = "and a dimension cannot be negative";
  context.builder.addConstraint({ value: dimension, min: 0n, message, span });
}
