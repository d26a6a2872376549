// The distances in memory between the elements of an access. The cost models of both back ends
// derive the contiguous axis of a tile from them.
//
// The functions take `tensorStrides`, the strides of the accessed tensor in elements. They count
// only which dimensions of the tensor an index moves along, and ignore its coefficients: `x[2 * i]`
// touches the same cache lines as `x[i]`. An index that is not affine counts as constant.

import type { Affine } from "../ir/polynomial.js";
import type { Access, Loop } from "../ir/program.js";

function sumStrides(
  { indices }: Access,
  tensorStrides: readonly number[],
  isVarying: (index: Affine) => boolean,
): number {
  return indices.reduce(
    (sum, { value: { affine } }, dimension) =>
      affine && isVarying(affine) ? sum + Math.abs(tensorStrides[dimension]) : sum,
    0,
  );
}

/**
 * Returns, for each axis of the accessed tile, the distance in elements between neighbors along it.
 * It is 1 for a contiguous axis, and 0 for an axis along which the address is constant.
 */
export const computeAxisStrides = (access: Access, tensorStrides: readonly number[]): number[] =>
  access.shape.map((_, axis) =>
    sumStrides(access, tensorStrides, ({ strides }) => !strides[axis].isConstant(0)),
  );

/** Returns the distance in elements by which `access` moves when the index of `loop` grows by 1. */
export const computeLoopStride = (
  access: Access,
  tensorStrides: readonly number[],
  loop: Loop,
): number => sumStrides(access, tensorStrides, ({ base }) => base.dependsOn(loop.start));
