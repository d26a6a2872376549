// Wraps each top-level store of a splat in a grid, so that many thread blocks fill the tensor
// instead of one. The front end emits such a store to zero an output or a temporary.
//
//   %fill = tile.splat %v extents [%n]        tile.grid (0) to (%n) by (2048) {
//   tile.store %fill, %y[0]              =>     tile.store (tile.splat %v), %y[%i]
//                                             }

#include "Dialect/Tile/Utils/Emitter.h"
#include "Dialect/Tile/Utils/Remarks.h"
#include "Dialect/TileGPU/Transforms/Passes.h"

namespace tile {
#define GEN_PASS_DEF_PARALLELIZEFILLS
#include "tablegen/TileGPU/Passes.h.inc"
} // namespace tile

using namespace tile;

/// Elements that one program instance fills: 16 per thread with 4 warps, as in the default schedule
/// of an elementwise kernel.
static constexpr int64_t kFillElementsPerInstance = 2048;

/// Returns the tile shape for a fill with `extents`. Inner axes take priority, so that each program
/// instance writes contiguous memory.
static SmallVector<int64_t> chooseFillTileShape(const Exprs &extents) {
  SmallVector<int64_t> shape(extents.size());
  int64_t remainingElements = kFillElementsPerInstance;
  for (size_t axis : llvm::reverse(llvm::seq(extents.size()))) {
    shape[axis] = std::clamp<int64_t>(extents[axis].getStaticUpperBound(), 1, remainingElements);
    remainingElements /= shape[axis];
  }
  return shape;
}

static void parallelizeFill(StoreOp store, SplatOp splat) {
  emitPassedRemark(store, "ParallelizedFill") << "tensor fill parallelized as a separate launch";
  Emitter emitter(store);
  Exprs ends = emitter.wrapValues(store.getExtents());
  SmallVector<int64_t> tileShape = chooseFillTileShape(ends);
  auto tileSizes = llvm::map_to_vector(
      tileShape, [&](int64_t tileSize) -> Value { return emitter.emitIndex(tileSize); });
  SmallVector<Value> starts(ends.size(), emitter.emitIndex(0));
  auto grid = GridOp::create(emitter, starts, toValues(ends), tileSizes, /*order=*/nullptr);

  Block *body = emitter.createBlock(&grid.getRegion());
  SmallVector<Value> offsets(store.getOffsets()), extents;
  for (auto [dim, stride, end, tileSize] :
       llvm::zip_equal(store.getDims(), store.getStrides(), ends, tileSizes)) {
    Expr tileStart = emitter(Value(body->addArgument(emitter.getIndexType(), emitter.getLoc())));
    offsets[dim] = emitter(offsets[dim]) + tileStart * emitter(stride);
    extents.push_back(min(emitter(tileSize), end - tileStart));
  }
  auto tileType = TileType::get(tileShape, splat.getType().getElementType());
  Value tile = SplatOp::create(emitter, tileType, splat.getValue(), extents);
  StoreOp::create(emitter, tile, store.getTensor(), offsets, store.getDims(), store.getStrides(),
                  extents);
  YieldOp::create(emitter);
  store.erase();
}

namespace {
struct ParallelizeFills : tile::impl::ParallelizeFillsBase<ParallelizeFills> {
  void runOnOperation() override {
    for (StoreOp store : llvm::to_vector(getOperation().getOps<StoreOp>()))
      if (auto splat = store.getValue().getDefiningOp<SplatOp>())
        parallelizeFill(store, splat);
  }
};
} // namespace
