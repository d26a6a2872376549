// NumPy's broadcasting rules on symbolic shapes. Two dimensions match only if they are provably
// equal.

import { areShapesEqual, Polynomial } from "./polynomial.js";
import type { Shape } from "./program.js";

/** Returns the leftmost pair of aligned dimensions of `a` and `b` that differ and are not 1. */
export function findBroadcastConflict(a: Shape, b: Shape): [Polynomial, Polynomial] | undefined {
  for (let axis = -Math.min(a.length, b.length); axis < 0; axis++) {
    const [x, y] = [a[a.length + axis], b[b.length + axis]];
    if (!x.equals(y) && !x.isConstant(1) && !y.isConstant(1)) return [x, y];
  }
  return undefined;
}

/** Returns the shape that `a` and `b` broadcast to, or undefined if they conflict. */
export function broadcastShapes(a: Shape, b: Shape): Shape | undefined {
  if (findBroadcastConflict(a, b)) return undefined;
  const [longer, shorter] = a.length >= b.length ? [a, b] : [b, a];
  const rankDifference = longer.length - shorter.length;
  return longer.map((dimension, axis) =>
    axis >= rankDifference && dimension.isConstant(1) ? shorter[axis - rankDifference] : dimension,
  );
}

/**
 * Returns the `axes` of the broadcast operation from `fromShape` to `toShape`, or undefined if
 * there is none. As in NumPy's assignment, leading axes of length 1 may be dropped from
 * `fromShape`.
 */
export function computeBroadcastAxes(fromShape: Shape, toShape: Shape): number[] | undefined {
  const rankDifference = fromShape.length - toShape.length;
  const droppedAxes = Array<Polynomial>(Math.max(rankDifference, 0)).fill(Polynomial.one);
  const commonShape = broadcastShapes(fromShape, toShape);
  if (!commonShape || !areShapesEqual(commonShape, [...droppedAxes, ...toShape])) return undefined;
  return toShape.map((dimension, axis) =>
    fromShape[axis + rankDifference]?.equals(dimension) ? axis + rankDifference : -1,
  );
}
