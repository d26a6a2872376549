// What a specialization knows about shapes at compile time. The scheduler and the emitter both use
// these functions, so a per-operation decision sees the same types as the pass that obeys it.

import { getOwningLoop, Polynomial } from "../ir/polynomial.js";
import type { Loop, Shape, TileSizeParameter } from "../ir/program.js";
import type { Specialization } from "./specialization.js";

export type StaticShapes = Pick<Specialization, "constants" | "maxTileSizes" | "maxSliceExtents">;

const isUnitTileSize = (shapes: StaticShapes, { name, fixedSize }: TileSizeParameter): boolean =>
  fixedSize
    ? specializePolynomial(shapes, fixedSize).isConstant(1)
    : shapes.maxTileSizes[name] === 1;

/** Substitutes the specialized sizes in `polynomial`, and 1 for the extent of a tile of size 1. */
export function specializePolynomial(shapes: StaticShapes, polynomial: Polynomial): Polynomial {
  if (polynomial.constant !== undefined) return polynomial;
  return polynomial.substitute((atom) => {
    if (atom.kind === "size" && Object.hasOwn(shapes.constants, atom.name))
      return Polynomial.from(shapes.constants[atom.name]);
    const tileSize = atom.kind === "length" ? atom.loop.tileSize : undefined;
    return tileSize && isUnitTileSize(shapes, tileSize) ? Polynomial.one : undefined;
  });
}

/** Returns the extent of `dimension` if it is a compile-time constant. A negative extent is 0. */
export function getStaticExtent(shapes: StaticShapes, dimension: Polynomial): bigint | undefined {
  const { constant } = specializePolynomial(shapes, dimension);
  return constant !== undefined && constant < 0n ? 0n : constant;
}

/** Returns the static upper bound on `dimension`, which a tile's type has, if there is one. */
export function getMaxExtent(shapes: StaticShapes, dimension: Polynomial): bigint | undefined {
  const { maxTileSizes, maxSliceExtents } = shapes;
  const tileSize = getOwningLoop(dimension)?.tileSize;
  if (tileSize && !tileSize.fixedSize) return BigInt(maxTileSizes[tileSize.name]);
  const { key } = dimension.atom ?? dimension;
  return (
    getStaticExtent(shapes, tileSize?.fixedSize ?? dimension) ??
    (Object.hasOwn(maxSliceExtents, key) ? BigInt(maxSliceExtents[key]) : undefined)
  );
}

/** Returns the row-major strides for `extents`, with null for each that an unknown extent affects. */
export function computeStaticStrides(extents: readonly (bigint | undefined)[]): (number | null)[] {
  return extents.map((_, dimension) =>
    extents
      .slice(dimension + 1)
      .reduce<number | null>(
        (stride, extent) =>
          stride === null || extent === undefined ? null : stride * Number(extent),
        1,
      ),
  );
}

/** Returns the static strides of a row-major tensor of `shape`. */
export const computeContiguousStrides = (shapes: StaticShapes, shape: Shape): (number | null)[] =>
  computeStaticStrides(shape.map((dimension) => getStaticExtent(shapes, dimension)));

export const getUnrollFactor = (factors: Record<string, number>, { variable }: Loop): number =>
  Object.hasOwn(factors, variable) ? factors[variable] : 1;

/** Returns the trip count of `loop` if the emitter unrolls it fully, and otherwise undefined. */
export function getUnrolledTripCount(
  specialization: StaticShapes & Pick<Specialization, "schedule">,
  loop: Loop,
): number | undefined {
  if (loop.tileSize) return undefined;
  const tripCount = getStaticExtent(specialization, loop.to.minus(loop.from));
  const factor = getUnrollFactor(specialization.schedule.unroll, loop);
  return tripCount !== undefined && tripCount <= factor ? Number(tripCount) : undefined;
}
