#include "Dialect/Tile/Utils/View.h"

using namespace tile;

static MemRefType getFlatType(Type elementType) {
  return MemRefType::get(ShapedType::kDynamic, elementType);
}

static Exprs wrapMixedValues(Emitter &emitter, ArrayRef<OpFoldResult> values) {
  return llvm::map_to_vector(values, [&](OpFoldResult value) { return emitter(value); });
}

static View composeSubview(Emitter &emitter, memref::SubViewOp op) {
  View source = View::fromMemRef(emitter, op.getSource());
  Expr offset = source.emitOffset(wrapMixedValues(emitter, op.getMixedOffsets()));
  View view{source.buffer, offset, {}, {}};
  Exprs sizes = wrapMixedValues(emitter, op.getMixedSizes());
  Exprs strides = wrapMixedValues(emitter, op.getMixedStrides());
  // A rank-reducing subview drops only dimensions of size 1, so a greedy match is equivalent.
  ArrayRef<int64_t> remainingShape = op.getType().getShape();
  for (auto [dim, size] : llvm::enumerate(op.getStaticSizes())) {
    if (remainingShape.empty() || remainingShape.front() != size)
      continue;
    remainingShape = remainingShape.drop_front();
    view.extents.push_back(sizes[dim]);
    view.strides.push_back(source.strides[dim] * strides[dim]);
  }
  assert(remainingShape.empty() && "each result dimension must match a source dimension");
  return view;
}

/// Extracts the metadata of `tensor` at the top of the kernel, where CSE merges the duplicates.
static View unpackArgument(Emitter &emitter, BlockArgument tensor) {
  OpBuilder::InsertionGuard guard(emitter);
  emitter.setInsertionPointToStart(tensor.getOwner());
  auto metadata = memref::ExtractStridedMetadataOp::create(emitter, tensor);
  Exprs extents = wrapMixedValues(emitter, metadata.getConstifiedMixedSizes());
  OpFoldResult zero = emitter.getIndexAttr(0), one = emitter.getIndexAttr(1);
  OpFoldResult unboundedSize = Value(emitter.emitIndex(INT64_MAX));
  Value buffer =
      memref::ReinterpretCastOp::create(emitter, getFlatType(getElementTypeOrSelf(tensor)),
                                        metadata.getBaseBuffer(), zero, {unboundedSize}, {one});
  return {buffer, emitter(metadata.getConstifiedMixedOffset()), extents,
          wrapMixedValues(emitter, metadata.getConstifiedMixedStrides())};
}

View View::fromMemRef(Emitter &emitter, Value memref) {
  if (auto subview = memref.getDefiningOp<memref::SubViewOp>())
    return composeSubview(emitter, subview);
  if (auto castOp = memref.getDefiningOp<memref::ReinterpretCastOp>()) {
    // The cast of a rank-0 base buffer, which `unpackArgument` creates, is the flat buffer itself.
    Value buffer = getShape(castOp.getSource()).empty() ? memref : castOp.getSource();
    return {buffer, emitter(castOp.getMixedOffsets()[0]),
            wrapMixedValues(emitter, castOp.getMixedSizes()),
            wrapMixedValues(emitter, castOp.getMixedStrides())};
  }
  if (auto alloc = memref.getDefiningOp<memref::AllocOp>())
    return createContiguous(emitter, memref, wrapMixedValues(emitter, alloc.getMixedSizes()));
  if (memref.getDefiningOp<arith::SelectOp>()) {
    assert(getShape(memref).size() == 1 && "only flat buffers may be selected between");
    return createContiguous(emitter, memref, {emitter.emitIndex(INT64_MAX)});
  }
  return unpackArgument(emitter, cast<BlockArgument>(memref));
}

View View::createContiguous(Emitter &emitter, Value buffer, const Exprs &extents) {
  Exprs strides(extents.size(), emitter.emitIndex(1));
  for (size_t axis = extents.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * extents[axis];
  return {buffer, emitter.emitIndex(0), extents, strides};
}

Value View::toMemRef() const {
  // A negative constant remains an operand, since it is not a valid static size or offset.
  auto toMixedValue = [](Expr value) {
    return value.getConstant() >= 0 ? getAsOpFoldResult(Value(value)) : OpFoldResult(Value(value));
  };
  return memref::ReinterpretCastOp::create(offset.getEmitter(), buffer, toMixedValue(offset),
                                           llvm::map_to_vector(extents, toMixedValue),
                                           llvm::map_to_vector(strides, toMixedValue));
}

Expr View::emitOffset(ArrayRef<Expr> indices) const {
  Expr elementOffset = offset;
  for (auto [index, stride] : llvm::zip(indices, strides))
    if (!index.isConstant(0) && !stride.isConstant(0))
      elementOffset = elementOffset + index * stride;
  return elementOffset;
}

View View::createSubview(ArrayRef<Expr> starts, const Exprs &newExtents) const {
  return {buffer, emitOffset(starts), newExtents, strides};
}

View View::broadcastInDims(ArrayRef<int64_t> axes, const Exprs &newExtents) const {
  Exprs newStrides = llvm::map_to_vector(axes, [&](int64_t axis) {
    return axis < 0 ? offset.getEmitter().emitIndex(0) : strides[axis];
  });
  return {buffer, offset, newExtents, newStrides};
}

Expr View::load(Expr elementOffset) const {
  return elementOffset.getEmitter().createFolded<memref::LoadOp>(buffer, ValueRange{elementOffset});
}

void View::store(Expr value, Expr elementOffset) const {
  memref::StoreOp::create(elementOffset.getEmitter(), value, buffer, ValueRange{elementOffset});
}

Value tile::getUnderlyingBuffer(Value memref) {
  while (isa_and_present<memref::SubViewOp, memref::ReinterpretCastOp,
                         memref::ExtractStridedMetadataOp>(memref.getDefiningOp()))
    memref = memref.getDefiningOp()->getOperand(0);
  return memref;
}

Expr tile::emitAllocationExtent(Expr extent) {
  Expr bound = emitCallInvariantBound(extent);
  return bound ? bound : extent;
}

Value tile::allocateFlatBuffer(Emitter &emitter, Type elementType, const Exprs &extents) {
  Expr elementCount = emitter.emitIndex(1);
  for (Expr extent : extents)
    elementCount = elementCount * emitAllocationExtent(emitter.emitIndex(extent));
  return memref::AllocOp::create(emitter, getFlatType(elementType), ValueRange{elementCount});
}
