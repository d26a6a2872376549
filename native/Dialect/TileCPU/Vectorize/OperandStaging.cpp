#include "Dialect/TileCPU/Vectorize/OperandStaging.h"
#include "Dialect/TileCPU/Utils/CopyTranspose.h"
#include "Dialect/TileCPU/Utils/TileBuffers.h"

using namespace tile;

namespace {
struct StagedOperand {
  /// The operand and its buffer without their broadcast axes, and with the vector axis last.
  View original, buffer;
  /// The buffer with one axis per loop, which replaces the operand in the nest.
  View replacement;
};
} // namespace

static StagedOperand allocateStagingBuffer(const View &view, int64_t vectorAxis) {
  SmallVector<int64_t> storedAxes;
  for (int64_t axis : llvm::seq<int64_t>(view.getRank()))
    if (axis != vectorAxis && !view.strides[axis].isConstant(0))
      storedAxes.push_back(axis);
  storedAxes.push_back(vectorAxis);
  SmallVector<int64_t> bufferAxes(view.getRank(), -1);
  for (auto [bufferAxis, axis] : llvm::enumerate(storedAxes))
    bufferAxes[axis] = static_cast<int64_t>(bufferAxis);
  Exprs extents = llvm::map_to_vector(storedAxes, [&](int64_t axis) { return view.extents[axis]; });
  View buffer = allocateTileBuffer(view.offset.getEmitter(), view.getElementType(), extents);
  return {view.broadcastInDims(storedAxes, extents), buffer,
          buffer.broadcastInDims(bufferAxes, view.extents)};
}

bool tile::isStridedAlong(const View &view, int64_t axis) {
  return !view.strides[axis].isConstant(0) && findLongContiguousAxis(view) != axis &&
         !isShortExtent(view.extents[axis]);
}

bool tile::isTransposable(const View &view) {
  return findLongContiguousAxis(view) >= 0 || findShortContiguousAxis(view) >= 0;
}

void tile::stageInputs(const CpuSubtarget &subtarget, LoopNest &nest, int64_t vectorAxis) {
  for (LoopNest::Input &input : nest.inputs) {
    bool isCopyProfitable = isTransposable(input.view) || nest.isReused(input.view);
    if (!isStridedAlong(input.view, vectorAxis) || !isCopyProfitable)
      continue;
    StagedOperand staged = allocateStagingBuffer(input.view, vectorAxis);
    emitCopy(subtarget, staged.original, staged.buffer);
    input = {staged.replacement};
  }
}

void tile::emitWithStagedOutputs(const CpuSubtarget &subtarget, LoopNest &nest, int64_t vectorAxis,
                                 function_ref<void()> emitLoops) {
  std::vector<StagedOperand> stagedOutputs;
  for (LoopNest::Output &output : nest.outputs) {
    if (!isStridedAlong(output.view, vectorAxis) || !isTransposable(output.view))
      continue;
    stagedOutputs.push_back(allocateStagingBuffer(output.view, vectorAxis));
    output = {stagedOutputs.back().replacement, output.result};
  }
  emitLoops();
  for (const StagedOperand &staged : stagedOutputs)
    emitCopy(subtarget, staged.buffer, staged.original);
}
