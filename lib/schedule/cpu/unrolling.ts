// Selects unroll factors for accumulation loops. Unrolled iterations fuse into one vector loop and
// share their loads. A loop that stays rolled keeps its accumulators in registers instead.

import type { AccumulationLoop } from "../../analysis/kernel-analysis.js";
import { isSizeLike } from "../../ir/polynomial.js";
import type { Loop } from "../../ir/program.js";
import type { Tiling } from "./tiling.js";

/** Bounds the operations in an unrolled body, and so the compile time (empirical). */
const MAX_UNROLLED_OPERATIONS = 250;
/** The weights of a nest with more iterations than this do not stay in 16 vector registers. */
const MAX_UNROLLED_NEST_ITERATIONS = 16;
/** This many overlapping loads of a row are derived from one load by shuffles (empirical). */
const PARTIAL_UNROLL_FACTOR = 4;

/** Returns the trip count of `loop` if the specialization makes it a constant, or else Infinity. */
function getStaticTripCount({ input, cpu }: Tiling, loop: Loop): number {
  const extent = loop.to.minus(loop.from);
  const tripCount = isSizeLike(extent) ? input.getLoopExtent(loop) : Infinity;
  const isStatic = extent.constant !== undefined || tripCount <= cpu.maxUnvectorizedExtent;
  return isStatic ? tripCount : Infinity;
}

function selectUnrollFactor(
  tiling: Tiling,
  loop: Loop,
  { operationCount, innerLoops }: AccumulationLoop,
): number {
  const isInnermost = innerLoops.length === 0;
  const iterationCount = [loop, ...innerLoops]
    .map((nested) => getStaticTripCount(tiling, nested))
    .reduce((product, tripCount) => product * tripCount);
  if (
    iterationCount * operationCount <= MAX_UNROLLED_OPERATIONS &&
    (isInnermost || iterationCount <= MAX_UNROLLED_NEST_ITERATIONS)
  )
    return getStaticTripCount(tiling, loop);
  const hasOverlappingLoads = tiling.analysis.accesses.some(
    (access, index) =>
      tiling.contiguousDimensions[index] && tiling.getAccessStride(access, loop) === 1,
  );
  const isSmall = PARTIAL_UNROLL_FACTOR * operationCount <= MAX_UNROLLED_OPERATIONS;
  return hasOverlappingLoads && isInnermost && isSmall ? PARTIAL_UNROLL_FACTOR : 1;
}

/** Returns the factor of each loop that is profitable to unroll, by its variable's name. */
export function selectUnrollFactors(tiling: Tiling): Record<string, number> {
  const { accumulationLoops } = tiling.analysis;
  // A factor applies to every loop with that name, so all of them must be accumulation loops.
  const isNameShared = ({ variable }: Loop): boolean =>
    tiling.input.program.loops.some(
      (other) => other.variable === variable && !accumulationLoops.has(other),
    );
  return Object.fromEntries(
    [...accumulationLoops].flatMap(([loop, accumulationLoop]) => {
      const factor = selectUnrollFactor(tiling, loop, accumulationLoop);
      return factor > 1 && !isNameShared(loop) ? [[loop.variable, factor]] : [];
    }),
  );
}
