// Prepacks a bound matrix that is the right operand of a matmul, so that no call has to pack it.
//
// The matrix is split along N into micro-panels of `width` columns, each stored row-major:
//
//   packed[n / width][k][n % width] = matrix[k][n]
//
// The tile size of the N loop is then fixed to `width`, so that each tile is exactly one panel.

import { getKernelAnalysis } from "../../analysis/kernel-analysis.js";
import { createTypedArray, type DType, getElementSize, type TypedArray } from "../../ir/dtype.js";
import { getOwningLoop } from "../../ir/polynomial.js";
import type { Access, Loop, Program, Tensor } from "../../ir/program.js";
import { allocateAligned } from "../../memory/allocation.js";
import { createRowMajorLayout, type Layout } from "../../memory/layout.js";
import type { CpuDescription } from "../../native/types.js";
import { getMicroPanelWidth } from "../../schedule/cpu/tiling.js";
import type { Directives } from "../../schedule/directives.js";

export interface PanelLayout {
  /** The dimension of the matrix that is N: 1 for [K, N], and 0 for [N, K]. */
  dim: number;
  /** The number of columns in a panel. */
  width: number;
  /** The tile size parameter that must equal `width`. */
  tileSizeName: string;
}

/** A strided view, in the form that a kernel accepts as an argument. */
interface StridedView {
  data: TypedArray;
  shape: number[];
  stride: number[];
  offset: number;
  dtype: DType;
}

/** The kernel that moves the elements. The caller compiles it, and passes it as a `CopyKernel`. */
export const COPY_KERNEL_SOURCE = `
kernel copy<T>(x: Tensor<T, [P, K, W]>, out y: Tensor<T, [P, K, W]>) {
  tile_grid p in P, k in K by BK { y[p, k, :] = x[p, k, :] }
}`;

export type CopyKernel = (source: StridedView, destination: StridedView) => unknown;

/** Elements are copied as unsigned integers, which needs one specialization per element size. */
const UNSIGNED_DTYPES: Record<number, DType> = { 1: "u8", 2: "u16", 4: "u32", 8: "u64" };

/** Returns true if `access` is an unmasked 2-D tile whose dimension `dim` is one tile of `loop`. */
function isPanelAccess(
  { indices, shape, mask, paddingMode }: Access,
  loop: Loop,
  dim: number,
): boolean {
  if (mask || paddingMode || shape.length !== 2 || !shape[dim].equals(loop.length)) return false;
  const kDim = 1 - dim;
  const nIndex = indices[dim].value.affine;
  const kIndex = indices[kDim].value.affine;
  if (!nIndex || !kIndex) return false;
  return (
    nIndex.base.atom === loop.start &&
    nIndex.strides[dim].isConstant(1) &&
    nIndex.strides[kDim].isConstant(0) &&
    kIndex.strides[dim].isConstant(0) &&
    !kIndex.strides[kDim].isConstant(0)
  );
}

/**
 * Returns the layout in which to prepack `tensor`, or undefined if it cannot be prepacked. Every
 * access must tile one dimension by the same loop, which starts at 0, has a tunable tile size, and is
 * only ever the N dimension of a matmul. `shape` is the shape of the bound argument.
 */
export function findPanelLayout(
  program: Program,
  tensor: Tensor,
  shape: readonly number[],
  directives: Directives,
  cpu: CpuDescription,
): PanelLayout | undefined {
  const accesses = program.accesses.filter(({ source }) => source === tensor);
  if (shape.length !== 2 || accesses.length === 0) return undefined;
  const { matmuls } = getKernelAnalysis(program);
  for (const { n } of matmuls) {
    const loop = getOwningLoop(n);
    if (!loop?.tileSize || !loop.from.isConstant(0)) continue;
    const { tileSize } = loop;
    if (tileSize.fixedSize || tileSize.isUsedAsValue) continue;
    if (matmuls.some(({ m, k }) => m.equals(n) || k.equals(n))) continue;

    // The width becomes the tile size, so all matrices that share that parameter need the same one.
    const width = Math.max(
      ...matmuls
        .filter((matmul) => getOwningLoop(matmul.n)?.tileSize === tileSize)
        .map(({ accumulatorType }) => getMicroPanelWidth(cpu, accumulatorType)),
    );
    if ((directives.tile?.[tileSize.name] ?? width) !== width) continue;

    const dim = [1, 0].find((candidate) =>
      accesses.every((access) => isPanelAccess(access, loop, candidate)),
    );
    if (dim !== undefined && shape[dim] > width && shape[1 - dim] > 0)
      return { dim, width, tileSizeName: tileSize.name };
  }
  return undefined;
}

/**
 * Returns pairs of corresponding [panel, k, column] views of a matrix and of its packed form: one
 * pair for the full panels and one for the partial last panel, unless it is empty.
 */
function createPanelViews(
  matrix: TypedArray,
  { shape, strides, offset }: Layout,
  packed: TypedArray,
  dtype: DType,
  { dim, width }: PanelLayout,
): { matrixView: StridedView; packedView: StridedView }[] {
  const unsignedType = UNSIGNED_DTYPES[getElementSize(dtype)];
  const [n, k] = [shape[dim], shape[1 - dim]];
  const fullPanelCount = Math.floor(n / width);
  const parts = [
    { firstPanel: 0, partShape: [fullPanelCount, k, width] },
    { firstPanel: fullPanelCount, partShape: [1, k, n % width] },
  ];
  return parts
    .filter(({ partShape }) => !partShape.includes(0))
    .map(({ firstPanel, partShape }) => {
      const createView = (array: TypedArray, stride: number[], base: number): StridedView => ({
        data: createTypedArray(unsignedType, array.buffer, array.byteOffset, array.length),
        shape: partShape,
        stride,
        offset: base + firstPanel * stride[0],
        dtype: unsignedType,
      });
      const matrixStrides = [width * strides[dim], strides[1 - dim], strides[dim]];
      return {
        matrixView: createView(matrix, matrixStrides, offset),
        packedView: createView(packed, [width * k, width, 1], 0),
      };
    });
}

/**
 * Packs the matrix `data` into new memory. The result has the logical shape of the matrix and the
 * strides within one panel; the generated code adds the offset of the panel.
 */
export function packMatrix(
  copy: CopyKernel,
  { name, dtype }: Tensor,
  data: TypedArray,
  layout: Layout,
  panels: PanelLayout,
): StridedView {
  const { shape } = layout;
  const { dim, width } = panels;
  const packed = allocateAligned(
    dtype,
    Math.ceil(shape[dim] / width) * width * shape[1 - dim],
    name,
  );
  for (const { matrixView, packedView } of createPanelViews(data, layout, packed, dtype, panels))
    copy(matrixView, packedView);
  return { data: packed, shape, stride: [width, width].with(dim, 1), offset: 0, dtype };
}

/** The inverse of `packMatrix`. Returns a row-major matrix in new memory. */
export function unpackMatrix(
  copy: CopyKernel,
  { name, dtype }: Tensor,
  { data: packed, shape }: StridedView,
  panels: PanelLayout,
): StridedView {
  const layout = createRowMajorLayout(shape);
  const data = allocateAligned(dtype, shape[0] * shape[1], name);
  for (const { matrixView, packedView } of createPanelViews(data, layout, packed, dtype, panels))
    copy(packedView, matrixView);
  return { data, shape, stride: layout.strides, offset: 0, dtype };
}
