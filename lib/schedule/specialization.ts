// Every decision that determines the generated code of a kernel. Calls whose specializations are
// equal share one compiled kernel.

import type { CachePolicy, MatmulAlgorithm } from "../ir/dialect-attributes.generated.js";
import type { Scalar } from "../ir/dtype.js";
import type { Schedule } from "./directives.js";

/** The decisions for a whole CPU kernel that no directive controls. */
export interface CpuLoweringOptions {
  /**
   * "cached" if the tensors fit in L2, "prefetch" if they do not, and "non_temporal" if they exceed
   * the last-level cache, so that stores should bypass it.
   */
  cachePolicy: CachePolicy;
  /** Whether the program instances of a grid run on several threads. */
  parallelizeGrids: boolean;
  /** Raises the target's threshold of that name, so that short rows are vectorized across rows. */
  maxUnvectorizedExtent?: number;
  /** Whether matmuls with a small K may set `CpuMatmulLowering.mergeKLoops`. */
  mergeKLoops?: true;
  /** Whether padded loads in a loop read from a padded copy that is made before the loop. */
  hoistPadding?: true;
  /** The number of private copies of each tensor that a grid updates atomically. */
  privateCopyCount?: number;
  /** The number of threads among which one operation outside a parallel grid is partitioned. */
  intraOpThreadCount?: number;
}

/** The attributes of one `tile.matmul` on a CPU. ComputeOps.td specifies their meaning. */
export interface CpuMatmulLowering {
  algorithm: Exclude<MatmulAlgorithm, GpuMatmulLowering["algorithm"]>;
  fuseRhsConversion?: true;
  mergeKLoops?: true;
  prepackedRhs?: true;
}

/** The attributes of one `tile.matmul` on a GPU. */
export interface GpuMatmulLowering {
  algorithm: Extract<MatmulAlgorithm, "mma" | "fma">;
  chained?: boolean;
}

export type MatmulLowering = CpuMatmulLowering | GpuMatmulLowering;

/** What only GPU code is specialized on. Its tile sizes are constants, equal to their bounds. */
export interface DeviceSpecialization {
  maxSharedBytes: number;
  /** By size: a power of two that divides it. */
  sizeDivisors: Record<string, number>;
  /** By tensor: a power of two that divides each of its dynamic strides. */
  strideDivisors: Record<string, number>;
}

export interface Specialization {
  /** The values of the specialized sizes and of the `const` parameters. */
  constants: Record<string, Scalar>;
  /** By tensor parameter: its static strides, with null for each dynamic one. */
  strides: Record<string, (number | null)[]>;
  /** Maps each input that is updated in place to the output that shares its memory. */
  aliases: Record<string, string>;
  /** Maps each bound matrix that is packed into micro-panels to the dimension that they divide. */
  packedDimensions: Record<string, number>;
  /** Set for code that C calls: tensors are row-major, and the code checks the shape constraints. */
  isStandalone?: boolean;
  /** Set if the code also checks the indices that are usually checked before the launch. */
  shouldCheckIndices?: boolean;
  /** The indices in `Program.loops` of the loops whose bounds the code checks for overflow. */
  checkedLoops: number[];
  /** The static upper bound on each tile size that the source does not fix. */
  maxTileSizes: Record<string, number>;
  /** The static upper bounds on dynamic sliced dimensions, by polynomial key. */
  maxSliceExtents: Record<string, number>;
  schedule: Omit<Schedule, "tile">;
  loweringOptions?: CpuLoweringOptions;
  device?: DeviceSpecialization;
  /**
   * The decision for each of `KernelAnalysis.matmuls`. The emitter writes it on the operation, and
   * the passes obey it or fail. It is a function of the other fields, so it adds no specializations.
   */
  matmuls: MatmulLowering[];
}

/** Returns a string that is equal for two specializations exactly if they are equal. */
export const computeSpecializationKey = (specialization: Specialization): string =>
  JSON.stringify(specialization, (_, value: unknown) => {
    const isLossyInJson =
      typeof value === "bigint" ||
      (typeof value === "number" && (!Number.isFinite(value) || Object.is(value, -0)));
    return isLossyInJson ? `${typeof value} ${value}` : value;
  });
