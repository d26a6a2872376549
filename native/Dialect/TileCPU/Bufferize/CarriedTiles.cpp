#include "Dialect/TileCPU/Bufferize/CarriedTiles.h"
#include "Dialect/Tile/Utils/View.h"

using namespace tile;

void tile::assignCarriedBuffers(BufferizationState &state, Operation *op) {
  auto loop = dyn_cast<LoopLikeOpInterface>(op);
  for (OpResult result : llvm::make_filter_range(op->getResults(), isTile)) {
    if (!loop) {
      state.assignBuffer(result);
      continue;
    }
    unsigned index = result.getResultNumber();
    Value memref = state.assignInitializedBuffer(result, loop.getInits()[index]);
    for (Region &region : op->getRegions())
      state.bindMemRef(region.getArguments().take_back(op->getNumResults())[index], memref);
  }
}

void tile::copyYieldedTiles(BufferizationState &state, scf::YieldOp yield) {
  SmallVector<Value> tiles, destinations;
  for (auto [operand, result] :
       llvm::zip_equal(yield.getOperands(), yield->getParentOp()->getResults())) {
    if (isTile(operand) && state.lookup(operand) != state.lookup(result)) {
      tiles.push_back(operand);
      destinations.push_back(state.lookup(result).source);
    }
  }
  // A tile in a buffer that one of the copies overwrites is first copied to a temporary.
  for (Value tile : tiles) {
    BufferizedTile bufferized = state.lookup(tile);
    auto isSameBuffer = [&](Value destination) {
      return getUnderlyingBuffer(destination) == getUnderlyingBuffer(bufferized.source);
    };
    if (bufferized.isInMemory() && llvm::any_of(destinations, isSameBuffer))
      state.bindMemRef(tile, state.copyToNewBuffer(tile));
  }
  for (auto [tile, destination] : llvm::zip_equal(tiles, destinations))
    state.copyToMemRef(tile, destination);
}

void tile::eraseCarriedTiles(Operation *op) {
  assert(isa<scf::SCFDialect>(op->getDialect()) && "expected structured control flow");
  auto scalarResults = llvm::filter_to_vector(op->getResults(), std::not_fn(isTile));
  OperationState state(op->getLoc(), op->getName());
  state.addOperands(llvm::filter_to_vector(op->getOperands(), std::not_fn(isTile)));
  for (Value result : scalarResults)
    state.addTypes(result.getType());
  state.addAttributes(op->getAttrs());
  for (Region &region : op->getRegions()) {
    for (Block &block : region)
      block.eraseArguments(isTile);
    state.addRegion()->takeBody(region);
  }
  Operation *replacement = OpBuilder(op).create(state);
  for (auto [oldResult, newResult] : llvm::zip_equal(scalarResults, replacement->getResults()))
    oldResult.replaceAllUsesWith(newResult);
  op->erase();
}
