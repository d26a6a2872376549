// The CPU scheduler. It selects everything that the directives leave open: the tile sizes, the
// thread count, the order of the grid's loops, the unroll factors and the lowering options.

import type { CpuDescription } from "../../native/types.js";
import type { Directives } from "../directives.js";
import { getRequestedTileSize, type ScheduleDecision, type ScheduleInput } from "../types.js";
import { selectCpuMatmulLowerings } from "./matmul-lowering.js";
import { selectIntraOpScope, selectParallelism } from "./parallelism.js";
import { selectCachePolicy, shouldHoistPadding, TRANSPOSED_ROW_LENGTHS } from "./profitability.js";
import { TileSizeSearch } from "./tile-size-search.js";
import { Tiling } from "./tiling.js";

/** Indices along an axis up to this long are computed in i32, which doubles the lanes of a vector. */
const MAX_I32_INDEXED_EXTENT = 2 ** 31 - 1;

/** Orders the grid's loops by descending stride, so that consecutive instances are adjacent. */
function selectGridOrder(tiling: Tiling): string[] {
  const { grids } = tiling.input.program;
  if (grids.length !== 1) return [];
  const [{ loops }] = grids;
  // With a matmul, the order in the source determines which operand consecutive instances share.
  const orderedLoops =
    tiling.analysis.matmuls.length > 0
      ? loops
      : loops.toSorted((a, b) => tiling.getLoopStride(b) - tiling.getLoopStride(a));
  return orderedLoops.map(({ variable }) => variable);
}

/**
 * Returns the tile sizes that the source does not fix, and their static upper bounds. A bound is
 * rounded up to a size bucket or to the maximum size, so that calls with similar sizes share code.
 */
function collectTileSizes(
  tiling: Tiling,
  search: TileSizeSearch,
  directives: Directives,
): Record<"tile" | "maxTileSizes", Record<string, number>> {
  const tile: Record<string, number> = {};
  const maxTileSizes: Record<string, number> = {};
  for (const [parameter, size] of tiling.tileSizes) {
    if (parameter.fixedSize) continue;
    const requestedSize = getRequestedTileSize(directives, parameter);
    // The kernel must see the requested value of a size that it uses, even if its loops are shorter.
    const exactSize = parameter.isUsedAsValue ? requestedSize : undefined;
    const extent = exactSize ?? tiling.getTiledExtent(parameter);
    const { buckets, maxSize } = search.getConstraints(parameter);
    tile[parameter.name] = exactSize ?? size;
    maxTileSizes[parameter.name] = Math.min(
      requestedSize ?? Math.max(maxSize, size),
      buckets.find((bucket) => extent <= bucket) ?? Infinity,
    );
  }
  return { tile, maxTileSizes };
}

const selectSliceBuckets = ({ cpu, analysis, maxUnvectorizedExtent }: Tiling): number[] => [
  ...(maxUnvectorizedExtent ? TRANSPOSED_ROW_LENGTHS : [cpu.maxSkinnyM]),
  cpu.maxShortRowLength,
  ...(analysis.hasIndexResults ? [MAX_I32_INDEXED_EXTENT] : []),
];

/** Returns the largest power of two that exceeds neither the directive nor the target's lanes. */
const selectVectorWidth = ({ vectorize = Infinity }: Directives, cpu: CpuDescription): number =>
  2 ** Math.floor(Math.log2(Math.min(vectorize, cpu.vectorLanes)));

/** Returns the schedule for `input` on `cpu` that obeys `directives` and uses at most `maxThreads`. */
export function selectCpuSchedule(
  input: ScheduleInput,
  directives: Directives,
  cpu: CpuDescription,
  maxThreads: number,
): ScheduleDecision {
  const { program } = input;
  const tiling = new Tiling(input, directives, cpu);
  const search = new TileSizeSearch(tiling);
  search.fitCaches();
  const { isParallel, threadCount, privatizeAtomics } = selectParallelism(
    tiling,
    directives,
    maxThreads,
  );
  if (threadCount > 1)
    for (const { loops } of program.grids) search.balanceLoad(loops, threadCount);
  const intraOpScope = threadCount > 1 ? selectIntraOpScope(tiling) : "none";

  const { tile, maxTileSizes } = collectTileSizes(tiling, search, directives);
  const { order = selectGridOrder(tiling), fuse = true } = directives;
  return {
    schedule: {
      tile,
      vectorize: selectVectorWidth(directives, cpu),
      parallel: isParallel,
      order,
      unroll: { ...(fuse && tiling.unrollFactors), ...directives.unroll },
      fuse,
    },
    threadCount,
    maxTileSizes,
    sliceBuckets: selectSliceBuckets(tiling),
    loweringOptions: {
      cachePolicy: selectCachePolicy(tiling),
      parallelizeGrids: isParallel && intraOpScope !== "all",
      maxUnvectorizedExtent: tiling.maxUnvectorizedExtent,
      mergeKLoops: (fuse && tiling.mergeKLoops) || undefined,
      hoistPadding: shouldHoistPadding(tiling) || undefined,
      privateCopyCount: privatizeAtomics ? threadCount : undefined,
      intraOpThreadCount: intraOpScope === "none" ? undefined : maxThreads,
    },
    selectMatmulLowerings: (specialization) =>
      selectCpuMatmulLowerings(program, specialization, cpu),
  };
}
