// Queries on tile values and on the ops that access tensors.

#include "Dialect/Tile/IR/Tile.h"

using namespace tile;

namespace {
/// An axis of a tile. If `value` is not a tile, it is the extent of that axis.
struct TileAxis {
  Value value;
  unsigned index = 0;
};
} // namespace

/// Returns the extent operand that defines `axis`, or the axis of an operand that has the same
/// extent.
static TileAxis traceAxisToOperand(TileAxis axis) {
  unsigned index = axis.index;
  if (auto iterArg = dyn_cast<BlockArgument>(axis.value)) {
    Operation *loop = iterArg.getOwner()->getParentOp();
    if (auto forOp = dyn_cast<scf::ForOp>(loop))
      return {forOp.getTiedLoopInit(iterArg)->get(), index};
    assert(isa<scf::WhileOp>(loop) && "a tile argument of a kernel has no extents");
    return {loop->getOperand(iterArg.getArgNumber()), index};
  }
  auto traceToFirstTile = [&](ValueRange operands) {
    auto tile = llvm::find_if(operands, isTile);
    assert(tile != operands.end() && "an op that preserves extents must have a tile operand");
    return TileAxis{*tile, index};
  };
  auto result = cast<OpResult>(axis.value);
  unsigned resultIndex = result.getResultNumber();
  return TypeSwitch<Operation *, TileAxis>(result.getOwner())
      .Case<EmptyOp, SplatOp, BroadcastOp, ReshapeOp, LoadOp>(
          [&](auto op) { return TileAxis{op.getExtents()[index]}; })
      .Case([&](IotaOp op) { return TileAxis{op.getExtent()}; })
      .Case([&](ConcatenateOp op) {
        return index == op.getAxis() ? TileAxis{op.getExtent()} : traceToFirstTile(op.getInputs());
      })
      .Case([&](GatherOp op) { return traceToFirstTile(op->getOperands().drop_front()); })
      .Case([&](MatmulOp op) {
        bool isLastAxis = index + 1 == op.getType().getShape().size();
        return TileAxis{isLastAxis ? op.getRhs() : op.getLhs(), index};
      })
      .Case([&](ReduceOp op) {
        return TileAxis{op.getSource(), static_cast<unsigned>(op.getKeptAxes()[index])};
      })
      .Case<scf::ForOp, scf::WhileOp>(
          [&](auto op) { return TileAxis{op.getInits()[resultIndex], index}; })
      .Case([&](scf::IfOp op) { return TileAxis{op.thenYield().getOperand(resultIndex), index}; })
      .Default([&](Operation *op) { return traceToFirstTile(op->getOperands()); });
}

Value tile::getTileExtent(Value tile, unsigned axis) {
  assert(axis < getShape(tile).size() && "axis is out of range");
  TileAxis current{tile, axis};
  while (isTile(current.value))
    current = traceAxisToOperand(current);
  return current.value;
}

SmallVector<Value> tile::getTileExtents(Value tile) {
  return llvm::map_to_vector(llvm::seq<unsigned>(getShape(tile).size()),
                             [&](unsigned axis) { return getTileExtent(tile, axis); });
}

bool tile::isZeroSplat(Value tile) {
  auto splat = tile.getDefiningOp<SplatOp>();
  return splat && (matchPattern(splat.getValue(), m_PosZeroFloat()) ||
                   matchPattern(splat.getValue(), m_Zero()));
}

/// Returns the tensor that `op` itself writes, or null.
static Value getWrittenTensor(Operation *op) {
  return TypeSwitch<Operation *, Value>(op)
      .Case<StoreOp, ScatterOp>([](auto write) { return write.getTensor(); })
      .Default(Value());
}

bool tile::hasWriteTo(Operation *op, Value tensor) {
  auto interruptAtWrite = [&](Operation *nested) {
    return getWrittenTensor(nested) == tensor ? WalkResult::interrupt() : WalkResult::advance();
  };
  return op->walk(interruptAtWrite).wasInterrupted();
}

DenseSet<Value> tile::collectWrittenTensors(Operation *root) {
  DenseSet<Value> tensors;
  root->walk([&](Operation *op) {
    if (Value tensor = getWrittenTensor(op))
      tensors.insert(tensor);
  });
  return tensors;
}

bool tile::hasOpBetween(Operation *first, Operation *last,
                        function_ref<bool(Operation *)> predicate) {
  for (Operation *op = first->getNextNode(); op != last; op = op->getNextNode()) {
    assert(op && "`first` must precede `last` in the same block");
    if (predicate(op))
      return true;
  }
  return false;
}

LogicalResult tile::verifyFused(func::FuncOp kernel) {
  WalkResult result = kernel.walk([](Operation *op) -> WalkResult {
    if (!isa<ElementwiseOp, GatherOp, ScatterOp>(op))
      return WalkResult::advance();
    // The source of a gather is indexed, so it may be a tile even inside a map.
    if (llvm::any_of(op->getOperands().drop_front(isa<GatherOp>(op) ? 1 : 0), isTile))
      return op->emitOpError("must first go through --tile-fuse-elementwise");
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}
