// Marks each atomic update outside a parallel loop as exclusive, so that it is lowered to a plain
// read-modify-write.
//
//   tile.scatter %v, %y[%i] combiner add   =>   tile.scatter %v, %y[%i] combiner add exclusive

#include "Dialect/TileCPU/Transforms/Passes.h"

namespace tile {
#define GEN_PASS_DEF_DEMOTEATOMICS
#include "tablegen/TileCPU/Passes.h.inc"
} // namespace tile

using namespace tile;

namespace {
struct DemoteAtomics : tile::impl::DemoteAtomicsBase<DemoteAtomics> {
  void runOnOperation() override {
    getOperation().walk([](ScatterOp op) {
      if (op.getCombiner() && !op->getParentOfType<scf::ForallOp>() &&
          !op->getParentOfType<GridOp>())
        op.setExclusive(true);
    });
  }
};
} // namespace
