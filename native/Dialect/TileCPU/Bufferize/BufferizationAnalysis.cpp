#include "Dialect/TileCPU/Bufferize/BufferizationAnalysis.h"
#include "Dialect/Tile/Utils/Contiguity.h"
#include "Dialect/Tile/Utils/Hoisting.h"
#include "Dialect/TileCPU/Utils/TileBuffers.h"

using namespace tile;

namespace {
/// A read of the memory that contains a tile.
struct TileRead {
  /// The op whose execution performs the read.
  Operation *op;
  /// Whether `op` reads the tile with its original indices, not through a view or a gather.
  bool hasIdentityIndexing;
};
} // namespace

/// Appends the reads of `tile` to `reads`. Views and maps that are fused into their consumer read
/// nothing themselves, so their reads occur at their users.
static void appendReads(Value tile, bool hasIdentityIndexing, SmallVectorImpl<TileRead> &reads) {
  for (Operation *user : tile.getUsers()) {
    if (auto map = dyn_cast<MapOp>(user); map && map.getFused()) {
      appendReads(map.getResult(), hasIdentityIndexing, reads);
    } else if (isa<BroadcastOp, LoadOp>(user) && isTile(user->getResult(0))) {
      appendReads(user->getResult(0), /*hasIdentityIndexing=*/false, reads);
    } else if (auto parentMap = dyn_cast<MapOp>(user->getParentOp())) {
      // A gather in the body of a map. The consumer of a fused map is the next op.
      Operation *reader = parentMap.getFused() ? parentMap->getNextNode() : parentMap;
      reads.push_back({reader, /*hasIdentityIndexing=*/false});
    } else {
      reads.push_back({user, hasIdentityIndexing});
    }
  }
}

static SmallVector<TileRead> collectReads(Value tile) {
  SmallVector<TileRead> reads;
  appendReads(tile, /*hasIdentityIndexing=*/true, reads);
  return reads;
}

/// Returns true if a store may write the source of `load` before the last read of its result. A
/// store that reads each element and writes it back to the same address is harmless.
static bool isOverwrittenWhileLive(LoadOp load) {
  auto hasWriteToSource = [&](Operation *op) { return hasWriteTo(op, load.getSource()); };
  return llvm::any_of(collectReads(load), [&](TileRead read) {
    Operation *reader = load->getBlock()->findAncestorOpInBlock(*read.op);
    auto store = dyn_cast<StoreOp>(reader);
    bool isInPlaceUpdate = store && read.hasIdentityIndexing && store.getDims() == load.getDims() &&
                           llvm::equal(store->getOperands().drop_front(), load->getOperands());
    return hasOpBetween(load, reader, hasWriteToSource) ||
           (hasWriteToSource(reader) && !isInPlaceUpdate);
  });
}

/// Returns true if `load` has several readers, and its layout would make each one transpose it.
static bool isRepeatedlyTransposed(LoadOp load) {
  if (isTile(load.getSource()) || load.getDims().size() < 2)
    return false;
  // A matmul packs its operands from any layout.
  DenseSet<Operation *> readers;
  for (TileRead read : collectReads(load))
    if (read.hasIdentityIndexing && !isa<MatmulOp>(read.op))
      readers.insert(read.op);
  if (readers.size() < 2)
    return false;

  auto isContiguous = [&](int64_t dim) { return isContiguousDim(load.getSource(), dim); };
  int64_t rowLength = getShape(load).back();
  // Short rows are vectorized across rows, so for them the row-major layout needs the transpose.
  if (rowLength > kMaxUnvectorizedExtent &&
      rowLength <= getMaxUnvectorizedExtent(getParentKernel(load)))
    return isContiguous(load.getDims().back());
  return !isContiguous(load.getDims().back()) &&
         llvm::any_of(load.getDims().drop_back(), isContiguous);
}

BufferizationAnalysis::BufferizationAnalysis(func::FuncOp kernel) {
  DenseSet<Value> writtenTensors = collectWrittenTensors(kernel);
  kernel.walk([&](LoadOp load) {
    if (!isTile(load))
      return;
    if (isRepeatedlyTransposed(load) ||
        (writtenTensors.contains(load.getSource()) && isOverwrittenWhileLive(load)))
      copiedLoads.insert(load);
  });
  kernel.walk([&](Operation *op) { analyzeBufferReuse(op); });
  // Store elision moves ops, which a walk does not allow.
  SmallVector<StoreOp> stores;
  kernel.walk([&](StoreOp store) { stores.push_back(store); });
  for (StoreOp store : stores)
    analyzeStoreElision(store);
}

/// Returns false for a tile that is a view of other memory, or has no memory.
bool BufferizationAnalysis::hasWritableBuffer(Value tile) const {
  Operation *op = tile.getDefiningOp();
  return !op || copiedLoads.contains(op) || !isa<LoadOp, BroadcastOp, SplatOp, IotaOp>(op);
}

/// Returns true if `writer` may compute its result in the buffer of its operand `tile`. No later op
/// may read `tile`, and `writer` must read each element only to compute the same element.
bool BufferizationAnalysis::canOverwrite(Value tile, Operation *writer) const {
  if (!hasWritableBuffer(tile) || tile.getParentBlock() != writer->getBlock())
    return false;
  unsigned writerReadCount = 0;
  for (TileRead read : collectReads(tile)) {
    Operation *reader = writer->getBlock()->findAncestorOpInBlock(*read.op);
    if (writer->isBeforeInBlock(reader))
      return false;
    if (reader != writer)
      continue;
    if (read.op != writer || !read.hasIdentityIndexing)
      return false;
    ++writerReadCount;
  }
  // Only a map is elementwise in all operands. For other ops, a second read is a different operand.
  return writerReadCount == 1 || isa<MapOp>(writer);
}

void BufferizationAnalysis::analyzeBufferReuse(Operation *op) {
  // The first operand that qualifies for a result is the one reused.
  auto tryReuse = [&](Value operand, Value result) {
    if (operand && isTile(operand) &&
        getElementTypeOrSelf(operand) == getElementTypeOrSelf(result) && canOverwrite(operand, op))
      reusedOperands.try_emplace(result, operand);
  };
  if (auto matmul = dyn_cast<MatmulOp>(op)) {
    tryReuse(matmul.getInit(), matmul);
  } else if (auto loop = dyn_cast<LoopLikeOpInterface>(op)) {
    for (auto [init, result] : llvm::zip(loop.getInits(), op->getResults()))
      tryReuse(init, result);
  } else if (auto map = dyn_cast<MapOp>(op); map && map.getResult() && !map.getFused()) {
    // Prefer a loop-carried tile, since updating it in place saves a copy in every iteration.
    for (Value input : llvm::make_filter_range(map.getInputs(), llvm::IsaPred<BlockArgument>))
      tryReuse(input, map.getResult());
    for (Value input : map.getInputs())
      tryReuse(input, map.getResult());
  }
}

/// Returns true if the partial results that `producer` would write to the destination of `store`
/// can be observed: by a load, by another write in between, or by the caller after a failed check.
static bool arePartialResultsObservable(Operation *producer, StoreOp store) {
  auto isConflicting = [&](Operation *user) {
    if (isa<LoadOp, GatherOp>(user))
      return true;
    Operation *ancestor = store->getBlock()->findAncestorOpInBlock(*user);
    return user != store && ancestor && !ancestor->isBeforeInBlock(producer);
  };
  return llvm::any_of(store.getTensor().getUsers(), isConflicting) ||
         hasOpBetween(producer, store, llvm::IsaPred<AssertOp>);
}

void BufferizationAnalysis::analyzeStoreElision(StoreOp store) {
  Value tile = store.getValue();
  auto map = tile.getDefiningOp<MapOp>();
  if (!isTile(tile) || !tile.hasOneUse() || (map && map.getFused()))
    return;
  // The destination replaces the buffer of the first tile in the chain of reuses.
  while (Value operand = getReusedOperand(tile))
    tile = operand;
  Operation *producer = tile.getDefiningOp();
  if (!isa_and_present<MatmulOp, scf::ForOp, EmptyOp, MapOp>(producer) ||
      producer->getBlock() != store->getBlock())
    return;

  // Partial results are updated repeatedly, which is fast only in contiguous rows.
  bool hasContiguousRows = isContiguousDim(store.getTensor(), store.getDims().back()) &&
                           matchPattern(store.getStrides().back(), m_One());
  if (!hasContiguousRows || arePartialResultsObservable(producer, store) ||
      failed(hoistDefinitionsAbove(store->getOperands().drop_front(), producer)))
    return;
  destinationStores[tile] = store;
  elidedStores.insert(store);
}
