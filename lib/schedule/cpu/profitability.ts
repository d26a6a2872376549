// Decides whether the rewrites that trade memory for speed are profitable. The passes see static
// upper bounds but no sizes, so these functions also guarantee a bound on what the rewrites allocate.

import type { MatmulInfo } from "../../analysis/matmuls.js";
import type { CachePolicy } from "../../ir/dialect-attributes.generated.js";
import { isCallInvariant } from "../../ir/polynomial.js";
import type { Access, Loop } from "../../ir/program.js";
import { getUnrollFactor } from "../static-shapes.js";
import { getTileSizeParameter } from "../types.js";
import type { Tiling } from "./tiling.js";

/** About the size of a last-level cache: larger outputs are evicted before anything reads them. */
const MIN_NON_TEMPORAL_BYTES = 30 << 20;
/** Bounds the K of a merged matmul, in elements, and so the buffers of its operands. */
const MAX_MERGED_K = 2048;
/** Bounds the elements of a padded tile that is copied, and so the buffer of the copy. */
const MAX_HOISTED_TILE_ELEMENTS = 1 << 24;
/** Bounds the iterations that one padded copy serves, each of which enlarges the copy. */
const MAX_HOISTED_ITERATIONS = 1 << 12;
/**
 * The lengths up to which reduced rows are transposed, in a kernel with one reduction and with more.
 * Longer rows repay the transposition only if a second reduction uses it (empirical).
 */
export const TRANSPOSED_ROW_LENGTHS: readonly number[] = [8, 16];
/** Transposing needs this many square blocks of rows to repay its loop overhead (empirical). */
const MIN_TRANSPOSED_BLOCK_COUNT = 4;

export const isSequentialLoop = ({ isGrid }: Loop): boolean => !isGrid;

/** The extent of any other loop is only an estimate, and so cannot bound an allocation. */
const hasKnownExtent = ({ from, to }: Loop): boolean => isCallInvariant(to.minus(from));

export function selectCachePolicy(tiling: Tiling): CachePolicy {
  if (tiling.tensorBytes >= MIN_NON_TEMPORAL_BYTES && tiling.analysis.matmuls.length === 0)
    return "non_temporal";
  return tiling.exceedsL2Cache ? "prefetch" : "cached";
}

/**
 * Returns a raised threshold if the kernel reduces many short rows. A row that fills only part of a
 * vector is reduced faster after a transposition, with one row in each lane.
 */
export function selectMaxUnvectorizedExtent(tiling: Tiling): number | undefined {
  const { cpu, analysis } = tiling;
  const { reducedDimensions, matmuls, accesses } = analysis;
  const isStrided = ({ indices, paddingMode, mask }: Access): boolean =>
    !paddingMode && !mask && indices.every(({ value }) => value.affine);
  if (matmuls.length > 0 || !accesses.every(isStrided)) return undefined;
  if (reducedDimensions.some(getTileSizeParameter)) return undefined;

  const rowLength = Math.max(...reducedDimensions.map((dimension) => tiling.getExtent(dimension)));
  const threshold = TRANSPOSED_ROW_LENGTHS.slice(0, reducedDimensions.length).find(
    (maxLength) => rowLength <= maxLength,
  );
  if (!threshold || rowLength <= cpu.maxUnvectorizedExtent || threshold > cpu.vectorLanes)
    return undefined;
  const hasManyRows = ({ shape }: Access): boolean =>
    shape.some((dimension) => reducedDimensions.some((reduced) => reduced.equals(dimension))) &&
    shape.some((dimension) => tiling.getExtent(dimension) > MIN_TRANSPOSED_BLOCK_COUNT * threshold);
  return accesses.some(hasManyRows) ? threshold : undefined;
}

/** Returns the K of `matmul` once the sequential loops around it are merged into it. */
export const computeMergedK = (tiling: Tiling, { loops, k }: MatmulInfo): number =>
  tiling.countIterations(loops.filter(isSequentialLoop)) * tiling.getExtent(k);

/**
 * Returns true if merging loops along K is profitable for some matmul with a small K, and allocates
 * a bounded amount of memory for all of them.
 */
export function shouldMergeKLoops(tiling: Tiling): boolean {
  const { cpu, analysis } = tiling;
  const candidates = analysis.matmuls.filter(({ k }) => tiling.getExtent(k) <= cpu.maxSkinnyM);
  const isBounded = (matmul: MatmulInfo): boolean =>
    matmul.loops.filter(isSequentialLoop).every(hasKnownExtent) &&
    computeMergedK(tiling, matmul) <= MAX_MERGED_K;
  const isProfitable = (matmul: MatmulInfo): boolean =>
    computeMergedK(tiling, matmul) > tiling.getExtent(matmul.k) &&
    tiling.getExtent(matmul.m) > cpu.maxUnvectorizedExtent;
  return (
    !tiling.hasTiledMatmulChain && candidates.every(isBounded) && candidates.some(isProfitable)
  );
}

/** Returns true if an accumulation loop that is not fully unrolled contains a padded load. */
export function hasPaddedLoadsInLoops({ analysis, input, unrollFactors }: Tiling): boolean {
  const isRolled = (loop: Loop): boolean =>
    analysis.accumulationLoops.has(loop) &&
    getUnrollFactor(unrollFactors, loop) < input.getLoopExtent(loop);
  return analysis.accesses.some(({ paddingMode, loops }) => paddingMode && loops.some(isRolled));
}

/** Returns true if hoisting the padding out of loops is profitable, and every copy is bounded. */
export function shouldHoistPadding(tiling: Tiling): boolean {
  const { input } = tiling;
  const isBounded = ({ shape, loops }: Access): boolean => {
    // The outermost loop in a program instance is strip-mined, so its trip count does not matter.
    const outermostIndex = loops.findLastIndex(({ isGrid }) => isGrid) + 1;
    const innerLoops = loops.slice(outermostIndex + 1);
    const iterationCount = innerLoops.reduce(
      (count, loop) => count * Math.max(1, input.getLoopExtent(loop)),
      1,
    );
    return (
      tiling.countElements(shape) <= MAX_HOISTED_TILE_ELEMENTS &&
      innerLoops.every(hasKnownExtent) &&
      iterationCount <= MAX_HOISTED_ITERATIONS
    );
  };
  return (
    tiling.hasPaddedLoadsInLoops &&
    input.program.accesses.filter(({ paddingMode }) => paddingMode).every(isBounded)
  );
}
