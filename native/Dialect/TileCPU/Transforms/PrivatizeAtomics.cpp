// Partitions the program instances of a grid among threads, and gives each partition a private copy
// of every tensor that the grid updates atomically. The updates then need no atomicity, and the
// copies are reduced into the tensor after the grid.
//
//   tile.grid (%instance) {              tile.grid (%partition) {
//     tile.scatter %v, %y[%i]       =>     scf.for %instance {
//   }                                        tile.scatter %v, %private[%i] exclusive
//                                          }
//                                          tile.store (%private), %partials[%partition, %c0]
//                                        }
//                                        %sum = tile.reduce add (%partials) axes [0]

#include "Dialect/Tile/Transforms/Arithmetic.h"
#include "Dialect/Tile/Utils/Remarks.h"
#include "Dialect/TileCPU/Transforms/Passes.h"
#include "Dialect/TileCPU/Utils/GridIterator.h"
#include "Dialect/TileCPU/Utils/TileBuffers.h"

namespace tile {
#define GEN_PASS_DEF_PRIVATIZEATOMICS
#include "tablegen/TileCPU/Passes.h.inc"
} // namespace tile

using namespace tile;

namespace {
/// The subview of a memref that fixes its `leadingIndices` and spans its remaining `extents`.
class TrailingSubview {
public:
  TrailingSubview(Emitter &emitter, Value memref, const Exprs &extents,
                  ValueRange leadingIndices = {})
      : emitter(emitter), memref(memref), offsets(leadingIndices),
        strides(extents.size(), emitter.emitIndex(1)), extents(toValues(extents)) {
    offsets.append(extents.size(), emitter.emitIndex(0));
    dims = llvm::to_vector(llvm::seq(std::ssize(leadingIndices), std::ssize(offsets)));
  }

  Type getType() const {
    return getTileOrScalarType(getShape(memref).take_back(dims.size()),
                               getElementTypeOrSelf(memref));
  }
  Value load() const {
    return LoadOp::create(emitter, getType(), memref, offsets, dims, strides, extents);
  }
  void store(Value value) const {
    StoreOp::create(emitter, value, memref, offsets, dims, strides, extents);
  }
  void fill(Value scalar) const {
    store(extents.empty() ? scalar : SplatOp::create(emitter, getType(), scalar, extents));
  }

private:
  Emitter &emitter;
  Value memref;
  SmallVector<Value> offsets, strides, extents;
  SmallVector<int64_t> dims;
};

/// A tensor that a grid updates atomically. The `emit` functions are called in declaration order.
class PrivatizedTensor {
public:
  /// Allocates the partial results. `updates` must have the same tensor and combiner.
  PrivatizedTensor(Emitter &emitter, ArrayRef<ScatterOp> updates, int64_t partitionCount)
      : emitter(emitter), updates(updates) {
    ScatterOp first = updates.front();
    tensor = first.getTensor();
    elementType = getElementTypeOrSelf(tensor);
    combiner = *first.getCombiner();
    isUnsigned = first.getIsUnsigned();
    auto buffer = tensor.getDefiningOp<ContiguousBufferOp>();
    extents = buffer ? emitter.wrapValues(buffer.getExtents())
                     : View::fromMemRef(emitter, tensor).extents;
    partialsExtents = {emitter.emitIndex(partitionCount)};
    llvm::append_range(partialsExtents, extents);
    partials = allocateTileBuffer(emitter, elementType, partialsExtents).toMemRef();
  }

  /// Allocates and initializes the copy of one partition, and redirects the updates to it.
  void emitPrivateCopy() {
    privateCopy = allocateTileBuffer(emitter, elementType, extents).toMemRef();
    TrailingSubview(emitter, privateCopy, extents)
        .fill(emitIdentity(emitter, combiner, isUnsigned, elementType));
    for (ScatterOp update : updates) {
      emitPassedRemark(update, "PrivatizedAtomics")
          << "atomics privatized: each thread updates its own copy, and the copies are reduced";
      update.getTensorMutable().assign(privateCopy);
      update.setExclusive(true);
    }
  }

  void emitPartialResult(Value partition) const {
    TrailingSubview partial(emitter, partials, extents, partition);
    partial.store(TrailingSubview(emitter, privateCopy, extents).load());
  }

  /// Combines the partial results with the previous contents of the tensor.
  void emitFinalReduction() const {
    TrailingSubview result(emitter, tensor, extents);
    Value partialTile = TrailingSubview(emitter, partials, partialsExtents).load();
    Value reduced = ReduceOp::create(emitter, result.getType(), combiner, partialTile,
                                     ArrayRef<int64_t>{0}, isUnsigned);
    result.store(ElementwiseOp::create(emitter, result.getType(), getElementwiseKind(combiner),
                                       ValueRange{result.load(), reduced}, isUnsigned));
  }

private:
  Emitter &emitter;
  ArrayRef<ScatterOp> updates;
  Value tensor, partials, privateCopy;
  Type elementType;
  Combiner combiner;
  bool isUnsigned;
  Exprs extents, partialsExtents;
};
} // namespace

static LogicalResult privatizeGrid(GridOp grid, int64_t partitionCount) {
  llvm::MapVector<Value, SmallVector<ScatterOp>> updatesByTensor;
  grid.walk([&](ScatterOp op) {
    if (op.getCombiner())
      updatesByTensor[op.getTensor()].push_back(op);
  });
  if (updatesByTensor.empty())
    return success();
  for (auto &[_, updates] : updatesByTensor)
    for (ScatterOp update : updates)
      if (update.getCombiner() != updates.front().getCombiner())
        return update.emitOpError(
            "cannot be privatized: another update of its tensor has a different combiner");

  Emitter emitter(grid);
  auto toLoopOrder = [&](ValueRange values) {
    return emitter.wrapValues(grid.permuteToLoopOrder(values));
  };
  GridIterator instances(toLoopOrder(grid.getStarts()), toLoopOrder(grid.getEnds()),
                         toLoopOrder(grid.getSteps()));
  SmallVector<PrivatizedTensor, 2> tensors;
  for (auto &[_, updates] : updatesByTensor)
    tensors.emplace_back(emitter, updates, partitionCount);

  Value start = emitter.emitIndex(0), end = emitter.emitIndex(partitionCount),
        step = emitter.emitIndex(1);
  auto partitionGrid = GridOp::create(emitter, start, end, step, /*order=*/DenseI64ArrayAttr());
  Block *body =
      emitter.createBlock(&partitionGrid.getRegion(), {}, emitter.getIndexType(), grid.getLoc());
  Expr partition = emitter(body->getArgument(0));
  for (PrivatizedTensor &tensor : tensors)
    tensor.emitPrivateCopy();
  // This is `instanceCount * index / partitionCount`, in a form that cannot overflow.
  auto emitFirstInstance = [&](Expr index) {
    Expr quotient = instances.getInstanceCount() / partitionCount * index;
    return quotient + instances.getInstanceCount() % partitionCount * index / partitionCount;
  };
  Expr firstInstance = emitFirstInstance(partition), endInstance = emitFirstInstance(partition + 1);
  instances.forEachInstance(firstInstance, endInstance, [&](const Exprs &indices) {
    emitter.inlineBody(*grid.getBody(), grid.permuteToOperandOrder(toValues(indices)));
  });
  for (const PrivatizedTensor &tensor : tensors)
    tensor.emitPartialResult(partition);
  YieldOp::create(emitter);

  emitter.setInsertionPoint(grid);
  for (const PrivatizedTensor &tensor : tensors)
    tensor.emitFinalReduction();
  grid.erase();
  return success();
}

namespace {
struct PrivatizeAtomics : tile::impl::PrivatizeAtomicsBase<PrivatizeAtomics> {
  void runOnOperation() override {
    std::optional<int64_t> copyCount = getCpuSchedule(getOperation()).getPrivateCopyCount();
    if (!copyCount)
      return;
    WalkResult result = getOperation().walk(
        [&](GridOp grid) -> WalkResult { return privatizeGrid(grid, *copyCount); });
    if (result.wasInterrupted())
      signalPassFailure();
  }
};
} // namespace
