// Strided layouts: the mapping from a tensor's indices to offsets in its array.

/** Element `indices` is at `offset + dot(indices, strides)`. All values count elements. */
export interface Layout {
  shape: number[];
  strides: number[];
  offset: number;
}

/** An empty shape counts 0 even if the product of its other extents overflows to Infinity. */
export const countElements = (shape: readonly number[]): number =>
  shape.includes(0) ? 0 : shape.reduce((product, extent) => product * extent, 1);

/** An extent of 0 counts as 1, so that no stride is 0, which would denote a broadcast. */
export const computeRowMajorStrides = (shape: readonly number[]): number[] =>
  shape.map((_, dim) =>
    shape.slice(dim + 1).reduce((stride, extent) => stride * Math.max(extent, 1), 1),
  );

export const createRowMajorLayout = (shape: number[]): Layout => ({
  shape,
  strides: computeRowMajorStrides(shape),
  offset: 0,
});

export const computeOffset = ({ strides, offset }: Layout, indices: readonly number[]): number =>
  indices.reduce((sum, index, dim) => sum + index * strides[dim], offset);

/**
 * Returns the inclusive range of the offsets of the elements, relative to `layout.offset`. An empty
 * layout has the empty range [0, -1].
 */
export function getOffsetRange({ shape, strides }: Layout): [min: number, max: number] {
  if (shape.includes(0)) return [0, -1];
  const displacements = strides.map((stride, dim) => stride * (shape[dim] - 1));
  return [
    displacements.reduce((sum, displacement) => sum + Math.min(displacement, 0), 0),
    displacements.reduce((sum, displacement) => sum + Math.max(displacement, 0), 0),
  ];
}

/** Calls `visit` with the offset of each element, in row-major order of the indices. */
export function forEachOffset(layout: Layout, visit: (offset: number) => void): void {
  const { shape, strides } = layout;
  const visitDimension = (dim: number, base: number): void => {
    if (dim === shape.length) return visit(base);
    for (let index = 0; index < shape[dim]; index++)
      visitDimension(dim + 1, base + index * strides[dim]);
  };
  if (!shape.includes(0)) visitDimension(0, layout.offset);
}
