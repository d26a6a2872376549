// Checks the built-in functions that create a tile: `zeros`, `ones`, `full`, `*_like` and `arange`.

import type { DType } from "../../ir/dtype.js";
import { Polynomial } from "../../ir/polynomial.js";
import type { Shape } from "../../ir/program.js";
import type { Span } from "../../support/source.js";
import type { Expr } from "../syntax/ast.js";
import { broadcastTo } from "./broadcast.js";
import type { CheckerContext } from "./context.js";
import { expectDimension } from "./expect-kind.js";
import { checkElementType, checkExpression, checkInteger, checkValue } from "./expressions.js";
import type { CheckedValue } from "./results.js";
import { checkShape, checkTile } from "./shape-arguments.js";
import { createIndexSequence, createIota } from "./subscripts.js";
import { convertImplicitly, getDefaultType } from "./type-promotion.js";

/** The argument of `full`, or the constant that `zeros` or `ones` implies. */
type FillValue = Expr | bigint;

const checkFillValue = (context: CheckerContext, value: FillValue): CheckedValue =>
  typeof value === "bigint" ? context.createWeakConstant(value) : checkValue(context, value);

/**
 * Returns a tile of `value`. Without `shape`, it is a scalar that takes its shape from its context.
 */
function createFilledTile(
  context: CheckerContext,
  value: CheckedValue,
  shape: Shape | undefined,
  dtype: DType,
  span: Span,
): CheckedValue {
  const scalar = convertImplicitly(
    context,
    value,
    { dtype, rule: "store", description: "the fill value" },
    span,
  );
  return shape ? broadcastTo(context, scalar, shape, span) : { ...scalar, hasInferredShape: true };
}

export function checkFill(
  context: CheckerContext,
  args: { shape?: Expr; value: FillValue; dtype?: Expr },
  span: Span,
): CheckedValue {
  const shape = args.shape && checkShape(context, args.shape);
  const value = checkFillValue(context, args.value);
  const fillWithType = (dtype: DType): CheckedValue =>
    createFilledTile(context, value, shape, dtype, span);
  if (args.dtype) return fillWithType(checkElementType(context, args.dtype));
  if (!value.isWeakType) return fillWithType(value.dtype);
  if (!shape) return { ...value, hasInferredShape: true };

  // As in NumPy, `zeros` and `ones` are floats by default.
  const isZerosOrOnes = typeof args.value === "bigint";
  const tile = fillWithType(isZerosOrOnes ? "f32" : getDefaultType([value]));
  return { ...tile, rebuildWithType: fillWithType, canBeInteger: isZerosOrOnes };
}

export function checkFillLike(
  context: CheckerContext,
  args: { x: Expr; value: FillValue; dtype?: Expr },
  span: Span,
): CheckedValue {
  const x = checkTile(context, args.x);
  const value = checkFillValue(context, args.value);
  const dtype = args.dtype ? checkElementType(context, args.dtype) : x.dtype;
  return createFilledTile(context, value, x.shape, dtype, span);
}

/** As in NumPy, `start` is the end of the range if there is no `stop`. */
export function checkArange(
  context: CheckerContext,
  args: { start: Expr; stop?: Expr; step?: Expr },
  span: Span,
): CheckedValue {
  if (!args.stop && !args.step)
    return createIota(
      context,
      expectDimension(context, checkExpression(context, args.start), args.start),
    );
  const start = checkInteger(context, args.start);
  const [from, to] = args.stop
    ? [start, checkInteger(context, args.stop)]
    : [Polynomial.zero, start];
  const step = args.step ? checkInteger(context, args.step) : Polynomial.one;
  return createIndexSequence(context, from, to, step, span);
}
