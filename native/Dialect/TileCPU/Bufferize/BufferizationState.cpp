#include "Dialect/TileCPU/Bufferize/BufferizationState.h"
#include "Dialect/TileCPU/Utils/TileBuffers.h"

using namespace tile;

Value BufferizationState::allocateMemRef(Value tile) {
  Type storageType = getStorageType(getElementTypeOrSelf(tile));
  return allocateTileBuffer(emitter, storageType, getExtents(tile)).toMemRef();
}

Value BufferizationState::assignBuffer(Value result) {
  Value memref;
  if (Value operand = analysis.getReusedOperand(result))
    memref = lookup(operand).source;
  else if (StoreOp store = analysis.getDestinationStore(result))
    memref = emitSubview(store, store.getTensor());
  else
    memref = allocateMemRef(result);
  bindMemRef(result, memref);
  return memref;
}

Value BufferizationState::assignInitializedBuffer(Value result, Value init) {
  Value memref = assignBuffer(result);
  Value reusedOperand = analysis.getReusedOperand(result);
  assert((!reusedOperand || reusedOperand == init) && "only the initial value can be reused");
  if (!reusedOperand && !init.getDefiningOp<EmptyOp>())
    copyToMemRef(init, memref);
  return memref;
}

Value BufferizationState::materializeMemRef(Value value) {
  if (!isTile(value))
    return value;
  BufferizedTile tile = lookup(value);
  if (!tile.isInMemory())
    return copyToNewBuffer(value);
  if (tile == BufferizedTile::fromMemRef(tile.source))
    return tile.source;
  View source = View::fromMemRef(emitter, tile.source);
  return source.broadcastInDims(tile.axes, getExtents(value)).toMemRef();
}

/// Axis `i` of the subview has `extents[i]` elements of dimension `dims[i]`, `strides[i]` apart.
/// The other dimensions of `memref` are dropped.
Value BufferizationState::emitSubview(Value memref, ValueRange offsets, ArrayRef<int64_t> dims,
                                      ValueRange strides, ValueRange extents) {
  auto sourceType = cast<MemRefType>(memref.getType());
  SmallVector<OpFoldResult> mixedOffsets(offsets.begin(), offsets.end());
  SmallVector<OpFoldResult> mixedSizes(offsets.size(), emitter.getIndexAttr(1));
  SmallVector<OpFoldResult> mixedStrides = mixedSizes;
  for (auto [dim, stride, extent] : llvm::zip_equal(dims, strides, extents)) {
    mixedSizes[dim] = getAsOpFoldResult(extent);
    if (!matchPattern(stride, m_One()))
      mixedStrides[dim] = stride;
  }
  MemRefType fullRankType =
      memref::SubViewOp::inferResultType(sourceType, mixedOffsets, mixedSizes, mixedStrides);
  auto [staticStrides, staticOffset] = fullRankType.getStridesAndOffset();
  auto selectDims = [&](ArrayRef<int64_t> values) {
    return llvm::map_to_vector(dims, [&](int64_t dim) { return values[dim]; });
  };
  auto layout =
      StridedLayoutAttr::get(emitter.getContext(), staticOffset, selectDims(staticStrides));
  auto type =
      MemRefType::get(selectDims(fullRankType.getShape()), sourceType.getElementType(), layout);
  return memref::SubViewOp::create(emitter, type, memref, mixedOffsets, mixedSizes, mixedStrides);
}

void BufferizationState::copyToMemRef(Value tile, Value memref) {
  GenericBuilder generic(emitter, getExtents(tile));
  generic.finish(readElement(generic, tile), memref);
}

Value BufferizationState::copyToNewBuffer(Value tile) {
  Value memref = allocateMemRef(tile);
  copyToMemRef(tile, memref);
  return memref;
}

Value BufferizationState::readElement(GenericBuilder &generic, Value tile) {
  if (auto map = tile.getDefiningOp<MapOp>(); map && map.getFused())
    return inlineScalarBlock(generic, *map.getBody(), map.getInputs());
  return generic.readElement(lookup(tile), getElementTypeOrSelf(tile));
}

Value BufferizationState::inlineScalarBlock(GenericBuilder &generic, Block &block,
                                            ValueRange inputs) {
  IRMapping mapping;
  for (GatherOp gather : block.getOps<GatherOp>())
    mapping.map(gather.getSource(), materializeMemRef(gather.getSource()));
  auto elements =
      llvm::map_to_vector(inputs, [&](Value input) { return readElement(generic, input); });
  return generic.cloneBlock(block, elements, mapping);
}
