// Checks the built-in functions that change the shape of a tile or concatenate tiles.

import { areShapesEqual, formatShape, getOwningLoop, Polynomial } from "../../ir/polynomial.js";
import type { Shape } from "../../ir/program.js";
import { type CompileError, formatCount } from "../../support/errors.js";
import type { Span } from "../../support/source.js";
import type { Expr } from "../syntax/ast.js";
import type { CallExpr } from "./arguments.js";
import { broadcastInDims, broadcastTo, permuteAxes } from "./broadcast.js";
import type { CheckerContext } from "./context.js";
import {
  createMismatchError,
  expectDimension,
  expectValue,
  requireNonNegative,
} from "./expect-kind.js";
import { checkExpression } from "./expressions.js";
import { emitOperation } from "./operations.js";
import type { CheckedValue } from "./results.js";
import {
  checkAxes,
  checkAxis,
  checkList,
  checkShape,
  checkTile,
  normalizeAxis,
} from "./shape-arguments.js";
import { promoteOrDefault, promoteToType } from "./type-promotion.js";

export function checkTranspose(
  context: CheckerContext,
  args: { x: Expr; axes?: Expr },
  span: Span,
): CheckedValue {
  const x = checkTile(context, args.x);
  const axes = args.axes ? checkAxes(context, args.axes, x.shape) : [...x.shape.keys()].reverse();
  if (axes.length !== x.shape.length) {
    throw context.createError(
      args.axes ?? span,
      `${formatShape(x.shape)} has ${formatCount(x.shape.length, "axis", "axes")}, but the permutation has ${axes.length}`,
      "list every axis, in its new order",
    );
  }
  return permuteAxes(context, x, axes, span);
}

export const checkBroadcastTo = (
  context: CheckerContext,
  args: { x: Expr; shape: Expr },
): CheckedValue =>
  broadcastTo(context, checkTile(context, args.x), checkShape(context, args.shape), args.x);

/**
 * Returns the tiled dimensions of `shape`, interleaved with the products of the dimensions before,
 * between and after them. A reshape must preserve this sequence.
 */
function groupDimensions(shape: Shape): Shape {
  const groups: Polynomial[] = [];
  let product = Polynomial.one;
  for (const dimension of shape) {
    if (getOwningLoop(dimension)) {
      groups.push(product, dimension);
      product = Polynomial.one;
    } else {
      product = product.times(dimension);
    }
  }
  return [...groups, product];
}

function createReshapeError(
  context: CheckerContext,
  from: Shape,
  to: Shape,
  span: Span,
): CompileError {
  const [fromCount, toCount] = [Polynomial.multiplyAll(from), Polynomial.multiplyAll(to)];
  const [reason, hint] = fromCount.equals(toCount)
    ? ["a tiled axis cannot be split, merged or moved", "slice the axis instead, with :"]
    : [
        `the element counts ${fromCount} and ${toCount} differ`,
        "choose dimensions with the same product",
      ];
  return context.createError(
    span,
    `cannot reshape ${formatShape(from)} to ${formatShape(to)}: ${reason}`,
    hint,
  );
}

export function emitReshape(
  context: CheckerContext,
  x: CheckedValue,
  shape: Shape,
  span: Span,
): CheckedValue {
  if (!areShapesEqual(groupDimensions(x.shape), groupDimensions(shape)))
    throw createReshapeError(context, x.shape, shape, span);

  // A reshape that only inserts and removes axes of length 1 is a broadcast.
  const isNonUnit = (dimension: Polynomial): boolean => !dimension.isConstant(1);
  if (areShapesEqual(x.shape.filter(isNonUnit), shape.filter(isNonUnit))) {
    const nonUnitAxes = [...x.shape.keys()].filter((axis) => isNonUnit(x.shape[axis]));
    let nextIndex = 0;
    const axes = shape.map((dimension) => (isNonUnit(dimension) ? nonUnitAxes[nextIndex++] : -1));
    return broadcastInDims(context, x, axes, shape, span);
  }
  for (const dimension of [...x.shape, ...shape]) requireNonNegative(context, dimension, span);
  return emitOperation(context, { kind: "reshape", inputs: [x] }, { dtype: x.dtype, shape }, span);
}

/**
 * Returns the dimension that completes `knownDimensions` to the element count of `shape`, if any.
 */
function inferDimension(shape: Shape, knownDimensions: Shape): Polynomial | undefined {
  const quotient = Polynomial.multiplyAll(shape).dividedBy(Polynomial.multiplyAll(knownDimensions));
  if (!quotient || getOwningLoop(quotient)) return quotient;
  const hasTiledFactor = quotient.freeVariables.some(({ kind }) => kind === "length");
  return hasTiledFactor ? undefined : quotient;
}

export function checkReshape(
  context: CheckerContext,
  args: { x: Expr; shape: Expr },
  span: Span,
): CheckedValue {
  const x = checkTile(context, args.x);
  const dimensions = checkList(context, args.shape).map(([item, itemSpan]) =>
    item.kind === "value" && item.ir.constant === -1n
      ? undefined
      : expectDimension(context, item, itemSpan),
  );
  const knownDimensions = dimensions.filter((dimension) => dimension !== undefined);
  const unknownCount = dimensions.length - knownDimensions.length;
  if (unknownCount === 0) return emitReshape(context, x, knownDimensions, span);

  const inferred = unknownCount === 1 ? inferDimension(x.shape, knownDimensions) : undefined;
  if (!inferred) {
    throw context.createError(
      args.shape,
      `cannot infer the -1 in ${context.quote(args.shape)} from ${formatShape(x.shape)}`,
      "write that dimension explicitly; a tiled axis cannot be split or merged",
    );
  }
  return emitReshape(
    context,
    x,
    dimensions.map((dimension) => dimension ?? inferred),
    span,
  );
}

interface ConcatenateArguments {
  tiles: Expr;
  axis?: Expr;
}

/**
 * Checks the arguments of `concatenate`, or of `stack` if `hasNewAxis` is true. Returns the tiles
 * promoted to their common type, and the axis in the result.
 */
function checkTileList(
  context: CheckerContext,
  args: ConcatenateArguments,
  call: CallExpr,
  hasNewAxis: boolean,
): { tiles: CheckedValue[]; axis: number } {
  const callee = call.callee.text;
  const list = checkExpression(context, args.tiles);
  if (list.kind !== "list" || list.items.length === 0)
    throw createMismatchError(
      context,
      list,
      args.tiles,
      "a list of tiles",
      `write ${callee}([a, b], axis: 0)`,
    );
  const values = list.items.map((item) => expectValue(context, item, args.tiles));
  const dtype = promoteOrDefault(context, values, call);
  const [{ shape: firstShape }] = values;
  const resultRank = firstShape.length + Number(hasNewAxis);
  const axis = args.axis
    ? checkAxis(context, args.axis, firstShape, resultRank)
    : normalizeAxis(context, 0n, call, firstShape, resultRank);

  const getSharedDimensions = (shape: Shape): Shape =>
    hasNewAxis ? shape : shape.toSpliced(axis, 1);
  for (const { shape } of values) {
    if (
      shape.length === firstShape.length &&
      areShapesEqual(getSharedDimensions(shape), getSharedDimensions(firstShape))
    )
      continue;
    throw context.createError(
      call,
      `cannot ${callee} ${formatShape(firstShape)} and ${formatShape(shape)}`,
      hasNewAxis ? "the shapes must be equal" : `the shapes may differ only along axis ${axis}`,
    );
  }
  return { tiles: values.map((value) => promoteToType(context, value, dtype, call)), axis };
}

function emitConcatenate(
  context: CheckerContext,
  inputs: CheckedValue[],
  axis: number,
  span: Span,
): CheckedValue {
  const [{ dtype, shape }] = inputs;
  const length = inputs.reduce((sum, input) => sum.plus(input.shape[axis]), Polynomial.zero);
  return emitOperation(
    context,
    { kind: "concatenate", inputs, axis },
    { dtype, shape: shape.with(axis, length) },
    span,
  );
}

export function checkConcatenate(
  context: CheckerContext,
  args: ConcatenateArguments,
  call: CallExpr,
): CheckedValue {
  const { tiles, axis } = checkTileList(context, args, call, false);
  for (const { shape } of tiles) {
    if (getOwningLoop(shape[axis])) {
      const message = `cannot concatenate along an axis that is tiled by ${shape[axis]}`;
      throw context.createError(call, message, "use stack, or slice the axis with :");
    }
    requireNonNegative(context, shape[axis], call);
  }
  return emitConcatenate(context, tiles, axis, call);
}

export function checkStack(
  context: CheckerContext,
  args: ConcatenateArguments,
  call: CallExpr,
): CheckedValue {
  const { tiles, axis } = checkTileList(context, args, call, true);
  const [{ shape }] = tiles;
  const axes = [...shape.keys()].toSpliced(axis, 0, -1);
  const expandedShape = shape.toSpliced(axis, 0, Polynomial.one);
  const inputs = tiles.map((tile) => broadcastInDims(context, tile, axes, expandedShape, call));
  return emitConcatenate(context, inputs, axis, call);
}
