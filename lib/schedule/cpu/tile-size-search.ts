// Selects the tunable tile sizes. Each starts at its maximum and shrinks until the tiles fit in
// their cache. The tile sizes of a grid then shrink further, to balance the load of the threads.

import { getElementSize } from "../../ir/dtype.js";
import type { Access, Loop, Shape, TileSizeParameter } from "../../ir/program.js";
import { countInstances, getTileSizeParameter } from "../types.js";
import { computeTileSizeConstraints, type TileSizeConstraints } from "./tile-size-constraints.js";
import type { Tiling } from "./tiling.js";

/** The budget of a reused tile in a kernel without matmuls: half of a 32 KiB L1. */
const REUSED_TILE_BYTES = 16 << 10;
/** The budget of a tile that is read once, so that the next is prefetched meanwhile (empirical). */
const SINGLE_USE_TILE_BYTES = 32 << 10;
/**
 * The budget of a tile in a kernel with matmuls, as a multiple of the size of L2. A compute-bound
 * matmul hides the misses on its accumulator, and a skinny one does not (empirical).
 */
const COMPUTE_BOUND_L2_MULTIPLE = 2;
const SKINNY_L2_MULTIPLE = 0.5;
/**
 * The overhead of a program instance of a matmul. Packing B costs as much as computing this many
 * more rows, and reading A as much as this many more columns (empirical).
 */
const RHS_PACKING_COST_ROWS = 24;
const LHS_READING_COST_COLUMNS = 8;
/** With this many program instances per thread, the imbalance is at most 1/16 and is ignored. */
const BALANCED_INSTANCES_PER_THREAD = 16;
/** Smaller tiles are selected only if they reduce the estimated time to this fraction or less. */
const MAX_IMPROVED_TIME_RATIO = 0.995;

export class TileSizeSearch {
  private readonly constraints = new Map<TileSizeParameter, TileSizeConstraints>();

  /** The search updates `tiling.tileSizes`, whose tunable sizes must still be untiled. */
  constructor(private readonly tiling: Tiling) {
    for (const parameter of tiling.tileSizes.keys())
      this.constraints.set(parameter, computeTileSizeConstraints(tiling, parameter));
  }

  getConstraints(parameter: TileSizeParameter): TileSizeConstraints {
    return this.constraints.get(parameter) as TileSizeConstraints;
  }

  /** Sets each tunable size to the largest value for which the tiles fit in their cache budgets. */
  fitCaches(): void {
    const { tiling } = this;
    const { reusedTiles, accesses, matmuls } = tiling.analysis;
    for (const parameter of tiling.tunableTileSizes)
      this.setBalancedTileSize(parameter, this.getConstraints(parameter).maxSize);
    const budgetBytes = this.getReusedTileBudget();
    for (const { shape, elementSize } of reusedTiles)
      this.shrinkToBudget(shape, budgetBytes / elementSize);
    if (matmuls.length > 0) return;
    for (const [index, access] of accesses.entries()) {
      if (this.isStreamedInOrder(access, index))
        this.shrinkToBudget(
          access.shape,
          SINGLE_USE_TILE_BYTES / getElementSize(access.source.dtype),
        );
    }
  }

  /** Shrinks the tunable sizes of `gridLoops` to minimize the time of the most loaded thread. */
  balanceLoad(gridLoops: readonly Loop[], threadCount: number): void {
    const { tiling } = this;
    const countGridInstances = (): number =>
      countInstances(tiling.input, gridLoops, tiling.getTileSize);
    if (countGridInstances() >= BALANCED_INSTANCES_PER_THREAD * threadCount) return;

    const parameters = gridLoops.flatMap((loop) => (this.canSplit(loop) ? [loop.tileSize] : []));
    const estimateTime = (): number =>
      Math.ceil(countGridInstances() / threadCount) *
      parameters.reduce((count, parameter) => count * tiling.getTileSize(parameter), 1) *
      (1 + this.estimateInstanceOverhead(gridLoops, parameters));
    const initialSizes = parameters.map(tiling.getTileSize);
    let best = { time: estimateTime(), sizes: initialSizes };

    // Tries the ways to multiply the tile counts of the parameters from `index` on by factors whose
    // product is about `maxFactor` or less, also with each count rounded up to whole threads.
    const search = (index: number, maxFactor: number): void => {
      if (index === parameters.length) {
        const time = estimateTime();
        if (time < best.time * MAX_IMPROVED_TIME_RATIO)
          best = { time, sizes: parameters.map(tiling.getTileSize) };
        return;
      }
      const extent = tiling.getTiledExtent(parameters[index]);
      const initialCount = Math.ceil(extent / initialSizes[index]);
      for (let factor = 1; factor <= maxFactor; factor++) {
        const count = initialCount * factor;
        for (const tileCount of new Set([count, roundUp(count, threadCount)])) {
          const maxSize = Math.min(initialSizes[index], Math.ceil(extent / tileCount));
          this.setBalancedTileSize(parameters[index], maxSize);
          search(index + 1, Math.ceil(maxFactor / factor));
        }
      }
    };
    search(0, threadCount);
    parameters.forEach((parameter, index) => tiling.tileSizes.set(parameter, best.sizes[index]));
  }

  /** Sets `parameter` to the smallest aligned size that needs no more tiles than `targetSize` does. */
  private setBalancedTileSize(parameter: TileSizeParameter, targetSize: number): void {
    const extent = this.tiling.getTiledExtent(parameter);
    const { sizeMultiple, minSize, maxSize } = this.getConstraints(parameter);
    const tileCount = Math.ceil(extent / Math.max(1, Math.floor(targetSize)));
    const balancedSize = Math.ceil(extent / tileCount);
    const canStayUnaligned = balancedSize < sizeMultiple && minSize < sizeMultiple;
    const alignedSize = canStayUnaligned ? balancedSize : roundUp(balancedSize, sizeMultiple);
    const size = Math.min(extent, alignedSize, Math.max(balancedSize, maxSize));
    this.tiling.tileSizes.set(parameter, size);
  }

  /** Shrinks the tunable sizes in `shape`, smallest minimum first, until it has `maxElements`. */
  private shrinkToBudget(shape: Shape, maxElements: number): void {
    const { tiling } = this;
    const getMinSize = (parameter: TileSizeParameter): number =>
      this.getConstraints(parameter).minSize;
    const parameters = tiling.tunableTileSizes
      .filter((parameter) =>
        shape.some((dimension) => getTileSizeParameter(dimension) === parameter),
      )
      .sort((a, b) => getMinSize(a) - getMinSize(b));
    for (const parameter of parameters) {
      const excessRatio = tiling.countElements(shape) / maxElements;
      if (excessRatio <= 1) return;
      const size = tiling.getTileSize(parameter);
      const targetSize = Math.max(getMinSize(parameter), size / excessRatio);
      this.setBalancedTileSize(parameter, Math.min(size, targetSize));
    }
  }

  private getReusedTileBudget(): number {
    const { tiling } = this;
    const { cpu, analysis } = tiling;
    if (analysis.matmuls.length === 0) return REUSED_TILE_BYTES;
    const hasReuse = analysis.matmuls.some(
      ({ m, n }) => Math.min(tiling.getExtent(m), tiling.getExtent(n)) > cpu.maxUnvectorizedExtent,
    );
    return (hasReuse ? COMPUTE_BOUND_L2_MULTIPLE : SKINNY_L2_MULTIPLE) * cpu.l2CacheBytes;
  }

  /** Returns true if `analysis.accesses[index]` is neither transposed nor reduced across its rows. */
  private isStreamedInOrder({ shape }: Access, index: number): boolean {
    const { contiguousDimensions, analysis } = this.tiling;
    return ![...analysis.reducedDimensions, ...contiguousDimensions].some(
      (dimension) =>
        dimension && shape.includes(dimension) && dimension !== contiguousDimensions[index],
    );
  }

  /**
   * Returns true if load balancing may shrink the tile size of `loop`. A short contiguous axis is
   * not split, because every program instance would then touch every cache line.
   */
  private canSplit(loop: Loop): loop is Loop & { tileSize: TileSizeParameter } {
    const { tiling } = this;
    if (!loop.tileSize || !tiling.tunableTileSizes.includes(loop.tileSize)) return false;
    return (
      tiling.input.getLoopExtent(loop) > tiling.cpu.maxUnvectorizedExtent ||
      tiling.analysis.accesses.some((access) => tiling.getAccessStride(access, loop) > 1)
    );
  }

  /** Returns the fixed cost of one program instance, as a fraction of its useful work. */
  private estimateInstanceOverhead(
    gridLoops: readonly Loop[],
    parameters: readonly TileSizeParameter[],
  ): number {
    const { tiling } = this;
    const matmul = tiling.analysis.matmuls.find(({ loops }) => loops.includes(gridLoops[0]));
    if (matmul) {
      return (
        RHS_PACKING_COST_ROWS / tiling.getExtent(matmul.m) +
        LHS_READING_COST_COLUMNS / tiling.getExtent(matmul.n)
      );
    }
    // Each axis wastes up to one multiple in its last, partial iteration.
    return parameters.reduce(
      (sum, parameter) =>
        sum + (this.getConstraints(parameter).sizeMultiple - 1) / tiling.getTileSize(parameter),
      0,
    );
  }
}

const roundUp = (value: number, multiple: number): number => Math.ceil(value / multiple) * multiple;
