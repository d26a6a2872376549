// Splits one matmul across threads (see Utils/Partitioning.h).

#pragma once

#include "Dialect/TileCPU/Matmul/BufferMatmul.h"

namespace tile {

/// Partitions the longer of M and N across at most `maxThreads` threads with an scf.forall, and
/// calls `emitPartition` once to build its body. A matmul that cannot be split is passed whole.
void emitParallelPartitions(const BufferMatmul &matmul, int64_t maxThreads,
                            function_ref<void(const BufferMatmul &)> emitPartition);

} // namespace tile
