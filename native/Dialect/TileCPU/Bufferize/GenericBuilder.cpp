#include "Dialect/TileCPU/Bufferize/GenericBuilder.h"
#include "Dialect/TileCPU/Utils/TileBuffers.h"

using namespace tile;

BufferizedTile BufferizedTile::fromMemRef(Value memref) {
  return {memref, llvm::to_vector(llvm::seq(cast<MemRefType>(memref.getType()).getRank()))};
}

GenericBuilder::GenericBuilder(Emitter &emitter, Exprs extents)
    : emitter(emitter), extents(std::move(extents)),
      bodyBuilder(emitter.getLoc(), emitter.getContext()) {
  bodyBuilder.createBlock(&body);
}

Value GenericBuilder::addOperand(const BufferizedTile &tile) {
  assert(tile.axes.size() == extents.size() && "an operand must have one axis per loop");
  SmallVector<AffineExpr> indices(getShape(tile.source).size(), emitter.getAffineConstantExpr(0));
  for (auto [loop, axis] : llvm::enumerate(tile.axes))
    if (axis >= 0)
      indices[axis] = emitter.getAffineDimExpr(loop);
  indexingMaps.push_back(AffineMap::get(extents.size(), 0, indices, emitter.getContext()));
  operands.push_back(tile.source);
  return body.addArgument(getElementTypeOrSelf(tile.source), emitter.getLoc());
}

Value GenericBuilder::readElement(const BufferizedTile &tile, Type elementType) {
  if (tile.isInMemory()) {
    Value element = addOperand(tile);
    if (element.getType() == elementType)
      return element;
    return arith::TruncIOp::create(bodyBuilder, elementType, element);
  }
  auto iota = tile.source.getDefiningOp<IotaOp>();
  if (!iota)
    return tile.source;
  Value element = iota.getStart();
  if (const int64_t *axis = llvm::find(tile.axes, 0); axis != tile.axes.end()) {
    Value index = linalg::IndexOp::create(bodyBuilder, axis - tile.axes.begin());
    Value distance = bodyBuilder.createOrFold<arith::MulIOp>(index, iota.getStep());
    element = arith::AddIOp::create(bodyBuilder, element, distance);
  }
  return arith::IndexCastOp::create(bodyBuilder, elementType, element);
}

Value GenericBuilder::cloneBlock(Block &block, ValueRange arguments, IRMapping &mapping) {
  assert(block.getNumArguments() == arguments.size() && "expected one value per block argument");
  mapping.map(block.getArguments(), arguments);
  for (Operation &op : block.without_terminator())
    bodyBuilder.clone(op, mapping);
  Value yieldedValue = cast<YieldOp>(block.getTerminator()).getValue();
  return yieldedValue ? mapping.lookupOrDefault(yieldedValue) : Value();
}

/// linalg infers its loop bounds from the shapes of its operands. If no memref spans some loop,
/// this adds an unused input of the full shape, which broadcasts a one-element buffer.
void GenericBuilder::addShapeOperandIfNeeded() {
  auto hasOperandAxis = [&](unsigned loop) {
    return llvm::any_of(indexingMaps, [&](AffineMap map) { return map.isFunctionOfDim(loop); });
  };
  if (llvm::all_of(llvm::seq<unsigned>(extents.size()), hasOperandAxis))
    return;
  View element = allocateTileBuffer(emitter, emitter.getI8Type(), {});
  Value shape =
      element.broadcastInDims(SmallVector<int64_t>(extents.size(), -1), extents).toMemRef();
  indexingMaps.insert(indexingMaps.begin(), emitter.getMultiDimIdentityMap(extents.size()));
  operands.insert(operands.begin(), shape);
  body.insertArgument(0u, emitter.getI8Type(), emitter.getLoc());
}

linalg::GenericOp GenericBuilder::createOp(ValueRange yieldedValues,
                                           ArrayRef<int64_t> reductionAxes) {
  assert(!body.empty() && "the op has already been created");
  linalg::YieldOp::create(bodyBuilder, yieldedValues);
  addShapeOperandIfNeeded();
  SmallVector<utils::IteratorType> iteratorTypes(extents.size(), utils::IteratorType::parallel);
  for (int64_t axis : reductionAxes)
    iteratorTypes[axis] = utils::IteratorType::reduction;
  ArrayRef<Value> inputs = ArrayRef(operands).drop_back(yieldedValues.size());
  ArrayRef<Value> outputs = ArrayRef(operands).take_back(yieldedValues.size());
  auto op = linalg::GenericOp::create(emitter, inputs, outputs, indexingMaps, iteratorTypes);
  op.getRegion().takeBody(body);
  return op;
}

linalg::GenericOp GenericBuilder::finish(Value value, Value output) {
  assert(!value == !output && "a value requires an output, and an output requires a value");
  if (!output)
    return createOp({}, {});
  Type storageType = addOperand(BufferizedTile::fromMemRef(output)).getType();
  if (storageType != value.getType())
    value = arith::ExtUIOp::create(bodyBuilder, storageType, value);
  return createOp(value, {});
}

linalg::GenericOp GenericBuilder::finishReduction(Value value, Value output,
                                                  ArrayRef<int64_t> reductionAxes,
                                                  Combiner combiner, bool isUnsigned) {
  assert(llvm::is_sorted(reductionAxes) && "the reduction axes must be in ascending order");
  BufferizedTile result = BufferizedTile::fromMemRef(output);
  for (int64_t axis : reductionAxes)
    result.axes.insert(result.axes.begin() + axis, -1);
  Value accumulator = addOperand(result);
  Value combined = ElementwiseOp::create(bodyBuilder, value.getType(), getElementwiseKind(combiner),
                                         ValueRange{accumulator, value}, isUnsigned);
  return createOp(combined, reductionAxes);
}
