// The tile sizes that the CPU cost model is refining for one call, and the estimates that follow
// from them and from the layout of the call's tensors.

import { computeAxisStrides, computeLoopStride } from "../../analysis/contiguity.js";
import { getKernelAnalysis, type KernelAnalysis } from "../../analysis/kernel-analysis.js";
import type { WorkEstimate } from "../../analysis/work-estimates.js";
import { type DType, getElementSize } from "../../ir/dtype.js";
import { getOwningLoop, type Polynomial } from "../../ir/polynomial.js";
import {
  type Access,
  getTensorParameters,
  type Loop,
  type Shape,
  type Tensor,
  type TileSizeParameter,
} from "../../ir/program.js";
import type { CpuDescription } from "../../native/types.js";
import type { Directives } from "../directives.js";
import {
  getMaxTiledExtent,
  getRequestedTileSize,
  getTileSizeParameter,
  type ScheduleInput,
} from "../types.js";
import {
  hasPaddedLoadsInLoops,
  selectMaxUnvectorizedExtent,
  shouldMergeKLoops,
} from "./profitability.js";
import { selectUnrollFactors } from "./unrolling.js";

/** Tensors count as exceeding L2 above this multiple of its size, since part of them stays (empirical). */
const L2_OVERFLOW_FACTOR = 2;

/** Returns the number of elements of type `dtype` in a vector of `f32Lanes` lanes of f32. */
export const countLanes = (f32Lanes: number, dtype: DType): number =>
  (f32Lanes * getElementSize("f32")) / getElementSize(dtype);

/** Returns NR: the number of columns in the full register tile, and so in a micro-panel of B. */
export const getMicroPanelWidth = (cpu: CpuDescription, accumulatorType: DType): number =>
  cpu.registerTileVectors * countLanes(cpu.vectorLanes, accumulatorType);

export class Tiling {
  readonly analysis: KernelAnalysis;
  /** The current value of each tile size. A tunable one starts as the extent of its loops. */
  readonly tileSizes = new Map<TileSizeParameter, number>();
  /** The tile sizes that neither the source nor a directive fixes. */
  readonly tunableTileSizes: TileSizeParameter[] = [];
  /** The total size of the tensor parameters. */
  readonly tensorBytes: number;
  readonly exceedsL2Cache: boolean;
  /**
   * Whether a matmul consumes the result of another along a tiled dimension, as in attention. One
   * tile size is then the N of the first and the K of the second.
   */
  readonly hasTiledMatmulChain: boolean;
  /** For each of `analysis.accesses`: the dimension along which it is worth vectorizing, if any. */
  readonly contiguousDimensions: (Polynomial | undefined)[];

  // The decisions that are taken before tiling, because they affect the tile sizes.
  readonly maxUnvectorizedExtent?: number;
  readonly mergeKLoops: boolean;
  readonly unrollFactors: Record<string, number>;
  readonly hasPaddedLoadsInLoops: boolean;

  private readonly tiledExtents = new Map<TileSizeParameter, number>();

  constructor(
    readonly input: ScheduleInput,
    directives: Directives,
    readonly cpu: CpuDescription,
  ) {
    const { program } = input;
    this.analysis = getKernelAnalysis(program);
    for (const parameter of program.tileSizes.values()) {
      const tiledExtent = getMaxTiledExtent(input, parameter);
      const size = parameter.fixedSize
        ? input.evaluateDimension(parameter.fixedSize)
        : getRequestedTileSize(directives, parameter);
      this.tiledExtents.set(parameter, tiledExtent);
      this.tileSizes.set(parameter, Math.min(size ?? Infinity, tiledExtent));
      if (size === undefined) this.tunableTileSizes.push(parameter);
    }
    this.tensorBytes = getTensorParameters(program).reduce(
      (sum, { shape, dtype }) => sum + this.countElements(shape) * getElementSize(dtype),
      0,
    );
    this.exceedsL2Cache = this.tensorBytes > L2_OVERFLOW_FACTOR * cpu.l2CacheBytes;
    this.hasTiledMatmulChain = this.analysis.matmuls.some(
      ({ lhsProducers, k }) => lhsProducers.length > 0 && getOwningLoop(k),
    );
    this.maxUnvectorizedExtent = selectMaxUnvectorizedExtent(this);
    this.mergeKLoops = shouldMergeKLoops(this);
    this.contiguousDimensions = this.analysis.accesses.map((access) =>
      this.findContiguousDimension(access),
    );
    this.unrollFactors = selectUnrollFactors(this);
    this.hasPaddedLoadsInLoops = hasPaddedLoadsInLoops(this);
  }

  /** Returns the largest extent among the loops that `parameter` tiles. */
  getTiledExtent = (parameter: TileSizeParameter): number => this.tiledExtents.get(parameter) ?? 1;

  getTileSize = (parameter: TileSizeParameter): number => this.tileSizes.get(parameter) ?? 1;

  /** Returns the extent of `dimension` in a full tile. */
  getExtent(dimension: Polynomial): number {
    const parameter = getTileSizeParameter(dimension);
    return parameter
      ? this.getTileSize(parameter)
      : Math.max(0, this.input.evaluateDimension(dimension));
  }

  countElements(shape: Shape): number {
    return shape.reduce((count, dimension) => count * this.getExtent(dimension), 1);
  }

  /** Returns the trip count of the nest of `loops`, in which a partial tile counts as a fraction. */
  countIterations(loops: readonly Loop[]): number {
    return loops.reduce((count, loop) => {
      const step = loop.tileSize ? this.getTileSize(loop.tileSize) : 1;
      return count * (this.input.getLoopExtent(loop) / step);
    }, 1);
  }

  estimateCycles(work: readonly WorkEstimate[]): number {
    return work.reduce((cycles, { shape, loops, cyclesPerVector }) => {
      const vectorCount = Math.max(1, this.countElements(shape) / this.cpu.vectorLanes);
      return cycles + this.countIterations(loops) * cyclesPerVector * vectorCount;
    }, 0);
  }

  /** Returns the stride in elements of `access`, one of `analysis.accesses`, along `loop`. */
  getAccessStride(access: Access, loop: Loop): number {
    return computeLoopStride(access, this.getTensorStrides(access), loop);
  }

  /** Returns the largest stride along `loop` of a write, or of a read if no write moves along it. */
  getLoopStride(loop: Loop): number {
    const findMaxStride = (accesses: readonly Access[]): number =>
      Math.max(0, ...accesses.map((access) => this.getAccessStride(access, loop)));
    const { accesses } = this.analysis;
    return findMaxStride(accesses.filter(({ kind }) => kind !== "load")) || findMaxStride(accesses);
  }

  private getTensorStrides({ source }: Access): readonly number[] {
    return this.input.getStrides((source as Tensor).name);
  }

  /**
   * Returns the dimension of `access` with the smallest stride among those long enough for a vector,
   * if that stride is small enough for loads and shuffles to replace a gather.
   */
  private findContiguousDimension(access: Access): Polynomial | undefined {
    const maxUnvectorizedExtent = this.maxUnvectorizedExtent ?? this.cpu.maxUnvectorizedExtent;
    const strides = computeAxisStrides(access, this.getTensorStrides(access)).map((stride, axis) =>
      stride > 0 && this.getExtent(access.shape[axis]) > maxUnvectorizedExtent ? stride : Infinity,
    );
    const minStride = Math.min(...strides);
    return minStride <= this.cpu.maxUnvectorizedExtent
      ? access.shape[strides.lastIndexOf(minStride)]
      : undefined;
  }
}
