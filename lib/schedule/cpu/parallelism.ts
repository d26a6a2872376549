// Decides how many threads a call uses, and whether they divide the program instances of the grids
// or the elements of single operations.

import { CYCLES_PER_VECTOR, type WorkEstimate } from "../../analysis/work-estimates.js";
import { getElementSize } from "../../ir/dtype.js";
import { type Access, getTensorParameters, isZeroInitialized } from "../../ir/program.js";
import type { Directives } from "../directives.js";
import { countInstances } from "../types.js";
import { isSequentialLoop } from "./profitability.js";
import type { Tiling } from "./tiling.js";

/**
 * The estimated cycles that repay waking one thread, even on a core that shares no cache. The
 * estimate is accurate for a matmul and too high for other work, hence two values (empirical).
 */
const MIN_MATMUL_CYCLES_PER_THREAD = 4000;
const MIN_CYCLES_PER_THREAD = 10_000;
/** The estimated cycles below which one operation is not partitioned among threads (empirical). */
const MIN_INTRA_OP_CYCLES = 8000;
/**
 * An atomic update takes about 20 cycles and a plain one 2, so atomics on shared tensors are run in
 * parallel only if the other work is at least this multiple of the plain updates.
 */
const MIN_COMPUTE_TO_ATOMIC_RATIO = 5;
/** An atomic update of a contended cache line costs about this many plain updates (empirical). */
const CONTENDED_ATOMIC_COST_RATIO = 200;
/** The cycles of updates that repay initializing and reducing one private element (empirical). */
const MIN_UPDATE_CYCLES_PER_PRIVATE_ELEMENT = 4;
/** Bounds one private copy, as a multiple of the size of L2, since updates to it should hit a cache. */
const MAX_PRIVATE_COPY_L2_MULTIPLE = 4;
/** Tensors of narrower types are not privatized, since the copies are reduced in their own type. */
const MIN_PRIVATIZED_ELEMENT_BYTES = 4;

const getMinCyclesPerThread = ({ analysis }: Tiling): number =>
  analysis.matmuls.length > 0 ? MIN_MATMUL_CYCLES_PER_THREAD : MIN_CYCLES_PER_THREAD;

/**
 * Returns true if privatizing the atomically updated tensors across `threadCount` threads is
 * profitable. `updateCycles` is the cost of the updates without atomicity, and `computeCycles` that
 * of all other work.
 */
function shouldPrivatizeAtomics(
  tiling: Tiling,
  threadCount: number,
  computeCycles: number,
  updateCycles: number,
): boolean {
  const atomics = tiling.analysis.accesses.filter(
    ({ kind }) => kind !== "load" && kind !== "store",
  );
  // A grid inside a loop makes new copies in each iteration.
  const countCopiedElements = ({ source, loops }: Access): number => {
    const gridIndex = loops.findIndex(({ isGrid }) => isGrid);
    const outerLoops = loops.slice(0, Math.max(0, gridIndex));
    return tiling.countIterations(outerLoops) * tiling.countElements(source.shape);
  };
  const copiedElementCount = atomics.reduce((sum, access) => sum + countCopiedElements(access), 0);
  const canPrivatize = ({ source: { shape, dtype } }: Access): boolean =>
    getElementSize(dtype) >= MIN_PRIVATIZED_ELEMENT_BYTES &&
    tiling.countElements(shape) * getElementSize(dtype) <=
      MAX_PRIVATE_COPY_L2_MULTIPLE * tiling.cpu.l2CacheBytes;
  return (
    threadCount > 1 &&
    updateCycles * CONTENDED_ATOMIC_COST_RATIO > computeCycles &&
    computeCycles + updateCycles >= threadCount * getMinCyclesPerThread(tiling) &&
    threadCount * copiedElementCount <= updateCycles / MIN_UPDATE_CYCLES_PER_PRIVATE_ELEMENT &&
    atomics.every(canPrivatize)
  );
}

export interface Parallelism {
  /** The value of the `parallel` directive. */
  isParallel: boolean;
  threadCount: number;
  privatizeAtomics: boolean;
}

export function selectParallelism(
  tiling: Tiling,
  directives: Directives,
  maxThreads: number,
): Parallelism {
  const { analysis, cpu } = tiling;
  const computeCycles = tiling.estimateCycles(analysis.work);
  // Updates are scalar, so the cost of a vector applies to each element.
  const updateCycles = tiling.estimateCycles(analysis.atomicWork) * cpu.vectorLanes;
  const privatizeAtomics =
    directives.parallel !== false &&
    shouldPrivatizeAtomics(tiling, maxThreads, computeCycles, updateCycles);
  const isParallel =
    directives.parallel ??
    (privatizeAtomics || updateCycles * MIN_COMPUTE_TO_ATOMIC_RATIO <= computeCycles);
  const usefulThreads = Math.floor((computeCycles + updateCycles) / getMinCyclesPerThread(tiling));
  const threadCount = isParallel ? Math.max(1, Math.min(maxThreads, usefulThreads)) : 1;
  return { isParallel, threadCount, privatizeAtomics };
}

/**
 * Returns which operations should be partitioned among threads: "all" if every grid has at most one
 * program instance, "outsideGrids" if only those outside grids, and "none" if none is large enough.
 */
export function selectIntraOpScope(tiling: Tiling): "all" | "outsideGrids" | "none" {
  const { input, analysis } = tiling;
  const { program } = input;
  const hasSingleInstanceGrids = program.grids.every(
    ({ loops }) => countInstances(input, loops, tiling.getTileSize) <= 1,
  );
  const zeroFills = [...getTensorParameters(program), ...program.temps]
    .filter((tensor) => isZeroInitialized(program, tensor))
    .map(({ shape }) => ({ shape, loops: [], cyclesPerVector: CYCLES_PER_VECTOR.store }));
  const isProfitable = (work: WorkEstimate): boolean =>
    (hasSingleInstanceGrids || work.loops.every(isSequentialLoop)) &&
    tiling.estimateCycles([{ ...work, loops: [] }]) >= MIN_INTRA_OP_CYCLES;
  if (![...analysis.work, ...zeroFills].some(isProfitable)) return "none";
  return hasSingleInstanceGrids ? "all" : "outsideGrids";
}
