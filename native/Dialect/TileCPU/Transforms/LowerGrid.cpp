// Lowers each grid to an `scf.forall`, or to a nest of `scf.for` if the schedule is not parallel.
//
//   tile.grid (%a) to (%b) by (%s) { ... }   =>   scf.forall (%i) = (%a) to (%b) step (%s) { ... }

#include "Dialect/Tile/Utils/Emitter.h"
#include "Dialect/TileCPU/Transforms/Passes.h"

namespace tile {
#define GEN_PASS_DEF_LOWERGRID
#include "tablegen/TileCPU/Passes.h.inc"
} // namespace tile

using namespace tile;

static void lowerGrid(GridOp grid, bool isParallel) {
  SmallVector<Value> starts = grid.permuteToLoopOrder(grid.getStarts());
  SmallVector<Value> ends = grid.permuteToLoopOrder(grid.getEnds());
  SmallVector<Value> steps = grid.permuteToLoopOrder(grid.getSteps());

  OpBuilder builder(grid);
  SmallVector<Value> indices;
  Block *body = nullptr;
  if (isParallel) {
    auto forall = scf::ForallOp::create(builder, grid.getLoc(), getAsOpFoldResult(starts),
                                        getAsOpFoldResult(ends), getAsOpFoldResult(steps),
                                        /*outputs=*/ValueRange(), /*mapping=*/std::nullopt);
    indices = forall.getInductionVars();
    body = forall.getBody();
  } else {
    for (scf::ForOp loop : scf::buildLoopNest(builder, grid.getLoc(), starts, ends, steps).loops) {
      indices.push_back(loop.getInductionVar());
      body = loop.getBody();
    }
  }
  assert(body && "a grid has at least one dimension");
  Emitter(body->getTerminator()).inlineBody(*grid.getBody(), grid.permuteToOperandOrder(indices));
  grid.erase();
}

namespace {
struct LowerGrid : tile::impl::LowerGridBase<LowerGrid> {
  void runOnOperation() override {
    bool isParallel = getCpuSchedule(getOperation()).getParallel();
    getOperation().walk([&](GridOp grid) { lowerGrid(grid, isParallel); });
  }
};
} // namespace
