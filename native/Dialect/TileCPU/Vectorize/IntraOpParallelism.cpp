#include "Dialect/TileCPU/Vectorize/IntraOpParallelism.h"
#include "Dialect/Tile/IR/Tile.h"
#include "Dialect/TileCPU/Utils/Partitioning.h"
#include "Dialect/TileCPU/Utils/TileBuffers.h"
#include "Dialect/TileCPU/Vectorize/CostModel.h"

using namespace tile;

/// Each multiple of this many instructions in a body counts as one more element of work. The unit
/// is coarse, so that most nests over one tile get the same partitions, and each thread finds its
/// part of the tile in its own cache.
static constexpr int64_t kCostPerWorkUnit = 2 * kComputeBoundCost;

/// Returns the outermost long loop that can be split, or -1. A reduction with few outputs splits a
/// reduction loop, and any other nest splits a parallel loop.
static int64_t choosePartitionAxis(const LoopNest &nest) {
  // The order of a scatter's stores determines the result.
  if (!nest.body->getOps<ScatterOp>().empty())
    return -1;
  double maxOutputCount = 1;
  for (int64_t axis : llvm::seq(nest.getRank()))
    if (!nest.isReductionAxis(axis))
      maxOutputCount *= static_cast<double>(nest.getMaxExtent(axis));
  bool shouldSplitReduction = nest.reductionOutput && maxOutputCount <= kMaxShortRowLength;
  for (int64_t axis : llvm::seq(nest.getRank()))
    if (nest.isReductionAxis(axis) == shouldSplitReduction && !isShortExtent(nest.extents[axis]))
      return axis;
  return -1;
}

/// Splits the reduction loop `axis`. Each partition writes partial results to a buffer of its own.
/// They are combined in order afterward, so the result does not depend on the threads' timing.
static void emitSplitReduction(const LoopNest &nest, int64_t axis, const Exprs &partitionSizes,
                               Expr identity, int64_t maxThreads,
                               function_ref<void(const LoopNest &)> emitPartition) {
  Emitter &emitter = nest.getEmitter();
  Exprs outputExtents = nest.extents;
  for (int64_t reductionAxis : nest.reductionAxes)
    outputExtents[reductionAxis] = emitter.emitIndex(1);
  Exprs bufferExtents = outputExtents;
  bufferExtents[axis] = emitter.emitIndex(maxThreads);
  View partials = allocateTileBuffer(emitter, identity.getElementType(), bufferExtents);
  Expr partitionStride = partials.strides[axis];
  for (int64_t reductionAxis : nest.reductionAxes)
    partials.strides[reductionAxis] = emitter.emitIndex(0);

  emitPartitionLoop(nest.extents, partitionSizes, [&](const Exprs &starts, const Exprs &extents) {
    LoopNest subNest = nest.createSubNest(starts, extents);
    Expr offset = starts[axis] / partitionSizes[axis] * partitionStride;
    subNest.reductionOutput->view = {partials.buffer, offset, extents, partials.strides};
    emitPartition(subNest);
  });

  Expr partitionCount =
      emitTripCount(emitter.emitIndex(0), nest.extents[axis], partitionSizes[axis]);
  const View &output = nest.reductionOutput->view;
  emitter.emitLoopNest(outputExtents, [&](const Exprs &indices) {
    auto emitCombinePartial = [&](Expr partition, const Exprs &iterArgs) {
      Expr partial = partials.load(partials.emitOffset(indices) + partition * partitionStride);
      return Exprs{nest.emitCombiner(iterArgs[0], partial)};
    };
    Expr result = emitter.emitFor(0, partitionCount, 1, {identity}, emitCombinePartial)[0];
    output.store(result, output.emitOffset(indices));
  });
}

void tile::emitParallelPartitions(const LoopNest &nest, Expr identity, int64_t maxThreads,
                                  function_ref<void(const LoopNest &)> emitPartition) {
  int64_t axis = maxThreads > 1 ? choosePartitionAxis(nest) : -1;
  if (axis < 0)
    return emitPartition(nest);
  Expr workSize = nest.getEmitter().emitIndex(1 + estimateCost(*nest.body) / kCostPerWorkUnit);
  for (Expr extent : nest.extents)
    workSize = workSize * extent;
  int64_t sizeMultiple = axis == chooseVectorAxis(nest) ? kContiguousPartitionMultiple : 1;
  Exprs partitionSizes(nest.extents.size());
  partitionSizes[axis] = emitPartitionSize(nest.extents[axis], sizeMultiple, workSize, maxThreads);
  if (nest.isReductionAxis(axis))
    return emitSplitReduction(nest, axis, partitionSizes, identity, maxThreads, emitPartition);
  emitPartitionLoop(nest.extents, partitionSizes, [&](const Exprs &starts, const Exprs &extents) {
    emitPartition(nest.createSubNest(starts, extents));
  });
}
