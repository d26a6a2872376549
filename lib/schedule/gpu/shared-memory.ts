// An estimate of the shared memory that a schedule uses, from which the cost model selects tile
// sizes. It counts only matmul operands. The exact allocation is made by
// `tile-distribute-to-threads`, which keeps any buffer that exceeds the limit in global memory.

import type { MatmulInfo } from "../../analysis/matmuls.js";
import { getElementSize, isFloat } from "../../ir/dtype.js";
import { getOwningLoop, type Polynomial } from "../../ir/polynomial.js";
import { hasMmaInstruction } from "./matmul-lowering.js";
import type { GpuTiling } from "./tiling.js";

const isTiledBySequentialLoop = (dimension: Polynomial): boolean =>
  getOwningLoop(dimension)?.isGrid === false;

/** The accumulator layout of a 16-bit `mma.sync` is also the layout of its left operand. */
const isLhsInRegisters = (matmul: MatmulInfo): boolean =>
  matmul.lhsProducers.length > 0 && hasMmaInstruction(matmul) && isFloat(matmul.operandType);

/** Returns the estimated bytes per thread block, with a software pipeline of `stageCount` stages. */
export function estimateSharedBytes(
  matmuls: readonly MatmulInfo[],
  tiling: GpuTiling,
  stageCount: number,
): number {
  let byteCount = 0;
  for (const matmul of matmuls) {
    const { lhs, rhs } = matmul;
    for (const { shape, dtype } of isLhsInRegisters(matmul) ? [rhs] : [lhs, rhs]) {
      const bufferCount = shape.some(isTiledBySequentialLoop) ? stageCount : 1;
      byteCount += bufferCount * tiling.countPaddedElements(shape) * getElementSize(dtype);
    }
  }
  return byteCount;
}
