#include "Dialect/TileCPU/Utils/Partitioning.h"
#include "Dialect/TileCPU/IR/TileCPU.h"

using namespace tile;

/// The work that amortizes waking a thread, in elements of a memory-bound loop.
static constexpr int64_t kMinElementsPerThread = 1 << 16;

int64_t tile::getIntraOpThreadCount(Operation *op) {
  if (op->getParentOfType<scf::ForallOp>())
    return 1;
  return getCpuSchedule(op).getIntraOpThreadCount();
}

Expr tile::emitPartitionSize(Expr extent, int64_t sizeMultiple, Expr workSize, int64_t maxThreads) {
  Expr partitionCount = min(max(workSize / kMinElementsPerThread, 1), maxThreads);
  Expr size = emitTripCount(extent.getEmitter().emitIndex(0), extent, partitionCount);
  return roundUp(max(size, 1), sizeMultiple);
}

void tile::emitPartitionLoop(const Exprs &extents, const Exprs &partitionSizes,
                             function_ref<void(const Exprs &, const Exprs &)> emitPartition) {
  assert(extents.size() == partitionSizes.size() && "expected one partition size per axis");
  Emitter &emitter = extents[0].getEmitter();
  auto splitAxes = llvm::filter_to_vector(llvm::seq(extents.size()),
                                          [&](size_t axis) { return bool(partitionSizes[axis]); });
  auto selectSplitAxes = [&](const Exprs &values) {
    return llvm::map_to_vector(splitAxes,
                               [&](size_t axis) { return OpFoldResult(Value(values[axis])); });
  };
  Exprs starts(extents.size(), emitter.emitIndex(0)), sizes = extents;
  auto forall = scf::ForallOp::create(emitter, selectSplitAxes(starts), selectSplitAxes(extents),
                                      selectSplitAxes(partitionSizes), ValueRange(), std::nullopt);
  OpBuilder::InsertionGuard guard(emitter);
  emitter.setInsertionPointToStart(forall.getBody());
  for (auto [axis, start] : llvm::zip_equal(splitAxes, forall.getInductionVars())) {
    starts[axis] = emitter(start);
    // The inner minimum is loop-invariant, and bounds the buffers that the partition allocates.
    sizes[axis] = min(min(extents[axis], partitionSizes[axis]), extents[axis] - starts[axis]);
  }
  emitPartition(starts, sizes);
}
