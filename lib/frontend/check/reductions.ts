// Checks reductions, scans and sorts.

import { type DType, getComputeType, isFloat, isNarrow } from "../../ir/dtype.js";
import { getOwningLoop, Polynomial } from "../../ir/polynomial.js";
import { type Combiner, getBuiltinName, type Reduction, type Shape } from "../../ir/program.js";
import type { Span } from "../../support/source.js";
import type { Expr } from "../syntax/ast.js";
import { broadcastInDims } from "./broadcast.js";
import type { CheckerContext } from "./context.js";
import { checkElementwise } from "./elementwise.js";
import { createMismatchError, createTypeMismatchError } from "./expect-kind.js";
import { checkValue } from "./expressions.js";
import { emitAssert, emitOperation } from "./operations.js";
import type { CheckedValue, PartialReduction } from "./results.js";
import { checkAxes, checkAxis, checkTile } from "./shape-arguments.js";
import { emitReshape } from "./shape-builtins.js";
import { convertToType, promoteToType } from "./type-promotion.js";

export type ReductionBuiltin = Reduction | "any" | "all";
export type ScanOrSort = "cumsum" | "cumprod" | "sort" | "argsort";

/** The reductions that an atomic update can complete across program instances. */
const ATOMIC_COMBINERS: Partial<Record<ReductionBuiltin, Combiner>> = {
  sum: "add",
  max: "maximum",
  min: "minimum",
};

/** Returns the type in which sums and products of `dtype` are accumulated, as in NumPy. */
function getAccumulatorType(dtype: DType): DType {
  if (isFloat(dtype)) return getComputeType(dtype);
  return dtype === "u64" ? "u64" : "i64";
}

/**
 * Checks that the operation `name` along `dimensions` does not depend on the schedule, as it would
 * along a grid axis with a tunable tile size. If an atomic update with `combiner` can complete such
 * a result, returns the marker that restricts it to that use. Otherwise throws.
 */
export function checkReducedDimensions(
  context: CheckerContext,
  name: string,
  dimensions: Shape,
  span: Span,
  combiner?: Combiner,
): PartialReduction | undefined {
  const gridLoop = dimensions
    .map(getOwningLoop)
    .find((loop) => loop?.isGrid && !loop.tileSize?.fixedSize);
  if (!gridLoop) return undefined;
  const { variable, length } = gridLoop;
  const message = `the result of ${name} along the grid's block size ${length} would depend on the schedule`;
  const hint = `slice with : instead of ${variable}, loop over ${variable} with for, fix the block size (by ${length} = 32)`;
  if (!combiner) throw context.createError(span, message, hint);
  return {
    combiner,
    span,
    message,
    hint: `${hint}, or pass the result to ${getBuiltinName(combiner)}`,
  };
}

/** Reduces `x` along `axes` in its own type, except that the mean of integers is an f64. */
export function emitReduction(
  context: CheckerContext,
  name: Reduction,
  x: CheckedValue,
  axes: readonly number[],
  span: Span,
): CheckedValue {
  const isIndexReduction = name === "argmax" || name === "argmin";
  let { dtype } = x;
  if (isIndexReduction) dtype = "i64";
  else if (name === "mean" && !isFloat(dtype)) dtype = "f64";
  if (axes.length === 0)
    return isIndexReduction
      ? context.createConstant(0n, dtype)
      : convertToType(context, x, dtype, span);
  const shape = x.shape.filter((_, axis) => !axes.includes(axis));
  return emitOperation(
    context,
    { kind: "reduce", name, inputs: [x], axes: [...axes] },
    { dtype, shape },
    span,
  );
}

/** Emits a run-time check that `dimension` is not 0. The tile of a loop is never empty. */
function emitNonEmptyCheck(
  context: CheckerContext,
  name: string,
  dimension: Polynomial,
  span: Span,
): void {
  if (getOwningLoop(dimension)) return;
  const operands = [context.createScalar(dimension), context.createConstant(0n, "i64")];
  const condition = checkElementwise(context, "gt", operands, span);
  emitAssert(context, condition, `${name} over an empty axis (${dimension} = 0)`, span);
}

/** Converts `x` to the type that the built-in `name` computes in, and reduces it along `axes`. */
function convertAndReduce(
  context: CheckerContext,
  name: ReductionBuiltin,
  x: CheckedValue,
  axes: readonly number[],
  span: Span,
): CheckedValue {
  if (name === "any" || name === "all")
    return emitReduction(
      context,
      name === "any" ? "max" : "min",
      convertToType(context, x, "bool", span),
      axes,
      span,
    );
  if (name === "mean" && !isFloat(x.dtype)) {
    // An i64 sum of 32-bit or 64-bit integers could wrap.
    const terms = convertToType(context, x, isNarrow(x.dtype) ? "i64" : "f64", span);
    const mean = emitReduction(context, name, terms, axes, span);
    return { ...convertToType(context, mean, "f32", span), widening: { build: () => mean } };
  }
  if (name === "sum" || name === "prod" || name === "mean")
    return emitReduction(
      context,
      name,
      promoteToType(context, x, getAccumulatorType(x.dtype), span),
      axes,
      span,
    );
  if (name === "argmax" || name === "argmin")
    for (const axis of axes) emitNonEmptyCheck(context, name, x.shape[axis], span);
  return emitReduction(context, name, x, axes, span);
}

function checkConstantBool(context: CheckerContext, expr: Expr): boolean {
  const value = checkValue(context, expr);
  const { constant } = value.ir;
  if (constant !== undefined && value.dtype === "bool") return Boolean(constant);
  const isTypedConstant = constant !== undefined && !value.isWeakType;
  const createError = isTypedConstant ? createTypeMismatchError : createMismatchError;
  throw createError(context, value, expr, "true or false");
}

export function checkReduction(
  context: CheckerContext,
  name: ReductionBuiltin,
  args: { x: Expr; axis?: Expr; keepdims?: Expr },
  span: Span,
): CheckedValue {
  const combiner = ATOMIC_COMBINERS[name];
  const operand = checkTile(context, args.x);
  // Reducing a partial reduction with the same combiner gives another partial reduction.
  const inheritedPartial =
    operand.partialReduction?.combiner === combiner ? operand.partialReduction : undefined;
  const x = inheritedPartial ? { ...operand, partialReduction: undefined } : operand;
  const axes = args.axis
    ? checkAxes(context, args.axis, x.shape).sort((a, b) => a - b)
    : [...x.shape.keys()];
  const reducedDimensions = axes.map((axis) => x.shape[axis]);
  const partialReduction =
    checkReducedDimensions(context, name, reducedDimensions, span, combiner) ?? inheritedPartial;

  let result = convertAndReduce(context, name, x, axes, span);
  if (args.keepdims && checkConstantBool(context, args.keepdims)) {
    let nextResultAxis = 0;
    const broadcastAxes = x.shape.map((_, axis) => (axes.includes(axis) ? -1 : nextResultAxis++));
    const shape = x.shape.map((dimension, axis) =>
      axes.includes(axis) ? Polynomial.one : dimension,
    );
    result = broadcastInDims(context, result, broadcastAxes, shape, span);
  }
  return partialReduction ? { ...result, partialReduction } : result;
}

export function checkScanOrSort(
  context: CheckerContext,
  kind: ScanOrSort,
  args: { x: Expr; axis?: Expr },
  span: Span,
): CheckedValue {
  const isScan = kind === "cumsum" || kind === "cumprod";
  let x = checkTile(context, args.x);
  // Without an axis, NumPy scans the flattened tile, and sorts along the last axis.
  const shouldFlatten = !args.axis && (isScan ? x.shape.length !== 1 : x.shape.length === 0);
  if (shouldFlatten) {
    if (x.shape.some(getOwningLoop)) {
      const message = `${kind} requires an axis here, since a tiled axis cannot be flattened`;
      throw context.createError(span, message, "add axis: -1");
    }
    x = emitReshape(context, x, [Polynomial.multiplyAll(x.shape)], span);
  }
  const axis = args.axis ? checkAxis(context, args.axis, x.shape) : x.shape.length - 1;
  checkReducedDimensions(context, kind, [x.shape[axis]], span);
  if (isScan) x = promoteToType(context, x, getAccumulatorType(x.dtype), span);
  const dtype = kind === "argsort" ? "i64" : x.dtype;
  return emitOperation(context, { kind, inputs: [x], axis }, { dtype, shape: x.shape }, span);
}
