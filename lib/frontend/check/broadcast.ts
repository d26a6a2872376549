// Emits broadcasts, and reports shapes that do not broadcast.

import { areShapesEqual, formatShape, Polynomial } from "../../ir/polynomial.js";
import type { Shape } from "../../ir/program.js";
import { broadcastShapes, computeBroadcastAxes, findBroadcastConflict } from "../../ir/shapes.js";
import type { Span } from "../../support/source.js";
import type { CheckerContext } from "./context.js";
import { emitOperation } from "./operations.js";
import type { CheckedValue } from "./results.js";

const MATCHING_RULE_HINT = "dimensions match only if they have the same name, or one of them is 1";

/**
 * Returns a value of `shape` whose axis `i` is axis `axes[i]` of `value`, or is broadcast if -1.
 */
export function broadcastInDims(
  context: CheckerContext,
  value: CheckedValue,
  axes: number[],
  shape: Shape,
  span: Span,
): CheckedValue {
  if (areShapesEqual(value.shape, shape) && axes.every((axis, index) => axis === index))
    return value;
  const { dtype, rebuildWithType, partialReduction } = value;
  const { affine } = value.ir;
  if (affine && dtype === "i64") {
    context.checkRank(shape.length, span);
    const strides = axes.map((axis) => (axis < 0 ? Polynomial.zero : affine.strides[axis]));
    return context.createAffine({ base: affine.base, strides }, shape);
  }
  // A broadcast commutes with the atomic update that completes a partial reduction.
  if (partialReduction) {
    const operand = { ...value, partialReduction: undefined };
    return { ...broadcastInDims(context, operand, axes, shape, span), partialReduction };
  }
  const result = emitOperation(
    context,
    { kind: "broadcast", inputs: [value], axes },
    { dtype, shape },
    span,
  );
  if (!rebuildWithType) return result;
  return {
    ...result,
    rebuildWithType: (newType) =>
      broadcastInDims(context, rebuildWithType(newType), axes, shape, span),
  };
}

/** Returns `value` with its axes in the order `axes`, which may omit axes of length 1. */
export function permuteAxes(
  context: CheckerContext,
  value: CheckedValue,
  axes: number[],
  span: Span,
): CheckedValue {
  const shape = axes.map((axis) => value.shape[axis]);
  return broadcastInDims(context, value, axes, shape, span);
}

/** Suggests a transpose or a new last axis, if that makes `name` of `shape` match `otherShape`. */
function suggestShapeFix(name: string, shape: Shape, otherShape: Shape): string | undefined {
  const isMatch = (candidate: Shape): boolean =>
    candidate.length <= otherShape.length && !findBroadcastConflict(candidate, otherShape);
  if (shape.length === 2 && isMatch(shape.toReversed())) return `did you mean transpose(${name})?`;
  if (!isMatch([...shape, Polynomial.one])) return undefined;
  return `did you mean ${name}[${":, ".repeat(shape.length)}None], or keepdims: true?`;
}

/** Returns the shape that all of `shapes` broadcast to. `operandNames` are used in the error. */
export function computeCommonShape(
  context: CheckerContext,
  shapes: readonly Shape[],
  span: Span,
  operandNames: readonly string[] = [],
): Shape {
  return shapes.reduce((commonShape, shape, index) => {
    const result = broadcastShapes(commonShape, shape);
    if (result) return result;
    const conflict = findBroadcastConflict(commonShape, shape)?.join(" and ");
    const hint =
      suggestShapeFix(operandNames[index] ?? "x", shape, commonShape) ??
      suggestShapeFix(operandNames[0] ?? "x", commonShape, shape);
    throw context.createError(
      span,
      `cannot broadcast ${formatShape(commonShape)} with ${formatShape(shape)}: ${conflict} differ`,
      hint ?? MATCHING_RULE_HINT,
    );
  }, []);
}

/**
 * Broadcasts `value` to `shape`. `description` names the use in the error, as in "store to y[i]".
 */
export function broadcastTo(
  context: CheckerContext,
  value: CheckedValue,
  shape: Shape,
  span: Span,
  description?: string,
): CheckedValue {
  const axes = computeBroadcastAxes(value.shape, shape);
  if (axes) return broadcastInDims(context, value, axes, shape, span);

  const conflict = findBroadcastConflict(value.shape, shape);
  const [reason, generalHint] = conflict
    ? [`${conflict.join(" and ")} differ`, MATCHING_RULE_HINT]
    : ["the value has more elements", "reduce the value first, or give the destination its shape"];
  const shapes = `${formatShape(value.shape)} to ${formatShape(shape)}`;
  throw context.createError(
    span,
    `cannot broadcast ${shapes}${description ? ` in ${description}` : ""}: ${reason}`,
    suggestShapeFix(context.quote(span), value.shape, shape) ?? generalHint,
  );
}
