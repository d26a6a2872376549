// The building blocks of intra-op parallelism, which splits one operation across threads when no
// grid does: the operation is outside any grid, or its grid has a single program instance.

#pragma once

#include "Dialect/Tile/Utils/Emitter.h"

namespace tile {

/// A partition of a contiguous axis is a multiple of this many elements, which is a whole number of
/// cache lines and of matmul micro-panels for every element type.
inline constexpr int64_t kContiguousPartitionMultiple = 64;

/// Returns the number of threads that `op` may use: 1 inside a parallel grid, and the schedule's
/// intra-op thread count elsewhere.
int64_t getIntraOpThreadCount(Operation *op);

/// Returns the size, a positive multiple of `sizeMultiple`, that splits `extent` into at most
/// `maxThreads` partitions. `workSize` is the cost of the whole operation, in elements of a
/// memory-bound loop; a small one yields fewer partitions.
Expr emitPartitionSize(Expr extent, int64_t sizeMultiple, Expr workSize, int64_t maxThreads);

/// Emits an scf.forall that tiles `extents` by `partitionSizes`, and calls `emitPartition` once to
/// build its body. An axis whose partition size is null is not split.
void emitPartitionLoop(const Exprs &extents, const Exprs &partitionSizes,
                       function_ref<void(const Exprs &starts, const Exprs &extents)> emitPartition);

} // namespace tile
