#include "Dialect/TileCPU/Vectorize/CacheHints.h"
#include "Dialect/TileCPU/IR/TileCPU.h"
#include "Dialect/TileCPU/Vectorize/CostModel.h"
#include "Support/SizeThresholds.h"

using namespace tile;

/// A body with fewer instructions than this per streamed input is bound by memory bandwidth, and
/// software prefetches would gain nothing over the hardware prefetcher.
static constexpr int64_t kMinCostPerPrefetchedInput = 12;

CacheHints::CacheHints(func::FuncOp kernel) {
  CachePolicy policy = getCpuSchedule(kernel).getCachePolicy();
  if (policy == CachePolicy::Cached)
    return;
  isNonTemporal = policy == CachePolicy::NonTemporal;
  kernel.walk([&](Operation *op) {
    if (isa<GatherOp, memref::LoadOp>(op))
      readBuffers.insert(getUnderlyingBuffer(op->getOperand(0)));
    auto generic = dyn_cast<linalg::GenericOp>(op);
    if (!generic)
      return;
    for (Value input : generic.getInputs()) {
      readBuffers.insert(getUnderlyingBuffer(input));
      linalg::GenericOp &reader = costliestReaders[input];
      if (!reader || estimateCost(*generic.getBody()) >= estimateCost(*reader.getBody()))
        reader = generic;
    }
  });
}

void CacheHints::annotate(LoopNest &nest, linalg::GenericOp op) const {
  auto isStreamed = [&](const LoopNest::Input &input) {
    return !input.view.isScratch() && !nest.isReused(input.view);
  };
  int64_t minCost = kMinCostPerPrefetchedInput * llvm::count_if(nest.inputs, isStreamed);
  bool isPrefetchProfitable = isNonTemporal || estimateCost(*nest.body) >= minCost;
  for (auto [input, memref] : llvm::zip_equal(nest.inputs, op.getInputs()))
    input.shouldPrefetch =
        isPrefetchProfitable && isStreamed(input) && costliestReaders.lookup(memref) == op;
  nest.shouldPrefetchGathers = isNonTemporal;

  // Only the aligned interior of a row is stored non-temporally, so the row must be long.
  if (!isNonTemporal || nest.reductionOutput ||
      nest.getMaxExtent(chooseVectorAxis(nest)) <= kMaxShortRowLength)
    return;
  for (auto [output, memref] : llvm::zip_equal(nest.outputs, op.getOutputs()))
    output.isNonTemporal =
        !output.view.isScratch() && !readBuffers.contains(getUnderlyingBuffer(memref));
}
