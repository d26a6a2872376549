// Splits the iterations of one loop nest across threads (see Utils/Partitioning.h).

#pragma once

#include "Dialect/TileCPU/Vectorize/LoopNest.h"

namespace tile {

/// Partitions `nest` across at most `maxThreads` threads with an scf.forall, and calls
/// `emitPartition` once to build its body. If `nest` cannot be split, `emitPartition` receives it
/// whole. For a reduction, `identity` is the identity element of the combiner.
void emitParallelPartitions(const LoopNest &nest, Expr identity, int64_t maxThreads,
                            function_ref<void(const LoopNest &)> emitPartition);

} // namespace tile
