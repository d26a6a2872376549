// Computes the shape of a subscripted expression from the shapes of its subscripts.
//
// Each subscript contributes its axes in order, with two exceptions. A tile's length that is
// already an axis is not added again, unless both come from slices. If an index tile has rank 2 or
// more, all index tiles broadcast together, and their common axes appear at the position of the
// first.

import { getOwningLoop, Polynomial } from "./polynomial.js";
import type { Shape, Value } from "./program.js";
import { broadcastShapes } from "./shapes.js";

export interface SubscriptShape {
  /** A scalar index is a "tile" with an empty shape. The shape of a "newAxis" is ignored. */
  kind: "newAxis" | "slice" | "range" | "tile";
  shape: Shape;
}

export interface SubscriptLayout {
  shape: Shape;
  /** `axes[i][j]` is the axis of `shape` that axis `j` of subscript `i` maps to. */
  axes: number[][];
}

/** Returns "range" for an affine index along one tile of a loop, and "tile" for any other index. */
export const classifyIndex = ({ shape, affine }: Value): "range" | "tile" =>
  shape.length === 1 && affine && getOwningLoop(shape[0]) ? "range" : "tile";

const isIndexTile = ({ kind, shape }: SubscriptShape): boolean =>
  kind === "tile" && shape.length > 0;

/**
 * Returns the shapes of the index tiles among `subscripts` if they broadcast together, or else [].
 */
export function getJointIndexShapes(subscripts: readonly SubscriptShape[]): Shape[] {
  const shapes = subscripts.filter(isIndexTile).map(({ shape }) => shape);
  return shapes.some((shape) => shape.length > 1) ? shapes : [];
}

/** Returns the layout of `subscripts`, or undefined if their index tiles do not broadcast. */
export function computeSubscriptLayout(
  subscripts: readonly SubscriptShape[],
): SubscriptLayout | undefined {
  const jointShape = getJointIndexShapes(subscripts).reduce<Shape | undefined>(
    (common, shape) => common && broadcastShapes(common, shape),
    [],
  );
  if (!jointShape) return undefined;

  const shape: Polynomial[] = [];
  const slicedAxes = new Set<number>();
  const assignAxes = (dimensions: Shape, isSlice = false): number[] => {
    const assignedAxes: number[] = [];
    for (const dimension of dimensions) {
      const canReuse = (candidate: Polynomial, axis: number): boolean =>
        candidate.equals(dimension) &&
        !assignedAxes.includes(axis) &&
        !(isSlice && slicedAxes.has(axis));
      const reusedAxis = getOwningLoop(dimension) ? shape.findIndex(canReuse) : -1;
      const axis = reusedAxis >= 0 ? reusedAxis : shape.push(dimension) - 1;
      assignedAxes.push(axis);
      if (isSlice) slicedAxes.add(axis);
    }
    return assignedAxes;
  };

  let jointAxes: number[] | undefined;
  const axes = subscripts.map((subscript) => {
    if (subscript.kind === "newAxis") return assignAxes([Polynomial.one]);
    if (jointShape.length === 0 || !isIndexTile(subscript))
      return assignAxes(subscript.shape, subscript.kind === "slice");
    jointAxes ??= assignAxes(jointShape);
    return jointAxes.slice(-subscript.shape.length);
  });
  return { shape, axes };
}

/**
 * Returns the `axes` of the broadcast of an index of `indexShape` to the `shape` of its layout.
 * `layoutAxes` is the entry of the layout's `axes` for that index.
 */
export const computeIndexAxes = (
  indexShape: Shape,
  layoutAxes: readonly number[],
  shape: Shape,
): number[] =>
  shape.map((dimension, axis) => {
    const indexAxis = layoutAxes.indexOf(axis);
    return indexShape[indexAxis]?.equals(dimension) ? indexAxis : -1;
  });
