// Overlap analysis of strided views. The results are conservative: false is always exact.

import { getOffsetRange, type Layout } from "./layout.js";

/** A layout in a typed array that starts at the byte address `address`. */
export interface MemoryRegion extends Layout {
  address: number;
  elementBytes: number;
}

/** `mayOverlap` solves an NP-complete problem. It assumes an overlap after this many iterations. */
const MAX_SEARCH_ITERATIONS = 100_000;

const computeGcd = (a: number, b: number): number => (b === 0 ? a : computeGcd(b, a % b));

/** Returns the dimensions of extent 2 or more, which are the only ones whose strides matter. */
const getNonUnitDimensions = ({ shape, strides }: Layout): { stride: number; maxIndex: number }[] =>
  shape.flatMap((extent, dim) =>
    extent > 1 ? [{ stride: strides[dim], maxIndex: extent - 1 }] : [],
  );

const getBaseAddress = ({ address, offset, elementBytes }: MemoryRegion): number =>
  address + offset * elementBytes;

/** Returns false if each stride exceeds the range of offsets that all smaller strides cover. */
export function mayOverlapItself(layout: Layout): boolean {
  if (layout.shape.includes(0)) return false;
  const dimensions = getNonUnitDimensions(layout).sort(
    (a, b) => Math.abs(a.stride) - Math.abs(b.stride),
  );
  let coveredRange = 0;
  for (const { stride, maxIndex } of dimensions) {
    if (Math.abs(stride) <= coveredRange) return true;
    coveredRange += Math.abs(stride) * maxIndex;
  }
  return false;
}

/** Returns the half-open range of addresses from the lowest to the highest element of `region`. */
export function getByteRange(region: MemoryRegion): [begin: number, end: number] {
  const base = getBaseAddress(region);
  const [min, max] = getOffsetRange(region);
  return [base + min * region.elementBytes, base + (max + 1) * region.elementBytes];
}

/** Returns true if `a` and `b` have the same base address and shape, and equivalent strides. */
export function isSameView(a: MemoryRegion, b: MemoryRegion): boolean {
  return (
    getBaseAddress(a) === getBaseAddress(b) &&
    a.shape.length === b.shape.length &&
    a.shape.every(
      (extent, dim) =>
        extent === b.shape[dim] && (extent <= 1 || a.strides[dim] === b.strides[dim]),
    )
  );
}

/**
 * Returns true if `target` may equal `sum(stride * count) + remainder` for some `count` in
 * [0, maxCount] of each term and some `remainder` in [0, maxRemainder]. This is a depth-first search
 * with GCD and range pruning. `terms` must be sorted by decreasing stride.
 */
function mayHaveSolution(
  terms: readonly (readonly [stride: number, maxCount: number])[],
  maxRemainder: number,
  target: number,
): boolean {
  let iterationCount = 0;
  const search = (depth: number, residual: number): boolean => {
    if (residual < 0) return false;
    if (depth === terms.length) return residual <= maxRemainder;
    const gcd = terms.slice(depth).reduce((divisor, [stride]) => computeGcd(stride, divisor), 0);
    if (residual % gcd > maxRemainder) return false;

    const [stride, maxCount] = terms[depth];
    const maxInnerSum = terms
      .slice(depth + 1)
      .reduce((sum, term) => sum + term[0] * term[1], maxRemainder);
    const firstCount = Math.min(maxCount, Math.floor(residual / stride));
    for (let count = firstCount; count >= 0 && residual - count * stride <= maxInnerSum; count--) {
      if (++iterationCount > MAX_SEARCH_ITERATIONS) return true;
      if (search(depth + 1, residual - count * stride)) return true;
    }
    return false;
  };
  return search(0, target);
}

/**
 * Returns true if `a` and `b` may share a byte. Each byte of `a` is its lowest byte plus a bounded
 * sum of its absolute strides, and each byte of `b` is its highest byte minus such a sum. They
 * overlap if the distance between those two bytes is a bounded sum of the strides of both, which is
 * a bounded linear Diophantine equation, as in NumPy's `shares_memory`.
 */
export function mayOverlap(a: MemoryRegion, b: MemoryRegion): boolean {
  if (a.shape.includes(0) || b.shape.includes(0)) return false;
  // The bytes within an element act as a dimension of stride 1.
  const maxCountByStride = new Map([[1, a.elementBytes + b.elementBytes - 2]]);
  for (const region of [a, b]) {
    for (const { stride, maxIndex } of getNonUnitDimensions(region)) {
      const strideBytes = Math.abs(stride) * region.elementBytes;
      if (strideBytes > 0)
        maxCountByStride.set(strideBytes, (maxCountByStride.get(strideBytes) ?? 0) + maxIndex);
    }
  }
  const maxRemainder = maxCountByStride.get(1) ?? 0;
  maxCountByStride.delete(1);
  const terms = [...maxCountByStride].sort(([left], [right]) => right - left);
  return mayHaveSolution(terms, maxRemainder, getByteRange(b)[1] - 1 - getByteRange(a)[0]);
}
