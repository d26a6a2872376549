#include "Dialect/TileCPU/Vectorize/Elementwise.h"
#include "Dialect/TileCPU/Utils/CopyTranspose.h"
#include "Dialect/TileCPU/Vectorize/CostModel.h"
#include "Dialect/TileCPU/Vectorize/OperandStaging.h"
#include "Dialect/TileCPU/Vectorize/RowVectorizer.h"

using namespace tile;

/// The vectors per iteration of a stencil. Shifted loads share memory accesses only from two on.
static constexpr int64_t kStencilVectorCount = 2;

/// Returns the input that `nest` copies to its only output, or null if it does anything else.
static const View *findCopySource(const LoopNest &nest) {
  if (!llvm::hasSingleElement(*nest.body) || nest.outputs.size() != 1)
    return nullptr;
  auto element = dyn_cast<BlockArgument>(nest.outputs[0].result);
  if (!element || element.getOwner() != nest.body)
    return nullptr;
  return &nest.inputs[element.getArgNumber()].view;
}

void tile::vectorizeElementwise(const CpuSubtarget &subtarget, LoopNest nest) {
  assert(!nest.reductionOutput && "expected a nest without reduction loops");
  Emitter &emitter = nest.getEmitter();
  nest.collapseAxes();
  int64_t axis = chooseVectorAxis(nest);
  int64_t lanes = chooseLaneCount(subtarget, nest, axis);

  // A transposing copy goes directly to its output, without a staging buffer.
  if (const View *source = findCopySource(nest)) {
    const View &destination = nest.outputs[0].view;
    if ((isTransposable(*source) && isStridedAlong(*source, axis)) ||
        findShortContiguousAxis(destination) >= 0)
      return emitCopy(subtarget, *source, destination);
  }

  auto emitRow = [&](const Exprs &indices) {
    RowVectorizer row(emitter, nest, indices, axis);
    int64_t vectorCount = 1;
    if (nest.getMaxExtent(axis) > kMaxShortRowLength && row.groupShiftedLoads(lanes))
      vectorCount = kStencilVectorCount;
    else if (shouldInterleave(subtarget, nest, axis))
      vectorCount = kInterleaveCount;
    row.createVectorLoop(emitter.emitIndex(0), nest.extents[axis], lanes, lanes * vectorCount)
        .emit([&](const VectorSlice &slice) { row.emitSlice(slice, /*isInterior=*/!slice.mask); });
  };
  stageInputs(subtarget, nest, axis);
  emitWithStagedOutputs(subtarget, nest, axis, [&] {
    // An empty row must not execute its uniform loads.
    emitter.emitIf(nest.extents[axis] > 0,
                   [&] { emitLoopsExcept(emitter, nest.extents, axis, emitRow); });
  });
}
