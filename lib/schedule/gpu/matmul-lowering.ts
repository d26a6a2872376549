// Selects the algorithm of each matmul on a GPU. The emitter writes it on the operation, and
// `tile-distribute-to-threads` obeys it or fails.

import type { MatmulInfo } from "../../analysis/matmuls.js";
import { getElementSize, isFloat } from "../../ir/dtype.js";
import type { Shape } from "../../ir/program.js";
import type { GpuMatmulLowering } from "../specialization.js";
import { getMaxExtent, type StaticShapes } from "../static-shapes.js";
import { roundUpToPower } from "./tiling.js";

/**
 * The size limit of each operand and of the result of an `mma` matmul, in elements per thread. Its
 * code is fully unrolled and keeps the result in registers, of which a thread has 255.
 */
const MAX_MMA_ELEMENTS_PER_THREAD = 256;

/** Returns true if `mma.sync` supports the rank and the element types of `matmul`. */
export function hasMmaInstruction({ lhs, rhs, batchShape, accumulatorType }: MatmulInfo): boolean {
  if (batchShape.length > 0 || getElementSize(accumulatorType) !== 4) return false;
  if (isFloat(accumulatorType))
    return lhs.dtype === rhs.dtype && (lhs.dtype === "f16" || lhs.dtype === "bf16");
  // The operands may differ in signedness.
  return getElementSize(lhs.dtype) === 1 && getElementSize(rhs.dtype) === 1;
}

/** Returns an upper bound on the padded element count of `shape`; Infinity if it is dynamic. */
function countMaxPaddedElements(shapes: StaticShapes, shape: Shape): number {
  return shape.reduce((count, dimension) => {
    const maxExtent = getMaxExtent(shapes, dimension);
    return maxExtent === undefined ? Infinity : count * roundUpToPower(Number(maxExtent));
  }, 1);
}

/** Selects tensor cores if they support `matmul` and its tiles fit `threadCount` threads. */
export function selectMatmulLowering(
  matmul: MatmulInfo,
  shapes: StaticShapes,
  threadCount: number,
): GpuMatmulLowering {
  const { lhs, rhs, m, n, isChained } = matmul;
  const fitsInRegisters = [lhs.shape, rhs.shape, [m, n]].every(
    (shape) => countMaxPaddedElements(shapes, shape) <= MAX_MMA_ELEMENTS_PER_THREAD * threadCount,
  );
  return {
    algorithm: hasMmaInstruction(matmul) && fitsInRegisters ? "mma" : "fma",
    chained: isChained,
  };
}
