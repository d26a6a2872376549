// Erases unused ops in one backward walk. The code generators leave long chains of them, of which
// CSE would erase only the last op.
//
//   %a = arith.muli %i, %n
//   %b = memref.subview %x[%a] ...   =>   (nothing)

#include "Dialect/Tile/Transforms/Passes.h"

#include "mlir/IR/Iterators.h"

namespace tile {
#define GEN_PASS_DEF_DEADCODEELIMINATION
#include "tablegen/Tile/Passes.h.inc"
} // namespace tile

using namespace tile;

// One walk suffices, because structured control flow defines each value before its uses. The
// fixed-point liveness analysis of `mlir::runRegionDCE` takes about three times as long.
void tile::eraseDeadOps(Operation *root) {
  root->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != root && isOpTriviallyDead(op))
      op->erase();
  });
}

namespace {
struct DeadCodeElimination : tile::impl::DeadCodeEliminationBase<DeadCodeElimination> {
  void runOnOperation() override { eraseDeadOps(getOperation()); }
};
} // namespace
