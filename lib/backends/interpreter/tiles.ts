// The interpreter's representation of a tile. It is written for clarity, not for speed.

import type { Scalar } from "../../ir/dtype.js";

export interface Tile {
  shape: number[];
  /** The elements in row-major order. */
  elements: Scalar[];
}

export const createScalarTile = (element: Scalar): Tile => ({ shape: [], elements: [element] });

/** Returns the coordinates of every element of `shape`, in row-major order. */
export function listCoordinates(shape: readonly number[]): number[][] {
  return shape.reduce<number[][]>(
    (prefixes, extent) =>
      prefixes.flatMap((prefix) =>
        Array.from({ length: extent }, (_, index) => [...prefix, index]),
      ),
    [[]],
  );
}

export const createTile = (
  shape: number[],
  computeElement: (coordinates: number[], flatIndex: number) => Scalar,
): Tile => ({ shape, elements: listCoordinates(shape).map(computeElement) });

export const getElement = ({ shape, elements }: Tile, coordinates: readonly number[]): Scalar =>
  elements[shape.reduce((flatIndex, extent, axis) => flatIndex * extent + coordinates[axis], 0)];

/** Returns the element at the row-major `flatIndex`. A scalar is broadcast to every index. */
export const getFlatElement = ({ shape, elements }: Tile, flatIndex: number): Scalar =>
  elements[shape.length > 0 ? flatIndex : 0];

/** Returns the elements of `tile` along `axis` whose other coordinates are those in `coordinates`. */
export const getRow = (tile: Tile, coordinates: readonly number[], axis: number): Scalar[] =>
  Array.from({ length: tile.shape[axis] }, (_, index) =>
    getElement(tile, coordinates.with(axis, index)),
  );
