// Checks the arguments that built-in functions have in common: tiles, shapes and axes.

import { formatShape } from "../../ir/polynomial.js";
import type { Shape } from "../../ir/program.js";
import type { Span } from "../../support/source.js";
import type { Expr } from "../syntax/ast.js";
import type { CheckerContext } from "./context.js";
import { expectConstantInteger, expectDimension } from "./expect-kind.js";
import { checkExpression, checkValue } from "./expressions.js";
import type { CheckedValue, ExprResult } from "./results.js";
import { applyDefaultType } from "./type-promotion.js";

/** Checks `expr` as a strongly typed tile or scalar. */
export const checkTile = (context: CheckerContext, expr: Expr): CheckedValue =>
  applyDefaultType(context, checkValue(context, expr), expr);

/**
 * Returns the items of the list `expr` with their source locations. A non-list is a single item.
 */
export function checkList(context: CheckerContext, expr: Expr): [ExprResult, Span][] {
  const result = checkExpression(context, expr);
  if (result.kind !== "list") return [[result, expr]];
  return result.items.map((item, index) => [item, expr.kind === "list" ? expr.items[index] : expr]);
}

export const checkShape = (context: CheckerContext, expr: Expr): Shape =>
  checkList(context, expr).map(([item, span]) => expectDimension(context, item, span));

/** Returns `axis` of a tile of `shape` in `0..rank`. A negative axis counts from the end. */
export function normalizeAxis(
  context: CheckerContext,
  axis: bigint,
  span: Span,
  shape: Shape,
  rank = shape.length,
): number {
  if (axis >= -rank && axis < rank) return Number(axis) + (axis < 0 ? rank : 0);
  throw context.createError(
    span,
    `axis ${axis} is out of range for shape ${formatShape(shape)}`,
    rank > 0 ? `the valid axes are ${-rank} to ${rank - 1}` : "a scalar has no axes",
  );
}

/** Checks `expr` as one axis. `shape` and `rank` are as for normalizeAxis. */
export function checkAxis(
  context: CheckerContext,
  expr: Expr,
  shape: Shape,
  rank?: number,
): number {
  const axis = expectConstantInteger(context, checkExpression(context, expr), expr);
  return normalizeAxis(context, axis, expr, shape, rank);
}

/** Checks `expr` as one axis or a list of distinct axes of `shape`. */
export function checkAxes(context: CheckerContext, expr: Expr, shape: Shape): number[] {
  const axes = checkList(context, expr).map(([item, span]) =>
    normalizeAxis(context, expectConstantInteger(context, item, span), span, shape),
  );
  if (new Set(axes).size < axes.length)
    throw context.createError(
      expr,
      `${context.quote(expr)} repeats an axis`,
      "list each axis once",
    );
  return axes;
}
