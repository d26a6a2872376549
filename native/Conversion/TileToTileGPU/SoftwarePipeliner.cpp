#include "Conversion/TileToTileGPU/SoftwarePipeliner.h"
#include "Analysis/Invariance.h"
#include "Conversion/TileToTileGPU/AsyncCopy.h"
#include "Dialect/Tile/Utils/Hoisting.h"
#include "Dialect/Tile/Utils/Remarks.h"
#include "Dialect/TileGPU/Utils/DeviceKernel.h"

using namespace tile;
using namespace tile::simt;

MemoryTile SoftwarePipeliner::PipelinedLoad::selectSlot(Expr slot) const {
  MemoryTile memory = firstSlot;
  memory.view.offset = slot * slotStride;
  return memory;
}

SoftwarePipeliner::SoftwarePipeliner(TileStorageMap &tiles, scf::ForOp loop)
    : tiles(tiles), emitter(tiles.emitter), loop(loop),
      stageCount(getGpuSchedule(loop).getStages()) {
  if (stageCount == 1)
    return;
  DenseSet<Value> matmulOperands;
  for (MatmulOp matmul : loop.getOps<MatmulOp>()) {
    matmulOperands.insert(stripViews(matmul.getLhs()));
    matmulOperands.insert(stripViews(matmul.getRhs()));
  }
  for (Operation &op : *loop.getBody()) {
    if (auto assertion = dyn_cast<AssertOp>(op)) {
      // A load must not move above an assertion that cannot be evaluated ahead of its iteration.
      if (!isComputableFromInductionVar(assertion.getCondition()))
        break;
      assertedConditions.push_back(assertion.getCondition());
    }
    if (auto load = dyn_cast<LoadOp>(op); load && matmulOperands.contains(load))
      tryAddLoad(load);
  }
}

bool SoftwarePipeliner::isComputableFromInductionVar(Value value) {
  return isComputableFrom(value, loop.getRegion(), [&](BlockArgument argument) {
    return argument == loop.getInductionVar();
  });
}

void SoftwarePipeliner::tryAddLoad(LoadOp load) {
  Value tensor = load.getSource();
  if (isTile(tensor) || tiles.isWritten(tensor) || !loop.isDefinedOutsideOfLoop(tensor))
    return;
  if (!llvm::all_of(load->getOperands(),
                    [&](Value operand) { return isComputableFromInductionVar(operand); }))
    return;

  // The buffer is contiguous along the same axis as the tensor, or else along its last axis.
  ArrayRef<int64_t> dims = load.getDims();
  Exprs tensorStrides = tiles.materializeInMemory(tensor).view.strides;
  const int64_t *contiguousDim =
      llvm::find_if(dims, [&](int64_t dim) { return tensorStrides[dim].isConstant(1); });
  int64_t contiguousAxis = std::min(contiguousDim - dims.begin(), std::ssize(dims) - 1);

  auto type = cast<TileType>(load.getType());
  std::optional<MemoryTile> firstSlot =
      tiles.allocator.tryAllocateSwizzled(type, contiguousAxis, stageCount);
  if (!firstSlot)
    return;
  firstSlot->hasExplicitBarriers = true;
  loads.push_back({load, *firstSlot, ShapedType::getNumElements(getSwizzledShape(type))});
  emitPassedRemark(load, "PipelinedLoad")
      << "load software-pipelined with cp.async, " << RemarkArgument("stages", stageCount)
      << " stages in shared memory";
}

/// Emits, as one commit group, the copies into `slot` for the iteration with `inductionValue`.
void SoftwarePipeliner::emitCopies(Expr inductionValue, Expr slot) {
  IRMapping mapping;
  mapping.map(loop.getInductionVar(), Value(inductionValue));
  auto rematerializeAll = [&](ValueRange values) -> Exprs {
    return llvm::map_to_vector(values, [&](Value value) {
      return rematerialize(emitter, value, loop.getRegion(), mapping);
    });
  };
  Expr isIterationValid = inductionValue < emitter(loop.getUpperBound());
  for (Expr condition : rematerializeAll(assertedConditions))
    isIterationValid = isIterationValid & condition;

  for (PipelinedLoad &load : loads) {
    // An iteration that is past the end or fails an assertion must read nothing, so one extent is
    // set to zero. An extent that already varies is preferred: the other masks stay loop-invariant.
    ValueRange extentOperands = load.op.getExtents();
    auto varyingExtent = llvm::find_if(
        extentOperands, [&](Value extent) { return !loop.isDefinedOutsideOfLoop(extent); });
    int64_t maskedAxis =
        varyingExtent == extentOperands.end() ? 0 : varyingExtent - extentOperands.begin();
    Exprs extents = rematerializeAll(extentOperands);
    extents[maskedAxis] = select(isIterationValid, extents[maskedAxis], 0);

    MemoryTile tensor = tiles.materializeInMemory(load.op.getSource());
    Exprs offsets = rematerializeAll(load.op.getOffsets());
    Exprs strides = rematerializeAll(load.op.getStrides());
    MemoryTile source = tensor.createSlice(load.op.getDims(), offsets, strides, extents);
    emitAsyncCopy(source, load.selectSlot(slot), tiles.threadCount);
  }
  emitAsyncCommit(emitter);
}

void SoftwarePipeliner::emitPrologue() {
  assert(hasPipelinedLoads() && "the loop is not pipelined");
  // WAR hazard: other warps may still read the slots in the previous iteration of an outer loop.
  if (loop->getParentOfType<LoopLikeOpInterface>())
    gpu::BarrierOp::create(emitter);
  for (int64_t slot : llvm::seq(stageCount - 1)) {
    Expr inductionValue = emitter(loop.getLowerBound()) + emitter(loop.getStep()) * slot;
    emitCopies(inductionValue, emitter.emitIndex(slot));
  }
}

Expr SoftwarePipeliner::emitIterationStart(Expr inductionValue, Expr slot) {
  assert(hasPipelinedLoads() && "the loop is not pipelined");
  // One barrier resolves two hazards: RAW on the slot of this iteration, which all threads have
  // then finished copying, and WAR on the slot of the previous iteration, which is overwritten
  // next.
  emitAsyncWait(emitter, stageCount - 2);
  gpu::BarrierOp::create(emitter);

  int64_t lastSlot = stageCount - 1;
  Expr prefetchedInductionValue = inductionValue + emitter(loop.getStep()) * lastSlot;
  Expr isFirstSlot = emitEqual(slot, 0);
  Expr previousSlot = select(isFirstSlot, lastSlot, slot - 1);
  emitCopies(prefetchedInductionValue, previousSlot);

  for (PipelinedLoad &load : loads)
    tiles.bindMemory(load.op, load.selectSlot(slot));
  Expr isLastSlot = emitEqual(slot, lastSlot);
  return select(isLastSlot, 0, slot + 1);
}

void SoftwarePipeliner::emitEpilogue() {
  assert(hasPipelinedLoads() && "the loop is not pipelined");
  emitAsyncWait(emitter, /*maxPendingGroups=*/0);
}
