// The GPU cost model, which selects every part of a schedule that the directives leave unspecified.
//
// 1. Each matmul starts with tile sizes that saturate the tensor cores or the FMA units.
// 2. Those sizes shrink to fit in shared memory, and to give the multiprocessors enough instances.
// 3. The warp count follows from the size of the accumulators, or else of the largest tile.
// 4. The other tile sizes double from 1 while every tile stays within a register budget.
//
// The constants are derived from the resources of an A100, and not from measurements.

import { computeAxisStrides } from "../../analysis/contiguity.js";
import { getKernelAnalysis, type KernelAnalysis } from "../../analysis/kernel-analysis.js";
import type { MatmulInfo } from "../../analysis/matmuls.js";
import { getElementSize } from "../../ir/dtype.js";
import { getOwningLoop, type Polynomial } from "../../ir/polynomial.js";
import type { Shape, Tensor, TileSizeParameter } from "../../ir/program.js";
import type { DeviceDescription } from "../../native/types.js";
import type { Directives } from "../directives.js";
import {
  countInstances,
  getTileSizeParameter,
  type ScheduleDecision,
  type ScheduleInput,
} from "../types.js";
import { MAX_WARP_COUNT, MIN_ASYNC_COPY_BYTES, MMA_EXTENT, WARP_SIZE } from "./hardware.js";
import { hasMmaInstruction, selectMatmulLowering } from "./matmul-lowering.js";
import { computeDivisors, computeMaxSliceExtents, type Divisors } from "./shape-specialization.js";
import { estimateSharedBytes } from "./shared-memory.js";
import { GpuTiling } from "./tiling.js";

/** The initial M and N tile size, in elements. Its accumulators fill the registers of 4 warps. */
const MATMUL_TILE_SIZE = 128;
/** The same for 64-bit operands, whose accumulators take two registers each. */
const WIDE_MATMUL_TILE_SIZE = 64;
/** The initial K tile size, in bytes: two memory sectors, and two `mma.sync` instructions. */
const K_TILE_BYTES = 64;
/** The minimum initial K tile size, in elements, which amortizes the barrier of each iteration. */
const MIN_K_TILE_SIZE = 16;
/** The initial tile sizes of a tiled chain, in elements. It has two accumulators live at once. */
const CHAIN_TILE_SIZES = { mma: { m: 128, n: 64 }, fma: { m: 64, n: 32 } };
/** The minimum initial tile size of an FMA matmul, in elements: one vector of f32. */
const MIN_FMA_TILE_SIZE = 4;
/** Occupancy does not shrink a tile size below this many elements, since operand reuse would drop. */
const MIN_OCCUPANCY_TILE_SIZE = 64;

/** Pipeline stages by default: two copies are in flight during each iteration's matmul. */
const DEFAULT_STAGE_COUNT = 3;
/** Pipeline stages of a tiled chain, whose iterations are long enough to hide one copy. */
const CHAIN_STAGE_COUNT = 2;
/** Shared bytes per thread block by default. Two such blocks fit an A100's multiprocessor. */
const DEFAULT_SHARED_BUDGET_BYTES = 80 << 10;

/** A multiprocessor has four warp schedulers, so a thread block has at least four warps by default. */
const MIN_DEFAULT_WARP_COUNT = 4;
/** With 8 warps each thread can still have 255 registers, and with 16 warps it can have 128. */
const MAX_DEFAULT_WARP_COUNT = { matmul: 8, other: 16 };
/**
 * The accumulator budget per thread, in bytes. The FMA algorithm also keeps operands in registers,
 * and a tiled chain keeps a second accumulator and the temporaries of its elementwise operations.
 */
const ACCUMULATOR_BYTES_PER_THREAD = { mma: 512, fma: 256 };
const CHAIN_ACCUMULATORS_PER_THREAD = 32;
/**
 * The tile budget per thread, in elements. A reduction amortizes its shuffles over many elements,
 * and each gathered element also needs registers for its address and its predicate.
 */
const ELEMENTS_PER_THREAD = { reduction: 32, elementwise: 16, gather: 4 };
/** Tile sizes grow only up to a power of this base, so that short loops share specializations. */
const LOOP_EXTENT_BUCKET_BASE = 4;

class GpuCostModel {
  private readonly analysis: KernelAnalysis;
  private readonly tiling: GpuTiling;
  private readonly divisors: Divisors;
  /** The tunable tile sizes that are dimensions of a matmul, in the order of their assignment. */
  private readonly matmulTileSizes = new Set<TileSizeParameter>();
  /** Whether a matmul's result is the left operand of another along a tiled K, as in attention. */
  private readonly hasTiledChain: boolean;
  /** Whether any access is padded, masked or indirect, and so moves one element at a time. */
  private readonly hasGathers: boolean;
  private readonly tileShapes: Shape[];

  constructor(
    private readonly input: ScheduleInput,
    private readonly directives: Directives,
    private readonly device: DeviceDescription,
  ) {
    this.analysis = getKernelAnalysis(input.program);
    this.tiling = new GpuTiling(input, directives);
    this.divisors = computeDivisors(input);
    const { matmuls, accesses, computedTiles } = this.analysis;
    this.hasTiledChain = matmuls.some(
      ({ lhsProducers, k }) => lhsProducers.length > 0 && getOwningLoop(k) !== undefined,
    );
    this.hasGathers = accesses.some(
      ({ paddingMode, mask, indices }) =>
        paddingMode ?? mask ?? indices.some(({ value }) => !value.affine),
    );
    this.tileShapes = [...computedTiles, ...accesses].map(({ shape }) => shape);
  }

  selectSchedule(): ScheduleDecision {
    const { matmuls } = this.analysis;
    for (const matmul of matmuls) this.initializeMatmulTileSizes(matmul);
    const stages = this.fitSharedMemory();
    this.shrinkTilesForOccupancy();
    const warps = this.selectWarpCount();
    this.growTileSizes(warps * WARP_SIZE * this.selectElementsPerThread());

    const tile = this.tiling.toDirective();
    const { order = [], unroll = {}, fuse = true } = this.directives;
    return {
      schedule: { tile, vectorize: 1, parallel: true, order, unroll, fuse, warps, stages },
      maxTileSizes: tile,
      threadCount: 1,
      maxSliceExtents: computeMaxSliceExtents(this.tiling),
      device: { maxSharedBytes: this.device.maxSharedBytes, ...this.divisors },
      selectMatmulLowerings: (shapes) =>
        matmuls.map((matmul) => selectMatmulLowering(matmul, shapes, warps * WARP_SIZE)),
    };
  }

  /** Sets the tunable tile sizes of `matmul` that no earlier matmul has set. */
  private initializeMatmulTileSizes(matmul: MatmulInfo): void {
    const { tiling, matmulTileSizes } = this;
    const isMma = hasMmaInstruction(matmul);
    const initializeSize = (dimension: Polynomial, preferredSize: number): void => {
      const parameter = getTileSizeParameter(dimension);
      if (!parameter || !tiling.tunableSizes.includes(parameter) || matmulTileSizes.has(parameter))
        return;
      const minSize = isMma ? MMA_EXTENT : MIN_FMA_TILE_SIZE;
      const maxUsefulSize = Math.max(minSize, tiling.getPaddedLoopExtent(parameter));
      tiling.setSize(parameter, Math.min(preferredSize, maxUsefulSize));
      matmulTileSizes.add(parameter);
    };

    if (this.hasTiledChain) {
      // The K of a chain's consumer is the N of its producer.
      const { m, n } = CHAIN_TILE_SIZES[isMma ? "mma" : "fma"];
      initializeSize(matmul.m, m);
      initializeSize(matmul.n, n);
      return;
    }
    const operandBytes = getElementSize(matmul.operandType);
    const outerSize = operandBytes < 8 ? MATMUL_TILE_SIZE : WIDE_MATMUL_TILE_SIZE;
    initializeSize(matmul.m, outerSize);
    initializeSize(matmul.n, outerSize);
    initializeSize(matmul.k, Math.max(K_TILE_BYTES / operandBytes, MIN_K_TILE_SIZE));
  }

  /** Halves the largest of `candidates` that stays at least `minSize`. Returns false if none does. */
  private tryHalveLargestSize(candidates: Iterable<TileSizeParameter>, minSize: number): boolean {
    const { tiling } = this;
    const [largest] = [...candidates].sort((a, b) => tiling.getSize(b) - tiling.getSize(a));
    if (!largest || tiling.getSize(largest) < 2 * minSize) return false;
    tiling.setSize(largest, tiling.getSize(largest) / 2);
    return true;
  }

  /**
   * Shrinks the matmul tiles, and then the pipeline, until the estimated shared memory fits. Returns
   * the stage count. Throws if the directives alone exceed the device's limit.
   */
  private fitSharedMemory(): number {
    const { directives, hasTiledChain } = this;
    const { matmuls } = this.analysis;
    const { maxSharedBytes, name: deviceName } = this.device;
    let stageCount = directives.stages ?? (hasTiledChain ? CHAIN_STAGE_COUNT : DEFAULT_STAGE_COUNT);
    const estimateBytes = (): number => estimateSharedBytes(matmuls, this.tiling, stageCount);

    const budgetBytes = hasTiledChain ? maxSharedBytes : DEFAULT_SHARED_BUDGET_BYTES;
    while (estimateBytes() > budgetBytes)
      if (!this.tryHalveLargestSize(this.matmulTileSizes, MMA_EXTENT)) break;
    if (directives.stages === undefined)
      while (estimateBytes() > maxSharedBytes && stageCount > 1) stageCount--;

    // No schedule can shrink a slice or a fixed tile size, so such an operand stays in global memory.
    const isSetBySchedule = (dimension: Polynomial): boolean => {
      const loop = getOwningLoop(dimension);
      return loop !== undefined && !loop.tileSize?.fixedSize;
    };
    if (
      estimateBytes() > maxSharedBytes &&
      matmuls.every(({ m, k, n }) => [m, k, n].every(isSetBySchedule))
    )
      throw this.createScheduleError(
        `an estimated ${estimateBytes()} bytes of shared memory, but the limit of ${deviceName} is ${maxSharedBytes}`,
        stageCount > 1 ? "use smaller block sizes or fewer stages" : "use smaller block sizes",
      );
    return stageCount;
  }

  /** Shrinks the matmul tiles of each grid while twice its instances would still run in one wave. */
  private shrinkTilesForOccupancy(): void {
    const { input, tiling, device } = this;
    for (const { loops } of input.program.grids) {
      const gridTileSizes = [...this.matmulTileSizes].filter((parameter) =>
        loops.some(({ tileSize }) => tileSize === parameter),
      );
      while (2 * countInstances(input, loops, tiling.getSize) <= device.multiprocessorCount)
        if (!this.tryHalveLargestSize(gridTileSizes, MIN_OCCUPANCY_TILE_SIZE)) break;
    }
  }

  /** Returns a power of two. Throws if the `warps` directive exceeds the hardware limit. */
  private selectWarpCount(): number {
    const { warps: requestedCount } = this.directives;
    if (requestedCount !== undefined) {
      if (requestedCount <= MAX_WARP_COUNT) return 2 ** Math.floor(Math.log2(requestedCount));
      throw this.createScheduleError(
        `${requestedCount} warps per thread block, but the limit is ${MAX_WARP_COUNT}`,
        "use fewer warps",
      );
    }
    const { tiling } = this;
    const { matmuls } = this.analysis;
    const hasMatmuls = matmuls.length > 0;
    const threadCounts = hasMatmuls
      ? matmuls.map(
          (matmul) =>
            tiling.countPaddedElements([matmul.m, matmul.n]) / this.getMaxAccumulatorCount(matmul),
        )
      : this.tileShapes.map(
          (shape) => tiling.countPaddedElements(shape) / ELEMENTS_PER_THREAD.reduction,
        );
    return Math.min(
      Math.max(MIN_DEFAULT_WARP_COUNT, ...threadCounts.map((count) => count / WARP_SIZE)),
      MAX_DEFAULT_WARP_COUNT[hasMatmuls ? "matmul" : "other"],
    );
  }

  /** Returns the accumulator budget of `matmul`, in elements per thread. */
  private getMaxAccumulatorCount(matmul: MatmulInfo): number {
    if (this.hasTiledChain) return CHAIN_ACCUMULATORS_PER_THREAD;
    const budgetBytes = ACCUMULATOR_BYTES_PER_THREAD[hasMmaInstruction(matmul) ? "mma" : "fma"];
    const count = budgetBytes / getElementSize(matmul.accumulatorType);
    // An operand that `cp.async` cannot copy is staged in registers, which take half of the budget.
    const hasUnalignedRows =
      getElementSize(matmul.operandType) < MIN_ASYNC_COPY_BYTES &&
      Object.values(this.divisors.strideDivisors).includes(1);
    return this.hasGathers || hasUnalignedRows ? count / 2 : count;
  }

  private selectElementsPerThread(): number {
    if (this.analysis.reducedDimensions.length > 0) return ELEMENTS_PER_THREAD.reduction;
    return this.hasGathers ? ELEMENTS_PER_THREAD.gather : ELEMENTS_PER_THREAD.elementwise;
  }

  /** Returns the tile sizes of the axes along which some tensor is accessed contiguously. */
  private findContiguousTileSizes(): Set<TileSizeParameter | undefined> {
    const dimensions = this.analysis.accesses.flatMap((access) => {
      const tensorStrides = this.input.getStrides((access.source as Tensor).name);
      const axisStrides = computeAxisStrides(access, tensorStrides);
      return access.shape.filter((_, axis) => axisStrides[axis] === 1);
    });
    return new Set(dimensions.map(getTileSizeParameter));
  }

  /** Doubles the other tunable tile sizes, smallest first, while no tile exceeds `maxTileElements`. */
  private growTileSizes(maxTileElements: number): void {
    const { tiling } = this;
    // A contiguous axis stays one warp's width ahead of the others, so that accesses are coalesced.
    const contiguousSizes = this.findContiguousTileSizes();
    const getWeightedSize = (parameter: TileSizeParameter): number =>
      tiling.getSize(parameter) / (contiguousSizes.has(parameter) ? WARP_SIZE : 1);
    const canDouble = (parameter: TileSizeParameter): boolean => {
      const loopExtent = tiling.getPaddedLoopExtent(parameter, LOOP_EXTENT_BUCKET_BASE);
      if (tiling.getSize(parameter) >= Math.min(loopExtent, maxTileElements)) return false;
      return this.tileShapes
        .filter((shape) => shape.some((dimension) => getTileSizeParameter(dimension) === parameter))
        .every((shape) => 2 * tiling.countPaddedElements(shape) <= maxTileElements);
    };

    const candidates = new Set(tiling.tunableSizes).difference(this.matmulTileSizes);
    while (candidates.size > 0) {
      const [smallest] = [...candidates].sort((a, b) => getWeightedSize(a) - getWeightedSize(b));
      if (canDouble(smallest)) tiling.setSize(smallest, 2 * tiling.getSize(smallest));
      else candidates.delete(smallest);
    }
  }

  private createScheduleError(requirement: string, hint: string): Error {
    const { source, span, name } = this.input.program;
    return source.createError(span, `this schedule of ${name} requires ${requirement}`, hint);
  }
}

/** Returns the schedule of `input` on `device`, which follows `directives` where they are given. */
export const selectGpuSchedule = (
  input: ScheduleInput,
  directives: Directives,
  device: DeviceDescription,
): ScheduleDecision => new GpuCostModel(input, directives, device).selectSchedule();
