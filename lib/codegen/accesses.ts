// Emits loads and stores: `tile.load` and `tile.store` for a subview, and otherwise `tile.gather` and
// `tile.scatter`.

import { isCheckedAtCall, isFullSlice } from "../analysis/bounds.js";
import { matchSubview, type Subview } from "../analysis/subview.js";
import { isUnsigned } from "../ir/dtype.js";
import type { Affine, Polynomial } from "../ir/polynomial.js";
import type { Access } from "../ir/program.js";
import type { ValueId } from "./builder.js";
import type { EmitContext } from "./context.js";
import {
  createGatherOp,
  createLoadOp,
  createScatterOp,
  createStoreOp,
} from "./dialect-ops.generated.js";
import { getStorageType } from "./mlir-syntax.js";
import { emitFitsInI64 } from "./overflow.js";
import type { Tile } from "./tile-builder.js";

/** The fields that `tile.load` and `tile.store` have in common. */
interface SliceFields {
  offsets: ValueId[];
  dims: number[];
  strides: ValueId[];
  extents: ValueId[];
}

/** Emits a load, a gather or a read of a tile. `pad` replaces masked and out-of-bounds elements. */
export function emitLoad(context: EmitContext, access: Access, pad?: Tile): Tile {
  const { tiles } = context;
  const { shape, paddingMode, mask } = access;
  const source = emitSource(context, access);
  const dtype = getStorageType(access.source.dtype);
  const subview = matchSubview(access);
  let result: Tile;
  if (subview) {
    const { axes } = subview;
    const sliceType = { dtype, shape: axes.map((axis) => shape[axis]) };
    const slice = emitSlice(context, access, subview);
    result = tiles.emitOp(createLoadOp, sliceType, { source, ...slice });
    if (axes.length < shape.length) {
      const sliceAxes = shape.map((_, axis) => axes.indexOf(axis));
      result = tiles.emitBroadcast(result, sliceAxes, shape);
    }
  } else {
    const hoistPadding = paddingMode && context.specialization.loweringOptions?.hoistPadding;
    result = tiles.emitOp(
      createGatherOp,
      { dtype, shape },
      {
        source,
        indices: emitIndexTiles(context, access),
        mask: mask && context.emitValue(mask).id,
        pad: pad && tiles.emitConversion(pad, dtype).id,
        paddingMode,
        // The other padding modes still fail on an empty dimension.
        checkId: paddingMode === "constant" ? undefined : getBoundsCheckId(context, access),
        hoistPadding,
      },
    );
  }
  return tiles.emitConversion(result, access.source.dtype);
}

/** Emits a store, a scatter or an atomic update of `value`. */
export function emitStore(context: EmitContext, access: Access, value: Tile): void {
  const { builder, tiles } = context;
  const { shape, kind, mask } = access;
  const tensor = emitSource(context, access);
  let stored = tiles.emitConversion(value, getStorageType(value.dtype));
  const subview = matchSubview(access);
  if (subview) {
    const { axes } = subview;
    const slice = emitSlice(context, access, subview);
    if (axes.length < shape.length) {
      const sliceShape = axes.map((axis) => shape[axis]);
      stored = tiles.emitBroadcast(stored, axes, sliceShape);
    }
    createStoreOp(builder, { value: stored.id, tensor, ...slice });
  } else {
    createScatterOp(builder, {
      value: stored.id,
      tensor,
      indices: emitIndexTiles(context, access),
      mask: mask && context.emitValue(mask).id,
      combiner: kind === "store" || kind === "load" ? undefined : kind,
      isUnsigned: isUnsigned(stored.dtype),
      checkId: getBoundsCheckId(context, access),
    });
  }
}

/** Returns the memref or the tile that `access` indexes, in its storage type. */
function emitSource(context: EmitContext, { source }: Access): ValueId {
  if (source.kind === "tensor") return context.getMemRef(source.name);
  return context.tiles.emitConversion(context.emitValue(source), getStorageType(source.dtype)).id;
}

/** Returns the check ID of the first dimension, or undefined if the code does not check bounds. */
function getBoundsCheckId(context: EmitContext, access: Access): number | undefined {
  const isChecked = !isCheckedAtCall(access) || context.specialization.shouldCheckIndices;
  return isChecked ? context.getCheckId(access) : undefined;
}

/** Emits the index operands of a gather or a scatter. At least one has the shape of `access`. */
function emitIndexTiles(context: EmitContext, { indices, shape }: Access): ValueId[] {
  const { tiles } = context;
  const operands = indices.map(({ value }) =>
    value.affine ? tiles.emitAffine(value.affine, shape) : context.emitValue(value),
  );
  const hasTile = operands.some((operand) => operand.shape.length > 0);
  return operands.map((operand) => (hasTile ? operand : tiles.emitSplat(operand, shape)).id);
}

/** Emits the bounds checks of `subview`, and then the operands that describe it. */
function emitSlice(context: EmitContext, access: Access, subview: Subview): SliceFields {
  const { indices } = context;
  const checkId = getBoundsCheckId(context, access);
  for (const [dim, { value }] of access.indices.entries()) {
    if (checkId !== undefined && !isFullSlice(access, dim) && value.affine)
      emitSliceBoundsCheck(context, access, dim, value.affine, checkId + dim);
  }
  const offsets = getPackedOffsets(context, access, subview);
  return {
    offsets: offsets.map((offset) => indices.emitPolynomial(offset)),
    dims: subview.dimensions,
    strides: subview.strides.map((stride) => indices.emitPolynomial(stride)),
    extents: subview.axes.map((axis) => indices.getExtent(access.shape[axis])),
  };
}

/**
 * Returns the offsets of `subview`, adjusted if its source is a prepacked matrix. There, the
 * micro-panel that starts at column `n` starts at element `n * K`.
 */
function getPackedOffsets(
  { specialization: { packedDimensions } }: EmitContext,
  { source }: Access,
  { offsets }: Subview,
): Polynomial[] {
  if (source.kind !== "tensor" || !Object.hasOwn(packedDimensions, source.name)) return offsets;
  const dim = packedDimensions[source.name];
  return offsets.with(dim, offsets[dim].times(source.shape[1 - dim]));
}

/** An affine index is in bounds if its first and last values are. An empty slice always passes. */
function emitSliceBoundsCheck(
  { tiles }: EmitContext,
  { shape, source }: Access,
  dim: number,
  { base, strides }: Affine,
  checkId: number,
): void {
  const size = tiles.emitConversion(tiles.emitPolynomial(source.shape[dim]), "u64");

  /** Checks `index` unless one of `counts` is not positive. If given, `isExact` must be true too. */
  const emitCheck = (index: Polynomial, counts: readonly Polynomial[], isExact?: Tile): void => {
    const value = tiles.emitPolynomial(index);
    const skipConditions = counts
      .map((count) => tiles.emitCall("le", tiles.emitPolynomial(count), 0n))
      .filter(({ constant }) => constant !== 0n);
    let isInBounds = tiles.emitCall("lt", tiles.emitConversion(value, "u64"), size);
    if (isExact && !isExact.constant) isInBounds = tiles.emitCall("and", isInBounds, isExact);
    const condition = skipConditions.reduce(
      (disjunction, isEmpty) => tiles.emitCall("or", disjunction, isEmpty),
      isInBounds,
    );
    tiles.emitAssert(condition, checkId, value);
  };

  // The tile of a running loop iteration is never empty.
  const extents = shape.filter((dimension) => dimension.atom?.kind !== "length");
  emitCheck(base, extents);
  const axis = strides.findIndex((stride) => !stride.isConstant(0));
  if (axis < 0) return;
  const stepCount = shape[axis].minus(1);
  const distance = strides[axis].times(stepCount);
  if (strides[axis].isConstant(1)) return emitCheck(base.plus(distance), extents);
  // The last index may have wrapped, so the error reports the second one if that is out of bounds.
  emitCheck(base.plus(strides[axis]), [...extents, stepCount]);
  emitCheck(base.plus(distance), extents, emitFitsInI64(tiles, [distance]));
}
