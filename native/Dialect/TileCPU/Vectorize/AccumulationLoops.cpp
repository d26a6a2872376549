#include "Dialect/TileCPU/Vectorize/AccumulationLoops.h"
#include "Dialect/TileCPU/Vectorize/LoopNest.h"

#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

using namespace tile;

/// Returns true if `op`, which is no memory access, may be executed again for each block of
/// elements.
static bool isRepeatable(Operation *op) {
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    // Strip-mining and cancellation checks multiply the step, which must not overflow.
    std::optional<int64_t> step = getConstantIntValue(loop.getStep());
    return step && llvm::isInt<32>(*step) && !op->getNumResults() && !op->hasAttr(kStripMinedAttr);
  }
  return isa<CheckCancelledOp, memref::AllocOp>(op) ||
         (!op->getNumRegions() && isMemoryEffectFree(op));
}

/// Returns true if every access to an updated buffer uses the same view and the identity indexing
/// map. `indexedReads` are the memrefs that the loop reads at arbitrary indices.
static bool areElementsIndependent(const AccumulationLoop &candidate,
                                   ArrayRef<Value> indexedReads) {
  DenseMap<Value, Value> tileByBuffer;
  for (Value tile : candidate.updatedTiles)
    if (!tileByBuffer.try_emplace(getUnderlyingBuffer(tile), tile).second)
      return false;
  for (linalg::GenericOp generic : candidate.genericOps) {
    for (OpOperand &operand : generic->getOpOperands()) {
      Value tile = tileByBuffer.lookup(getUnderlyingBuffer(operand.get()));
      if (tile && (tile != operand.get() || !generic.getMatchingIndexingMap(&operand).isIdentity()))
        return false;
    }
  }
  return llvm::none_of(indexedReads, [&](Value memref) {
    return tileByBuffer.contains(getUnderlyingBuffer(memref));
  });
}

/// Sets `candidate.extents` to the extents of an updated tile that is defined outside the loop.
/// Fails if there is no such tile, if an op has other extents, or if the loop writes a different
/// subview of an outer buffer in each iteration.
static LogicalResult inferCommonExtents(AccumulationLoop &candidate) {
  auto isInvariant = [&](Value value) { return candidate.loop.isDefinedOutsideOfLoop(value); };
  auto isMovingSubview = [&](Value tile) {
    return !isInvariant(tile) && isInvariant(getUnderlyingBuffer(tile));
  };
  auto accumulator = llvm::find_if(candidate.updatedTiles, isInvariant);
  if (accumulator == candidate.updatedTiles.end() ||
      llvm::any_of(candidate.updatedTiles, isMovingSubview))
    return failure();
  Emitter emitter(candidate.loop);
  candidate.extents = toValues(View::fromMemRef(emitter, *accumulator).extents);
  return success(llvm::all_of(candidate.genericOps, [&](linalg::GenericOp generic) {
    emitter.setInsertionPoint(generic);
    return LoopNest::fromGeneric(emitter, generic).hasExtents(candidate.extents);
  }));
}

static std::optional<AccumulationLoop> matchAccumulationLoop(scf::ForOp loop) {
  AccumulationLoop candidate{loop};
  SmallVector<Value> indexedReads;
  WalkResult result = loop.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto generic = dyn_cast<linalg::GenericOp>(op);
        generic && !generic.getNumReductionLoops()) {
      candidate.genericOps.push_back(generic);
      candidate.updatedTiles.insert_range(generic.getOutputs());
      llvm::append_range(candidate.gathers, generic.getBody()->getOps<GatherOp>());
    } else if (isa<GatherOp, memref::LoadOp>(op)) {
      indexedReads.push_back(op->getOperand(0));
    } else if (!isRepeatable(op)) {
      return WalkResult::interrupt();
    }
    return WalkResult::advance();
  });
  if (result.wasInterrupted() || candidate.genericOps.empty() ||
      !areElementsIndependent(candidate, indexedReads))
    return std::nullopt;
  // The remaining conditions test where values are defined, so invariant ops must be outside.
  loop.walk([](scf::ForOp nestedLoop) { moveLoopInvariantCode(nestedLoop); });
  if (failed(inferCommonExtents(candidate)))
    return std::nullopt;
  return candidate;
}

void tile::forEachAccumulationLoop(func::FuncOp kernel,
                                   function_ref<void(AccumulationLoop &)> callback) {
  if (!isFusionEnabled(kernel))
    return;
  kernel.walk<WalkOrder::PreOrder>([&](scf::ForOp loop) {
    std::optional<AccumulationLoop> accumulation = matchAccumulationLoop(loop);
    if (!accumulation)
      return WalkResult::advance();
    callback(*accumulation);
    return WalkResult::skip();
  });
}
