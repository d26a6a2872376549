// Strip-mines each accumulation loop that reads new rows of memory in every iteration.
//
//   scf.for %tap = %c0 to %n {             scf.for %first = %c0 to %n step %c16 {
//     linalg.generic ins(%x[%tap])    =>     scf.for %tap = %first to min(%first + 16, %n) {
//   }                                          linalg.generic ins(%x[%tap])
//                                          } } {tile_cpu.strip_mined}
//
// After tile-interchange-accumulation-loops, the rows of all iterations of the inner loop are read
// concurrently. The strip length bounds their number, and the buffers of tile-hoist-padding.

#include "Dialect/TileCPU/Transforms/Passes.h"
#include "Dialect/TileCPU/Vectorize/AccumulationLoops.h"
#include "Dialect/TileCPU/Vectorize/LoopNest.h"

namespace tile {
#define GEN_PASS_DEF_STRIPMINELOOPS
#include "tablegen/TileCPU/Passes.h.inc"
} // namespace tile

using namespace tile;

/// The iterations in one strip. Each may read a separate row, and hardware prefetchers track about
/// this many streams.
static constexpr int64_t kStripLength = 16;

/// Returns true if `memref` is a subview that selects a different row in each iteration of `loop`:
/// it has size 1 in a dimension whose offset the loop computes.
static bool selectsRowPerIteration(Value memref, scf::ForOp loop) {
  auto subview = memref.getDefiningOp<memref::SubViewOp>();
  if (!subview)
    return false;
  for (auto [size, offset] : llvm::zip_equal(subview.getStaticSizes(), subview.getMixedOffsets())) {
    auto dynamicOffset = dyn_cast<Value>(offset);
    if (size == 1 && dynamicOffset && !loop.isDefinedOutsideOfLoop(dynamicOffset))
      return true;
  }
  return false;
}

/// Returns true if the iterations may read different rows, each of which is used only once. That is
/// assumed of every gather.
static bool readsNewRows(const AccumulationLoop &accumulation) {
  if (!accumulation.gathers.empty())
    return true;
  for (linalg::GenericOp op : accumulation.genericOps) {
    Emitter emitter(op);
    LoopNest nest = LoopNest::fromGeneric(emitter, op);
    for (auto [memref, input] : llvm::zip_equal(op.getInputs(), nest.inputs))
      if (selectsRowPerIteration(memref, accumulation.loop) && !nest.isReused(input.view))
        return true;
  }
  return false;
}

static void stripMineLoop(scf::ForOp loop) {
  Emitter emitter(loop);
  Expr end = emitter(loop.getUpperBound());
  Expr stripStep = emitter(loop.getStep()) * kStripLength;
  auto outerLoop = scf::ForOp::create(emitter, loop.getLowerBound(), end, stripStep);
  outerLoop->setAttr(kStripMinedAttr, emitter.getUnitAttr());
  emitter.setInsertionPointToStart(outerLoop.getBody());
  Expr stripStart = emitter(outerLoop.getInductionVar());
  loop.setLowerBound(stripStart);
  // In this form, `upperBound - lowerBound` folds to a minimum with a static upper bound.
  loop.setUpperBound(stripStart + min(stripStep, end - stripStart));
  loop->moveBefore(outerLoop.getBody()->getTerminator());
}

namespace {
struct StripMineLoops : tile::impl::StripMineLoopsBase<StripMineLoops> {
  void runOnOperation() override {
    forEachAccumulationLoop(getOperation(), [](AccumulationLoop &accumulation) {
      if (readsNewRows(accumulation))
        stripMineLoop(accumulation.loop);
    });
  }
};
} // namespace
