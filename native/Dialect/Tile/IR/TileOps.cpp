// Memory effects, folders and other methods of the tile dialect's ops.

#include "Dialect/Tile/IR/Tile.h"

using namespace tile;

using Effects = SmallVectorImpl<MemoryEffects::EffectInstance>;

/// Tiles are values, so only a read from a memref is a memory effect.
static void addReadEffect(OpOperand &source, Effects &effects) {
  if (!isTile(source.get()))
    effects.emplace_back(MemoryEffects::Read::get(), &source);
}

void LoadOp::getEffects(Effects &effects) { addReadEffect(getSourceMutable(), effects); }

void GatherOp::getEffects(Effects &effects) {
  addReadEffect(getSourceMutable(), effects);
  // A failed bounds check writes the status of the call.
  if (getCheckId())
    effects.emplace_back(MemoryEffects::Write::get());
}

SmallVector<int64_t> ReduceOp::getKeptAxes() {
  return llvm::filter_to_vector(llvm::seq<int64_t>(std::ssize(getShape(getSource()))),
                                [&](int64_t axis) { return !llvm::is_contained(getAxes(), axis); });
}

SmallVector<int64_t> GridOp::getLoopOrder() {
  if (getOrder())
    return llvm::to_vector(*getOrder());
  return llvm::to_vector(llvm::seq<int64_t>(std::ssize(getStarts())));
}

SmallVector<Value> GridOp::permuteToLoopOrder(ValueRange values) {
  assert(values.size() == getStarts().size() && "expected one value for each axis");
  return llvm::map_to_vector(getLoopOrder(), [&](int64_t axis) { return values[axis]; });
}

SmallVector<Value> GridOp::permuteToOperandOrder(ValueRange values) {
  SmallVector<Value> permuted(values.size());
  for (auto [axis, value] : llvm::zip_equal(getLoopOrder(), values))
    permuted[axis] = value;
  return permuted;
}

bool BroadcastOp::hasRepeatedElements() {
  for (auto [sourceAxis, maxExtent] : llvm::zip_equal(getAxes(), getType().getShape()))
    if (sourceAxis < 0 && maxExtent != 1)
      return true;
  return false;
}

/// Removes an identity broadcast, and composes a broadcast of a broadcast.
OpFoldResult BroadcastOp::fold(FoldAdaptor) {
  if (getType() == getSource().getType() &&
      llvm::equal(getAxes(), llvm::seq<int64_t>(std::ssize(getAxes()))))
    return getSource();
  auto producer = getSource().getDefiningOp<BroadcastOp>();
  if (!producer)
    return {};
  setAxes(llvm::map_to_vector(
      getAxes(), [&](int64_t axis) { return axis < 0 ? axis : producer.getAxes()[axis]; }));
  getSourceMutable().assign(producer.getSource());
  return getResult();
}

/// Removes an assumption that carries no information.
OpFoldResult AssumeUpperBoundOp::fold(FoldAdaptor adaptor) {
  auto bound = dyn_cast_if_present<IntegerAttr>(adaptor.getBound());
  bool isUnbounded = bound && bound.getInt() == INT64_MAX;
  if (adaptor.getValue() || getValue() == getBound() || isUnbounded)
    return getValue();
  return {};
}
