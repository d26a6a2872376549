#include "Dialect/TileCPU/Matmul/MatmulPartitioning.h"
#include "Dialect/TileCPU/Utils/Partitioning.h"

using namespace tile;

/// The multiply-adds that take as long as one element of a memory-bound loop (empirical).
static constexpr int64_t kMultiplyAddsPerWorkUnit = 8;

void tile::emitParallelPartitions(const BufferMatmul &matmul, int64_t maxThreads,
                                  function_ref<void(const BufferMatmul &)> emitPartition) {
  if (maxThreads == 1 || matmul.lhsInterior)
    return emitPartition(matmul);
  const View &accumulator = matmul.accumulator;
  Expr m = matmul.getM(), n = matmul.getN(), k = matmul.getK();
  Expr workSize = m * n * k / kMultiplyAddsPerWorkUnit, shouldSplitM = m > n;
  Expr zero = m.getEmitter().emitIndex(0);
  Exprs sizes{select(shouldSplitM, emitPartitionSize(m, 1, workSize, maxThreads), max(m, 1)),
              select(shouldSplitM, max(n, 1),
                     emitPartitionSize(n, kContiguousPartitionMultiple, workSize, maxThreads))};
  emitPartitionLoop(accumulator.extents, sizes, [&](const Exprs &starts, const Exprs &extents) {
    BufferMatmul partition = matmul;
    partition.lhs = matmul.lhs.createSubview({starts[0], zero}, {extents[0], k});
    partition.rhs = matmul.rhs.createSubview({zero, starts[1]}, {k, extents[1]});
    partition.accumulator = accumulator.createSubview(starts, extents);
    if (matmul.emitEpilogue)
      partition.emitEpilogue = [&](Expr isComplete, const Exprs &offsets, const Exprs &subExtents) {
        matmul.emitEpilogue(isComplete, {starts[0] + offsets[0], starts[1] + offsets[1]},
                            subExtents);
      };
    emitPartition(partition);
  });
}
