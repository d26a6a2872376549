// Records on each argsort the range of ranks that is read, so that its lowering can be a top-k.
//
//   %order = tile.argsort %keys axis 0            %order = tile.argsort %keys axis 0
//   %best = tile.load %order[%c0] ... [%k]   =>              used_range %c0, %k
//                                                 %best = tile.load %order[%c0] ... [%k]

#include "Dialect/Tile/Utils/Emitter.h"
#include "Dialect/Tile/Utils/Hoisting.h"
#include "Dialect/Tile/Utils/Remarks.h"
#include "Dialect/TileCPU/Transforms/Passes.h"

namespace tile {
#define GEN_PASS_DEF_INFERTOPK
#include "tablegen/TileCPU/Passes.h.inc"
} // namespace tile

using namespace tile;

/// Returns the load that is the only reader of `tile`, directly or through a chain of elementwise
/// ops. A gather that `tile` indexes counts as elementwise, unless it has a bounds check that the
/// unread elements could fail.
static LoadOp findOnlyLoad(Value tile) {
  if (!tile.hasOneUse())
    return {};
  Operation *user = *tile.user_begin();
  auto gather = dyn_cast<GatherOp>(user);
  if (isa<ElementwiseOp>(user) || (gather && gather.getSource() != tile && !gather.getCheckId()))
    return findOnlyLoad(user->getResult(0));
  return dyn_cast<LoadOp>(user);
}

static void inferUsedRange(ArgsortOp sort) {
  LoadOp load = findOnlyLoad(sort);
  if (!load || load->getBlock() != sort->getBlock())
    return;
  int64_t axis = sort.getAxisAttr().getInt();
  // The stride and the extent stay null if the load reads a single rank.
  Value offset = load.getOffsets()[axis], stride, extent;
  SmallVector<Value> inputs{offset};
  if (const int64_t *dim = llvm::find(load.getDims(), axis); dim != load.getDims().end()) {
    stride = load.getStrides()[dim - load.getDims().begin()];
    extent = load.getExtents()[dim - load.getDims().begin()];
    inputs.append({stride, extent});
  }
  if (failed(hoistDefinitionsAbove(inputs, sort)))
    return;

  Emitter emitter(sort);
  Expr firstRank = emitter(offset);
  Expr lastRank = stride ? firstRank + emitter(stride) * (emitter(extent) - 1) : firstRank;
  // The stride may be negative.
  sort.getUsedRangeMutable().assign(
      toValues({min(firstRank, lastRank), max(firstRank, lastRank) + 1}));
  emitPassedRemark(sort, "TopK") << "sort lowered as a top-k, since only a slice of it is read";
}

namespace {
struct InferTopK : tile::impl::InferTopKBase<InferTopK> {
  void runOnOperation() override {
    // Hoisting reorders the ops of a block, so it cannot run during the walk.
    SmallVector<ArgsortOp> sorts;
    getOperation().walk([&](ArgsortOp sort) { sorts.push_back(sort); });
    llvm::for_each(sorts, inferUsedRange);
  }
};
} // namespace
