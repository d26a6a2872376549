// The range and the alignment that suit each tile size, given the operations whose axes it sets.
// The matmul terms are those of BLIS: MC, KC and NC are the tile sizes of M, K and N, and the
// register tile has MR rows and NR columns.

import type { MatmulInfo } from "../../analysis/matmuls.js";
import { getElementSize } from "../../ir/dtype.js";
import { isCallInvariant, Polynomial } from "../../ir/polynomial.js";
import type { TileSizeParameter } from "../../ir/program.js";
import { getTileSizeParameter } from "../types.js";
import { getMaxDotReductionM } from "./matmul-lowering.js";
import { computeMergedK } from "./profitability.js";
import { getMicroPanelWidth, type Tiling } from "./tiling.js";

interface TileSizeRange {
  /** The initial size. */
  maxSize: number;
  /** The size below which it does not shrink to fit a cache. Load balancing may go below it. */
  minSize: number;
  /** The size is rounded up to a multiple of this. */
  sizeMultiple: number;
}

export interface TileSizeConstraints extends TileSizeRange {
  /** The ascending size buckets: the bounds on the tile size for which the passes emit other code. */
  buckets: number[];
}

type MatmulDimension = "m" | "k" | "n";

// Tile sizes are in elements. The values are empirical, unless their comment derives them.

/** The size of a tile that nothing else limits. It keeps every buffer statically bounded. */
const MAX_TILE_SIZE = 1 << 14;
/** The vectorizer processes this many vectors per iteration. */
const VECTORS_PER_ITERATION = 4;
/** A shorter contiguous run does not amortize its masked ends or engage the hardware prefetcher. */
const MIN_CONTIGUOUS_TILE_SIZE = 1024;
/** Bounds each side of a tile whose operands are contiguous along different axes. */
const MAX_TRANSPOSED_TILE_SIZE = 256;
/** Amortizes loading and storing the accumulators of a reduction across rows. */
const MIN_REDUCED_ROWS = 16;
/** A padded copy has more rows than its tile, and this many rows amortize the additional ones. */
const MIN_PADDED_ROWS = 8;
/** An accumulation loop keeps this many rows in registers at a time. */
const PADDED_ROW_MULTIPLE = 4;

/** Rows at least this many elements apart are separate streams for the hardware prefetcher. */
const MIN_STREAM_STRIDE = 512;
/** The number of streams that the hardware prefetcher follows. */
const MAX_PREFETCH_STREAMS = 64;
/** The range of KC and NC in a skinny matmul. Only a chain limits them, to keep its scores in L1. */
const MIN_SKINNY_TILE_SIZE = 256;
const MAX_CHAINED_SKINNY_TILE_SIZE = 512;

/** MC is large, since each program instance packs its block of B again. */
const MAX_MC = 2048;
/** The smallest MC, in register tiles, that amortizes packing B. */
const MIN_MC_REGISTER_TILES = 8;
/** MC in a chain, in register tiles, so that the intermediate result stays in L2. */
const CHAINED_MC_REGISTER_TILES = 48;
/** The same if a loop ends at the diagonal, where half of each tile is wasted work. */
const TRIANGULAR_MC_REGISTER_TILES = 16;
/** Above this merged K, MC is halved, so that the merged copy of A stays in L2. */
const LARGE_MERGED_K = 512;
/** NC, so that a packed KC x NC block of B takes at most half of an L2 of `LARGE_L2_BYTES` or less. */
const LARGE_NC = 256;
const SMALL_NC = 128;
const LARGE_L2_BYTES = 1 << 20;
/** The length in bytes of a row of a micro-panel of A, so that MR rows stay in L1. It gives KC. */
const MAX_KC_BYTES = 2048;
/** The smallest KC that amortizes loading and storing a register tile. */
const MIN_KC = 128;
/** Keeps the rows of a micro-panel of A in f32 aligned to cache lines. */
const KC_MULTIPLE = 16;

/** Returns the constraints on `parameter` if no access is contiguous along its dimension. */
function computeOuterAxisRange(tiling: Tiling, parameter: TileSizeParameter): TileSizeRange {
  const { cpu, analysis, input } = tiling;
  const [loop] = parameter.loops;
  const stride = tiling.getLoopStride(loop);
  // If an untiled loop of the grid has a smaller stride, the rows of a tile are not adjacent. Each
  // is then a stream of its own, and the hardware prefetcher follows only a few.
  const gridLoops = input.program.grids.find(({ loops }) => loops.includes(loop))?.loops ?? [];
  const hasGaps = gridLoops.some((other) => {
    const otherStride = other.tileSize ? 0 : tiling.getLoopStride(other);
    return otherStride > 0 && otherStride < stride;
  });
  const maxSize = hasGaps && tiling.exceedsL2Cache ? 1 : MAX_TILE_SIZE;
  if (tiling.maxUnvectorizedExtent) {
    const minSize = VECTORS_PER_ITERATION * cpu.vectorLanes;
    return { maxSize, minSize, sizeMultiple: cpu.vectorLanes };
  }
  if (tiling.hasPaddedLoadsInLoops && stride > cpu.maxUnvectorizedExtent)
    return { maxSize, minSize: MIN_PADDED_ROWS, sizeMultiple: PADDED_ROW_MULTIPLE };
  if (analysis.reducedDimensions.some((reduced) => getTileSizeParameter(reduced) === parameter))
    return { maxSize, minSize: MIN_REDUCED_ROWS, sizeMultiple: 1 };
  // A short contiguous row is not split, so that one vector can span several rows.
  return { maxSize, minSize: stride === 1 ? cpu.maxUnvectorizedExtent : 1, sizeMultiple: 1 };
}

/** Returns the constraints on a tile size that is no dimension of a matmul. */
function computeElementwiseConstraints(
  tiling: Tiling,
  parameter: TileSizeParameter,
): TileSizeConstraints {
  const { cpu, contiguousDimensions } = tiling;
  const { accesses } = tiling.analysis;
  const isTiledByParameter = (dimension?: Polynomial): boolean =>
    getTileSizeParameter(dimension) === parameter;
  const buckets = [1, cpu.maxUnvectorizedExtent];
  if (!contiguousDimensions.some(isTiledByParameter))
    return { ...computeOuterAxisRange(tiling, parameter), buckets };

  // These are the contiguous dimensions of the accesses in which this dimension is an outer one.
  const otherDimensions = contiguousDimensions.filter(
    (dimension, index) =>
      dimension && !isTiledByParameter(dimension) && accesses[index].shape.some(isTiledByParameter),
  );
  if (otherDimensions.length === 0) {
    return {
      maxSize: MAX_TILE_SIZE,
      minSize: MIN_CONTIGUOUS_TILE_SIZE,
      sizeMultiple: VECTORS_PER_ITERATION * cpu.vectorLanes,
      buckets: [...buckets, cpu.maxShortRowLength],
    };
  }
  // Two tiles with swapped contiguous axes are transposed in square blocks. Otherwise the accesses
  // that are contiguous along this dimension have only one element per row of the others.
  const isTransposed = accesses.some(
    ({ shape }, index) =>
      isTiledByParameter(contiguousDimensions[index]) &&
      shape.some((dimension) => otherDimensions.some((other) => other?.equals(dimension))),
  );
  return {
    maxSize: MAX_TRANSPOSED_TILE_SIZE,
    minSize: isTransposed ? 2 * cpu.vectorLanes : 1,
    sizeMultiple: cpu.vectorLanes,
    buckets,
  };
}

/**
 * Returns true if `matmul` has too little reuse for cache blocking to matter. This only selects tile
 * sizes. The algorithm follows from their bounds, in matmul-lowering.ts.
 */
function isMemoryBound(tiling: Tiling, { m, n }: MatmulInfo): boolean {
  const { cpu } = tiling;
  if (tiling.getExtent(m) <= cpu.maxSkinnyM) return true;
  if (tiling.hasTiledMatmulChain) return false;
  return (
    tiling.getExtent(n) <= cpu.maxUnvectorizedExtent ||
    (tiling.getExtent(m) <= cpu.maxMemoryBoundM && tiling.exceedsL2Cache)
  );
}

/** The tiles of a memory-bound matmul are large, since its lowering does its own blocking. */
function computeMemoryBoundRange(
  tiling: Tiling,
  matmul: MatmulInfo,
  parameter: TileSizeParameter,
  dimension: MatmulDimension,
): TileSizeRange {
  const { hasTiledMatmulChain } = tiling;
  // With M = 1, the loop over K is innermost and reads each row of B as a separate stream.
  const hasStreamPerRow =
    dimension === "k" &&
    !hasTiledMatmulChain &&
    tiling.exceedsL2Cache &&
    tiling.getExtent(matmul.m) === 1 &&
    parameter.loops.some((loop) => tiling.getLoopStride(loop) >= MIN_STREAM_STRIDE);
  if (hasStreamPerRow)
    return { maxSize: MAX_PREFETCH_STREAMS, minSize: MAX_PREFETCH_STREAMS, sizeMultiple: 1 };
  if (dimension === "m") return { maxSize: MAX_TILE_SIZE, minSize: 1, sizeMultiple: 1 };
  return {
    maxSize: hasTiledMatmulChain ? MAX_CHAINED_SKINNY_TILE_SIZE : MAX_TILE_SIZE,
    minSize: MIN_SKINNY_TILE_SIZE,
    sizeMultiple: getMicroPanelWidth(tiling.cpu, matmul.accumulatorType),
  };
}

/** Returns true if the end of some loop depends on another loop's index, as in causal attention. */
function hasTriangularLoop({ input }: Tiling): boolean {
  return input.program.loops.some(({ to }) => {
    const end = to.substitute((atom) =>
      atom.kind === "size"
        ? Polynomial.from(input.evaluateDimension(Polynomial.from(atom)))
        : undefined,
    );
    return !isCallInvariant(end);
  });
}

function computeMaxMc(tiling: Tiling, matmul: MatmulInfo): number {
  const { cpu } = tiling;
  const [nc, kc] = [getTileSizeParameter(matmul.n), getTileSizeParameter(matmul.k)];
  const panelWidth = getMicroPanelWidth(cpu, matmul.accumulatorType);
  // If each program instance takes one micro-panel of B, as with prepacked weights, its rows of A
  // must stay in half of L2 for the next instance.
  if (nc && tiling.getTileSize(nc) <= panelWidth && tiling.getTiledExtent(nc) > panelWidth) {
    const totalK = kc ? tiling.getTiledExtent(kc) : tiling.getExtent(matmul.k);
    const rowBytes = totalK * getElementSize(matmul.operandType);
    const candidates = [4, 2, 1].map((multiple) => multiple * cpu.maxMemoryBoundM);
    const mc = candidates.find((rowCount) => rowCount * rowBytes <= cpu.l2CacheBytes / 2);
    return mc ?? cpu.maxMemoryBoundM / 2;
  }
  if (tiling.mergeKLoops)
    return (computeMergedK(tiling, matmul) > LARGE_MERGED_K ? 1 : 2) * cpu.maxMemoryBoundM;
  if (!tiling.hasTiledMatmulChain) return MAX_MC;
  const registerTileCount = hasTriangularLoop(tiling)
    ? TRIANGULAR_MC_REGISTER_TILES
    : CHAINED_MC_REGISTER_TILES;
  return registerTileCount * cpu.registerTileRows;
}

function computeComputeBoundRange(
  tiling: Tiling,
  matmul: MatmulInfo,
  dimension: MatmulDimension,
): TileSizeRange {
  const { cpu } = tiling;
  switch (dimension) {
    case "m":
      return {
        maxSize: computeMaxMc(tiling, matmul),
        minSize: MIN_MC_REGISTER_TILES * cpu.registerTileRows,
        sizeMultiple: cpu.registerTileRows,
      };
    case "n": {
      const panelWidth = getMicroPanelWidth(cpu, matmul.accumulatorType);
      const isLarge = tiling.hasTiledMatmulChain || cpu.l2CacheBytes >= LARGE_L2_BYTES;
      return {
        maxSize: isLarge ? LARGE_NC : SMALL_NC,
        minSize: panelWidth,
        sizeMultiple: panelWidth,
      };
    }
    case "k": {
      // No dot-product instruction takes f16, so it is widened as it is packed.
      const packedType = matmul.operandType === "f16" ? "f32" : matmul.operandType;
      const maxSize = MAX_KC_BYTES / getElementSize(packedType);
      return { maxSize, minSize: MIN_KC, sizeMultiple: KC_MULTIPLE };
    }
  }
}

/** Returns the thresholds at which the algorithm or the register tile of `matmul` changes. */
function computeMatmulBuckets(
  tiling: Tiling,
  { k, n }: MatmulInfo,
  dimension: MatmulDimension,
): number[] {
  const { maxUnvectorizedExtent, vectorLanes, maxSkinnyM, maxMemoryBoundM } = tiling.cpu;
  switch (dimension) {
    case "n": {
      const vectorWidths = [vectorLanes / 2, vectorLanes, 2 * vectorLanes];
      return [1, maxUnvectorizedExtent, ...vectorWidths].sort((a, b) => a - b);
    }
    case "k":
      return [...(tiling.mergeKLoops ? [maxUnvectorizedExtent] : []), maxSkinnyM, maxMemoryBoundM];
    case "m": {
      const isRhsTransposed = tiling.analysis.accesses.some(
        ({ shape }, index) =>
          tiling.contiguousDimensions[index]?.equals(k) && shape.some((other) => other.equals(n)),
      );
      const dotBuckets = isRhsTransposed ? [getMaxDotReductionM(tiling.cpu)] : [];
      return [1, maxUnvectorizedExtent, ...dotBuckets, maxSkinnyM, maxMemoryBoundM];
    }
  }
}

/** Returns the constraints on `parameter`. The tunable sizes of `tiling` must still be untiled. */
export function computeTileSizeConstraints(
  tiling: Tiling,
  parameter: TileSizeParameter,
): TileSizeConstraints {
  const [asM, asK, asN] = (["m", "k", "n"] as const).map((dimension) =>
    tiling.analysis.matmuls.find((matmul) => getTileSizeParameter(matmul[dimension]) === parameter),
  );
  const matmul = asM ?? asK ?? asN;
  if (!matmul) return computeElementwiseConstraints(tiling, parameter);

  // In a chain, one tile size is both an N and a K. The register tile constrains it as an N.
  const range = isMemoryBound(tiling, matmul)
    ? computeMemoryBoundRange(tiling, matmul, parameter, asM ? "m" : asK ? "k" : "n")
    : computeComputeBoundRange(tiling, matmul, asM ? "m" : asN ? "n" : "k");
  return { ...range, buckets: computeMatmulBuckets(tiling, matmul, asN ? "n" : asM ? "m" : "k") };
}
