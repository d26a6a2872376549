// Recovers the subscripts of an access. The IR has only the indices, each broadcast to the shape of
// the access, so the printer tries spellings, from the most natural to the most explicit, until one
// has the same layout:
//
//   x[m, n]    x[m, ids[m], :]    x[m[:, None] + n[None, :]]    x[broadcast_to(0, [BM])]

import { type Affine, areShapesEqual, getOwningLoop } from "../polynomial.js";
import type { Access, Value } from "../program.js";
import {
  classifyIndex,
  computeIndexAxes,
  computeSubscriptLayout,
  type SubscriptShape,
} from "../subscript-layout.js";
import type { PrinterContext } from "./context.js";
import { getVaryingAxes, selectAffineAxes } from "./shapes.js";
import { areAxesEqual, mapRightToLeft } from "./values.js";

/** A subscript that is not `None`. */
interface IndexSubscript extends SubscriptShape {
  value: Value;
  /** The dimension of the source that it indexes. */
  dimension: number;
  /** For each axis of the access, the axis of `value` that it corresponds to, or -1. */
  axes: readonly number[];
}

export type Subscript = IndexSubscript | { kind: "newAxis"; shape: [] };

/** The choices that determine how the affine indices of an access are written. */
interface Spelling {
  /** The axes of the access that the index tiles broadcast to, if one of them has rank 2 or more. */
  jointAxes: readonly number[];
  /** A dimension whose subscript spans all of `jointAxes`, even if it does not vary along them. */
  jointDimension?: number;
  /** True if a constant index introduces the next tiled axis, even if a later subscript has it. */
  shouldIntroduceTiledAxes?: boolean;
}

function createAffineSubscript(
  { source, shape, indices }: Access,
  dimension: number,
  affine: Affine,
  { jointAxes, jointDimension }: Spelling,
): IndexSubscript | undefined {
  const varyingAxes = getVaryingAxes(affine);
  const [axis] = varyingAxes;
  const isRange = varyingAxes.length === 1 && getOwningLoop(shape[axis]) !== undefined;
  const isJoint =
    dimension === jointDimension ||
    varyingAxes.length > 1 ||
    (!isRange && jointAxes.includes(axis));
  const ownAxes = isJoint ? jointAxes : varyingAxes;
  if (!varyingAxes.every((varyingAxis) => ownAxes.includes(varyingAxis))) return undefined;

  const value = selectAffineAxes(indices[dimension].value, affine, ownAxes);
  // An axis that is a loop's tile accepts only `:`. Beside joint axes, only a slice has its own axis.
  const isSlice = isRange
    ? getOwningLoop(source.shape[dimension]) !== undefined
    : varyingAxes.length === 1 && (affine.strides[axis].isConstant(1) || jointAxes.length > 1);
  const kind = isSlice && !isJoint ? "slice" : classifyIndex(value);
  const axes = shape.map((_, accessAxis) => ownAxes.indexOf(accessAxis));
  return { kind, shape: value.shape, value, dimension, axes };
}

/**
 * Accounts for each axis of `access` that none of `subscripts` has. An axis of length 1 becomes
 * `None`, and any other goes to a scalar subscript in the right position, as in `x[0 * m]`.
 */
function coverRemainingAxes(
  subscripts: readonly IndexSubscript[],
  access: Access,
  spelling: Spelling,
): Subscript[] {
  const { jointAxes, shouldIntroduceTiledAxes } = spelling;
  const { shape, indices } = access;
  const isMissing = (axis: number): boolean =>
    axis < shape.length && subscripts.every(({ axes }) => axes[axis] < 0);
  const result: Subscript[] = [];
  let nextAxis = 0;
  const insertNewAxes = (): void => {
    for (; isMissing(nextAxis) && shape[nextAxis].isConstant(1); nextAxis++)
      result.push({ kind: "newAxis", shape: [] });
  };
  for (let subscript of subscripts) {
    const { dimension } = subscript;
    const { affine } = indices[dimension].value;
    insertNewAxes();
    const isTiledAxis = nextAxis < shape.length && getOwningLoop(shape[nextAxis]) !== undefined;
    const isSubscriptNeeded = isMissing(nextAxis) || (shouldIntroduceTiledAxes && isTiledAxis);
    if (affine && subscript.shape.length === 0 && isSubscriptNeeded) {
      const singleAxis = { jointAxes: [nextAxis], jointDimension: dimension };
      subscript = createAffineSubscript(access, dimension, affine, singleAxis) ?? subscript;
    }
    result.push(subscript);
    const isJoint = subscript.kind === "tile" && subscript.shape.length > 0 && jointAxes.length > 1;
    const lastAxis = isJoint
      ? Math.max(...jointAxes)
      : subscript.axes.findLastIndex((axis) => axis >= 0);
    nextAxis = Math.max(nextAxis, lastAxis + 1);
  }
  insertNewAxes();
  return result;
}

/** Returns true if the checker lays out `subscripts` as the axes of `access`. */
function hasAccessLayout(subscripts: readonly Subscript[], access: Access): boolean {
  const layout = computeSubscriptLayout(subscripts);
  if (!layout || !areShapesEqual(layout.shape, access.shape)) return false;
  return subscripts.every(
    (subscript, index) =>
      subscript.kind === "newAxis" ||
      areAxesEqual(
        subscript.axes,
        computeIndexAxes(subscript.shape, layout.axes[index], layout.shape),
      ),
  );
}

/** Yields the spellings to try for an access of `rank` axes, starting with the most natural. */
function* generateSpellings(
  rank: number,
  tileSubscripts: readonly (IndexSubscript | undefined)[],
): Generator<Spelling> {
  const candidates: number[][] = [[]];
  for (const { shape, axes } of tileSubscripts.filter((subscript) => subscript !== undefined))
    if (shape.length > 1) candidates.push(shape.map((_, axis) => axes.indexOf(axis)));
  for (let length = 1; length <= rank; length++)
    for (let start = 0; start + length <= rank; start++)
      candidates.push(Array.from({ length }, (_, offset) => start + offset));

  const validCandidates = candidates.filter((axes) => !axes.includes(-1));
  for (const shouldIntroduceTiledAxes of [false, true])
    for (const jointDimension of [undefined, ...tileSubscripts.keys()])
      for (const jointAxes of validCandidates)
        yield { jointAxes, jointDimension, shouldIntroduceTiledAxes };
}

/**
 * Returns the subscripts that are not affine, by dimension. It pops up to `maxCount` broadcasts,
 * which the checker appends last to expand such subscripts to the shape of the access.
 */
function popTileSubscripts(
  context: PrinterContext,
  access: Access,
  maxCount: number,
): (IndexSubscript | undefined)[] {
  const minPendingCount = context.pendingCount - maxCount;
  return mapRightToLeft(access.indices, ({ value: index }, dimension) => {
    if (index.affine) return undefined;
    const broadcast =
      context.pendingCount > minPendingCount && context.peekDefinition(index, "broadcast");
    if (broadcast) context.popStatement();
    const value = broadcast ? broadcast.operation.inputs[0] : index;
    const axes = broadcast ? broadcast.operation.axes : [...access.shape.keys()];
    return { kind: "tile", shape: value.shape, value, dimension, axes };
  });
}

/** Returns subscripts that produce `access`, if any do, and pops the broadcasts that they imply. */
export function popSubscripts(context: PrinterContext, access: Access): Subscript[] | undefined {
  const { pendingCount } = context;
  for (let maxCount = access.indices.length; maxCount >= 0; maxCount--) {
    const tileSubscripts = popTileSubscripts(context, access, maxCount);
    for (const spelling of generateSpellings(access.shape.length, tileSubscripts)) {
      const indexSubscripts = access.indices
        .map(({ value: { affine } }, dimension) =>
          affine
            ? createAffineSubscript(access, dimension, affine, spelling)
            : tileSubscripts[dimension],
        )
        .filter((subscript) => subscript !== undefined);
      if (indexSubscripts.length < access.indices.length) continue;
      const subscripts = coverRemainingAxes(indexSubscripts, access, spelling);
      if (hasAccessLayout(subscripts, access)) return subscripts;
    }
    context.pendingCount = pendingCount;
  }
  return undefined;
}
