// Checks the subscripts of a tensor or a tile, and computes the shape that they select.

import { isInteger } from "../../ir/dtype.js";
import { formatShape, getOwningLoop, isSizeLike, Polynomial } from "../../ir/polynomial.js";
import type { Shape, Tensor } from "../../ir/program.js";
import {
  classifyIndex,
  computeIndexAxes,
  computeSubscriptLayout,
  getJointIndexShapes,
  type SubscriptShape,
} from "../../ir/subscript-layout.js";
import { assertInvariant, formatCount } from "../../support/errors.js";
import type { Span } from "../../support/source.js";
import type * as ast from "../syntax/ast.js";
import { computeCommonShape } from "./broadcast.js";
import type { CheckerContext } from "./context.js";
import { checkElementwise } from "./elementwise.js";
import { createTypeMismatchError, expectInteger, INTEGER_DIVISION_HINT } from "./expect-kind.js";
import { checkInteger, checkValue } from "./expressions.js";
import type { CheckedValue } from "./results.js";
import { applyDefaultType, convertToType } from "./type-promotion.js";

/** The index into one dimension of a pending access's source. */
interface PendingIndex {
  /** An i64 value that is not yet broadcast to the access's shape. */
  value: CheckedValue;
  /** The `axes` of that broadcast. */
  axes: number[];
  /** True if the subscript is written `:`. */
  isFullSlice: boolean;
  span: Span;
}

/** A checked subscript expression, which has not been loaded or stored yet. */
export interface PendingAccess {
  source: Tensor | CheckedValue;
  /** The source text that names `source`. */
  name: string;
  shape: Shape;
  indices: PendingIndex[];
  span: Span;
}

interface CheckedSubscript extends SubscriptShape {
  syntax: ast.Subscript;
  /** Absent for `None`. */
  value?: CheckedValue;
}

/** Returns the 1-D tile of the indices `from`, `from + step`, ... that precede `to`. */
export function createIndexSequence(
  context: CheckerContext,
  from: Polynomial,
  to: Polynomial,
  step: Polynomial,
  span: Span,
): CheckedValue {
  if (step.isConstant(0) || !isSizeLike(step))
    throw context.createError(
      span,
      `the step cannot be ${step}`,
      "it must be a size or a nonzero constant",
    );
  if (step.constant === undefined) {
    const message = "and a step that is not a constant must be positive";
    context.builder.addConstraint({ value: step, min: 1n, message, span });
  }
  const distance = to.minus(from);
  if (!isSizeLike(distance)) {
    throw context.createError(
      span,
      `the length of ${context.quote(span)} is ${distance}, but it must depend only on sizes and constants`,
      "loop over a range with `by` instead",
    );
  }
  let length = distance.dividedBy(step);
  if (!length) {
    const operands = [context.createWeakScalar(distance), context.createWeakScalar(step)];
    length = expectInteger(context, checkElementwise(context, "ceil_div", operands, span), span);
  }
  const isEmpty = length.constant !== undefined && length.constant < 0n;
  return context.createAffine({ base: from, strides: [step] }, [
    isEmpty ? Polynomial.zero : length,
  ]);
}

/** Returns the 1-D tile of the indices from 0 to `length - 1`. */
export const createIota = (context: CheckerContext, length: Polynomial): CheckedValue =>
  context.createAffine({ base: Polynomial.zero, strides: [Polynomial.one] }, [length]);

const isFullSliceSyntax = (subscript: ast.Subscript): boolean =>
  subscript.kind === "slice" && !subscript.from && !subscript.to && !subscript.step;

const isNegativeConstant = (polynomial?: Polynomial): boolean => (polynomial?.constant ?? 0n) < 0n;

/** Returns the indices that `slice` selects from a dimension of length `dimension`. */
function checkSlice(
  context: CheckerContext,
  slice: ast.Slice,
  dimension: Polynomial,
): CheckedValue {
  if (isFullSliceSyntax(slice)) return createIota(context, dimension);
  const [from, to, step = Polynomial.one] = [slice.from, slice.to, slice.step].map(
    (expr) => expr && checkInteger(context, expr),
  );
  if (isNegativeConstant(step))
    return createIndexSequence(
      context,
      from ?? dimension.minus(1),
      to ?? Polynomial.from(-1),
      step,
      slice,
    );
  if (slice.to && to && isNegativeConstant(to) && !isNegativeConstant(from)) {
    const message = "a negative slice bound does not count from the end";
    throw context.createError(slice.to, message, `write ${dimension.plus(to)}`);
  }
  return createIndexSequence(context, from ?? Polynomial.zero, to ?? dimension, step, slice);
}

function checkIndex(context: CheckerContext, expr: ast.Expr): CheckedValue {
  const index = checkValue(context, expr);
  context.rejectPartialReduction(index);
  if (!isInteger(index.dtype)) {
    const hint =
      index.dtype === "bool" ? "select with where(), or pass it as mask:" : INTEGER_DIVISION_HINT;
    throw createTypeMismatchError(context, index, expr, "an integer index", hint);
  }
  return convertToType(context, applyDefaultType(context, index, expr), "i64", expr);
}

/** Checks each subscript of `expr` against the dimension of `sourceShape` that it indexes. */
function checkSubscriptList(
  context: CheckerContext,
  sourceShape: Shape,
  expr: ast.ExprOfKind<"subscript">,
): CheckedSubscript[] {
  const name = context.quote(expr.object);
  const isNewAxis = (subscript: ast.Subscript): boolean =>
    subscript.kind === "name" && subscript.text === "None" && !context.scope.lookUp("None");
  const rank = sourceShape.length;
  const indexCount = expr.subscripts.filter((subscript) => !isNewAxis(subscript)).length;
  if (indexCount !== rank) {
    throw context.createError(
      expr,
      `${name} has shape ${formatShape(sourceShape)}, so it takes ${formatCount(rank, "subscript")}, not ${indexCount}`,
      indexCount < rank ? "use : for a whole dimension" : "use None for a new axis",
    );
  }

  let nextAxis = 0;
  return expr.subscripts.map((syntax) => {
    if (isNewAxis(syntax)) return { kind: "newAxis", shape: [], syntax };
    const axis = nextAxis++;
    const dimension = sourceShape[axis];
    if (getOwningLoop(dimension) && !isFullSliceSyntax(syntax)) {
      throw context.createError(
        syntax,
        `axis ${axis} of ${name} is tiled by ${dimension}, so its subscript must be :`,
        "the tile contains only the current range; subscript the tensor instead",
      );
    }
    const value =
      syntax.kind === "slice"
        ? checkSlice(context, syntax, dimension)
        : checkIndex(context, syntax);
    const kind = syntax.kind === "slice" ? "slice" : classifyIndex(value.ir);
    return { kind, shape: value.shape, syntax, value };
  });
}

export function checkSubscripts(
  context: CheckerContext,
  source: Tensor | CheckedValue,
  expr: ast.ExprOfKind<"subscript">,
): PendingAccess {
  context.countOperation(expr);
  const subscripts = checkSubscriptList(context, source.shape, expr);
  // This throws if the index tiles do not broadcast, which is the only case without a layout.
  computeCommonShape(context, getJointIndexShapes(subscripts), expr);
  const layout = computeSubscriptLayout(subscripts);
  assertInvariant(layout !== undefined, "index tiles that broadcast have a layout");
  const { shape } = layout;
  context.checkRank(shape.length, expr);

  const indices = subscripts.flatMap(({ value, syntax }, subscriptIndex) => {
    if (!value) return [];
    const axes = computeIndexAxes(value.shape, layout.axes[subscriptIndex], shape);
    return [{ value, axes, isFullSlice: isFullSliceSyntax(syntax), span: syntax }];
  });
  return { source, name: context.quote(expr.object), shape, indices, span: expr };
}
