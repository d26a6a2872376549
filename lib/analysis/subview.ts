// Recognizes the accesses that are strided views of their source. They become `tile.load` and
// `tile.store`, and every other access becomes a gather or a scatter.

import type { Polynomial } from "../ir/polynomial.js";
import type { Access } from "../ir/program.js";

/**
 * Axis `axes[i]` of the tile advances by `strides[i]` along dimension `dimensions[i]` of the source.
 * The other axes of the tile have extent 1.
 */
export interface Subview {
  /** The index of the first element, for each dimension of the source. */
  offsets: Polynomial[];
  dimensions: number[];
  axes: number[];
  strides: Polynomial[];
}

/**
 * Returns `access` as a subview if it is a plain load or store with affine indices, and its axes map
 * one-to-one and in order to dimensions of the source.
 */
export function matchSubview({
  indices,
  shape,
  mask,
  paddingMode,
  kind,
}: Access): Subview | undefined {
  if (mask || paddingMode || (kind !== "load" && kind !== "store")) return undefined;
  const subview: Subview = { offsets: [], dimensions: [], axes: [], strides: [] };
  for (const [dimension, { value }] of indices.entries()) {
    if (!value.affine) return undefined;
    subview.offsets.push(value.affine.base);
    for (const [axis, stride] of value.affine.strides.entries()) {
      if (stride.isConstant(0)) continue;
      const isInOrder = axis > (subview.axes.at(-1) ?? -1);
      if (!isInOrder || subview.dimensions.at(-1) === dimension) return undefined;
      subview.dimensions.push(dimension);
      subview.axes.push(axis);
      subview.strides.push(stride);
    }
  }
  const isCovered = (extent: Polynomial, axis: number): boolean =>
    extent.isConstant(1) || subview.axes.includes(axis);
  return shape.every(isCovered) ? subview : undefined;
}
