// Checks for cancellation at the start of each iteration of every loop. The pass runs before tile
// ops are lowered, so these are the loops of the source program, whose trip counts have no bound.
//
//   scf.for %i = %a to %b {        scf.for %i = %a to %b {
//     ...                     =>     tile.check_cancelled
//   }                                ...
//                                  }

#include "Dialect/TileCPU/Transforms/Passes.h"

namespace tile {
#define GEN_PASS_DEF_MAKELOOPSCANCELLABLE
#include "tablegen/TileCPU/Passes.h.inc"
} // namespace tile

using namespace tile;

namespace {
struct MakeLoopsCancellable : tile::impl::MakeLoopsCancellableBase<MakeLoopsCancellable> {
  void runOnOperation() override {
    getOperation().walk([](LoopLikeOpInterface loop) {
      // The body of an `scf.while` is its last region.
      auto builder = OpBuilder::atBlockBegin(&loop->getRegions().back().front());
      CheckCancelledOp::create(builder, loop.getLoc());
    });
  }
};
} // namespace
