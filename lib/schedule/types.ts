// The input and the output of a cost model, and the queries on them that both cost models use.

import { getOwningLoop, type Polynomial } from "../ir/polynomial.js";
import type { Loop, Program, TileSizeParameter } from "../ir/program.js";
import type { Directives, Schedule } from "./directives.js";
import type {
  CpuLoweringOptions,
  DeviceSpecialization,
  MatmulLowering,
  Specialization,
} from "./specialization.js";

/** A program, with the sizes and strides of one call. */
export interface ScheduleInput {
  program: Program;
  /** Returns an upper bound on `loop.to - loop.from`, or an estimate if that depends on data. */
  getLoopExtent(loop: Loop): number;
  /** Returns the value of `dimension`, which must not be the extent of a loop's tile. */
  evaluateDimension(dimension: Polynomial): number;
  /** Returns the strides of a tensor parameter or a `temp`, in elements. */
  getStrides(tensorName: string): readonly number[];
}

export interface ScheduleDecision {
  schedule: Schedule;
  threadCount: number;
  /** The static upper bound on each tile size that the source does not fix. */
  maxTileSizes: Record<string, number>;
  /** The ascending size buckets: a sliced size is bounded by the first that is at least its value. */
  sliceBuckets?: readonly number[];
  /** The static upper bounds on sliced dimensions such as `N - 2`, by polynomial key. */
  maxSliceExtents?: Record<string, number>;
  loweringOptions?: CpuLoweringOptions;
  device?: DeviceSpecialization;
  /**
   * Returns the decision for each of `KernelAnalysis.matmuls`. It must be valid for every call that
   * shares `specialization`, so it must not depend on the sizes of this call.
   */
  selectMatmulLowerings(specialization: Omit<Specialization, "matmuls">): MatmulLowering[];
}

/** Returns the tile size of the loop whose tile extent `dimension` is, if there is one. */
export const getTileSizeParameter = (dimension?: Polynomial): TileSizeParameter | undefined =>
  dimension && getOwningLoop(dimension)?.tileSize;

/** Returns the size that a `tile` directive gives to a tile size, if any. */
export const getRequestedTileSize = (
  { tile }: Directives,
  { name }: TileSizeParameter,
): number | undefined => (tile && Object.hasOwn(tile, name) ? tile[name] : undefined);

/** Returns the largest extent among the loops that `tileSize` tiles, and at least 1. */
export const getMaxTiledExtent = (input: ScheduleInput, tileSize: TileSizeParameter): number =>
  Math.max(1, ...tileSize.loops.map((loop) => input.getLoopExtent(loop)));

/** Returns the number of program instances of the grid whose loops are `gridLoops`. */
export const countInstances = (
  input: ScheduleInput,
  gridLoops: readonly Loop[],
  getTileSize: (tileSize: TileSizeParameter) => number,
): number =>
  gridLoops.reduce((count, loop) => {
    const step = loop.tileSize ? getTileSize(loop.tileSize) : 1;
    return count * Math.ceil(input.getLoopExtent(loop) / step);
  }, 1);
