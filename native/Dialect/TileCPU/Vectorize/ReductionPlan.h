// Chooses the vector lengths of a reduction, and the loops to unroll and jam.

#pragma once

#include "Dialect/TileCPU/Vectorize/LoopNest.h"
#include "Target/Target.h"

namespace tile {

/// The number of independent accumulators that hides the latency of a floating-point addition.
inline constexpr int64_t kAccumulatorCount = 4;

/// A parallel loop of which `factor` consecutive iterations are reduced together, each into its own
/// accumulator. They then share the loads of operands that the loop does not index.
struct UnrollAndJam {
  int64_t axis, factor;
};

struct ReductionPlan {
  int64_t vectorAxis;
  /// The vector lengths of masked and of unmasked iterations (see VectorLoop.h).
  int64_t lanes, unmaskedLanes;
  /// True if `vectorAxis` is a reduction loop, so that the lanes of an accumulator are combined
  /// with each other at the end. Otherwise the reduction is *vertical*: each lane is one output.
  bool isHorizontal;
  /// Whether the arithmetic of one iteration already hides the combiner's latency, or leaves too
  /// few registers for more accumulators.
  bool isComputeBound;
  /// At most two loops, outermost first.
  SmallVector<UnrollAndJam, 2> unrolledLoops = {};
};

/// Plans the reduction `nest` with vectors along `vectorAxis`.
ReductionPlan planReduction(const CpuSubtarget &subtarget, const LoopNest &nest,
                            int64_t vectorAxis);

} // namespace tile
