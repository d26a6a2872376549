// Checks for cancellation in the loops that implement one operation, such as a matmul or a
// reduction, so that an abort takes effect however large the operation is.
//
//   scf.for %i = %c0 to %rows {            scf.for %i = %c0 to %rows {
//     scf.for %j = %c0 to %columns   =>      scf.for %j = %c0 to %columns
//   }                                        tile.check_cancelled
//                                          }
//
// A loop needs no check if its trip counts have a small static bound. Nor does an innermost loop
// that advances through memory, since the size of a buffer bounds its time.

#include "Dialect/Tile/Utils/Emitter.h"
#include "Dialect/TileCPU/Transforms/Passes.h"

namespace tile {
#define GEN_PASS_DEF_INSERTCANCELLATIONCHECKS
#include "tablegen/TileCPU/Passes.h.inc"
} // namespace tile

using namespace tile;

/// The maximum number of innermost iterations between checks: a few milliseconds of vector code.
static constexpr double kMaxUncheckedIterations = 1 << 20;

/// Returns a static upper bound on the trip count of a generated loop, whose start is not negative.
static double getMaxTripCount(scf::ForOp loop) {
  Emitter emitter(loop);
  return static_cast<double>(emitter(loop.getUpperBound()).getStaticUpperBound()) /
         static_cast<double>(emitter(loop.getStep()).getConstant().value_or(1));
}

/// Returns true if `loop` has a memory access whose address changes between iterations.
static bool hasVaryingMemoryAccess(scf::ForOp loop) {
  auto isVaryingIndex = [&](Value operand) {
    return operand.getType().isIndex() && !loop.isDefinedOutsideOfLoop(operand) &&
           !matchPattern(operand, m_Constant());
  };
  auto interruptIfVarying = [&](MemoryEffectOpInterface op) {
    bool isVaryingAccess = !op.hasNoEffect() && llvm::any_of(op->getOperands(), isVaryingIndex);
    return isVaryingAccess ? WalkResult::interrupt() : WalkResult::advance();
  };
  return loop.getBody()->walk(interruptIfVarying).wasInterrupted();
}

/// Inserts checks in `op`, if it is a loop, and in the loops within it. Returns an upper bound on
/// the innermost iterations in one execution of `op`, which is 0 if it has no loop.
static double insertCancellationChecks(Operation *op) {
  double nestedIterations = 0;
  for (Region &region : op->getRegions())
    for (Operation &nestedOp : region.getOps())
      nestedIterations += insertCancellationChecks(&nestedOp);
  auto loop = dyn_cast<scf::ForOp>(op);
  if (!loop)
    return nestedIterations;
  double iterations = std::max(getMaxTripCount(loop), 1.0) * std::max(nestedIterations, 1.0);
  if (iterations > kMaxUncheckedIterations && loop.getOps<CheckCancelledOp>().empty() &&
      (nestedIterations > 0 || !hasVaryingMemoryAccess(loop))) {
    // At the end of the body, the early exit does not prevent LLVM from hoisting loads.
    auto builder = OpBuilder::atBlockTerminator(loop.getBody());
    CheckCancelledOp::create(builder, loop.getLoc());
  }
  return iterations;
}

namespace {
struct InsertCancellationChecks
    : tile::impl::InsertCancellationChecksBase<InsertCancellationChecks> {
  void runOnOperation() override { insertCancellationChecks(getOperation()); }
};
} // namespace
