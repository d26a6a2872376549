// Verifies that the ranks, shapes and element types of each op agree, and that constant extents are
// within their static bounds. The front end guarantees the rest: that indices are in bounds, and
// that run-time extents agree.

#include "Dialect/Tile/IR/Verification.h"

using namespace tile;

static LogicalResult verifyExtents(Operation *op, Type type, ValueRange extents) {
  if (extents.size() != getShape(type).size())
    return op->emitOpError() << "expected one extent for each axis of " << type << ", but got "
                             << extents.size();
  for (auto [extent, maxExtent] : llvm::zip_equal(extents, getShape(type))) {
    int64_t constant = getConstantIntValue(extent).value_or(0);
    if (constant < 0 || (ShapedType::isStatic(maxExtent) && constant > maxExtent))
      return op->emitOpError() << "extent " << constant << " is out of range for " << type;
  }
  return success();
}

static LogicalResult verifySameElementType(Operation *op, Type lhs, Type rhs) {
  if (getElementTypeOrSelf(lhs) == getElementTypeOrSelf(rhs))
    return success();
  return op->emitOpError() << "expected " << lhs << " and " << rhs
                           << " to have the same element type";
}

static LogicalResult verifyShape(Operation *op, Type type, ArrayRef<int64_t> expectedShape) {
  if (getShape(type) == expectedShape)
    return success();
  return op->emitOpError() << "expected "
                           << getTileOrScalarType(expectedShape, getElementTypeOrSelf(type))
                           << ", but got " << type;
}

LogicalResult tile::verifyAxes(Operation *op, ArrayRef<int64_t> axes, Type type) {
  int64_t previous = -1;
  for (int64_t axis : axes) {
    if (axis <= previous || axis >= std::ssize(getShape(type)))
      return op->emitOpError() << "expected increasing axes of " << type << ", but got " << axis;
    previous = axis;
  }
  return success();
}

LogicalResult tile::verifyScanCombiner(Operation *op, Combiner combiner) {
  if (combiner == Combiner::Add || combiner == Combiner::Mul)
    return success();
  return op->emitOpError() << "expected the combiner 'add' or 'mul', but got '"
                           << stringifyCombiner(combiner) << "'";
}

LogicalResult tile::verifyUsedRange(Operation *op, ValueRange usedRange) {
  if (usedRange.empty() || usedRange.size() == 2)
    return success();
  return op->emitOpError("expected a start and an end in 'used_range'");
}

/// Verifies that the tiles among `operands` and the result of `op` have the same shape. If no
/// operand is a tile, the result must be a scalar.
static LogicalResult verifyElementwiseShapes(Operation *op, ValueRange operands) {
  auto tiles = llvm::make_filter_range(operands, isTile);
  ArrayRef<int64_t> shape = tiles.empty() ? ArrayRef<int64_t>() : getShape(*tiles.begin());
  for (Value tile : tiles)
    if (failed(verifyShape(op, tile.getType(), shape)))
      return failure();
  return op->getNumResults() ? verifyShape(op, op->getResultTypes()[0], shape) : success();
}

/// Verifies the operands of a load or a store of `sliceType` within `tensorType`.
template <typename Op> static LogicalResult verifySlice(Op op, Type tensorType, Type sliceType) {
  if (op.getOffsets().size() != getShape(tensorType).size())
    return op.emitOpError() << "expected one offset for each dimension of " << tensorType;
  size_t rank = getShape(sliceType).size();
  if (op.getDims().size() != rank || op.getStrides().size() != rank)
    return op.emitOpError() << "expected one dimension and one stride for each axis of "
                            << sliceType;
  return success(succeeded(verifyAxes(op, op.getDims(), tensorType)) &&
                 succeeded(verifyExtents(op, sliceType, op.getExtents())) &&
                 succeeded(verifySameElementType(op, tensorType, sliceType)));
}

/// Verifies the operands of a gather or a scatter of `valueType` within `tensorType`.
template <typename Op>
static LogicalResult verifyIndexedAccess(Op op, Type tensorType, Type valueType) {
  if (op.getIndices().size() != getShape(tensorType).size())
    return op.emitOpError() << "expected one index for each dimension of " << tensorType;
  for (Type indexType : op.getIndices().getTypes())
    if (!getElementTypeOrSelf(indexType).isInteger(64))
      return op.emitOpError() << "expected i64 indices, but got " << indexType;
  if (op.getMask() && !getElementTypeOrSelf(op.getMask()).isInteger(1))
    return op.emitOpError() << "expected an i1 mask, but got " << op.getMask().getType();
  return verifySameElementType(op, tensorType, valueType);
}

/// Verifies that `body` takes an element of each of `inputs`, and yields an element of `result`, or
/// nothing if `result` is null.
static LogicalResult verifyScalarBody(Operation *op, Block &body, ValueRange inputs, Value result) {
  auto getElementType = [](Value value) { return value ? getElementTypeOrSelf(value) : Type(); };
  if (!llvm::equal(body.getArgumentTypes(), llvm::map_range(inputs, getElementType)))
    return op->emitOpError("expected a region that takes one element of each input");
  auto yield = body.empty() ? YieldOp() : dyn_cast<YieldOp>(body.back());
  if (!yield || getElementType(yield.getValue()) != getElementType(result))
    return op->emitOpError("expected a region that yields one element of the result");
  return success();
}

LogicalResult EmptyOp::verify() { return verifyExtents(*this, getType(), getExtents()); }

LogicalResult SplatOp::verify() { return verifyExtents(*this, getType(), getExtents()); }

LogicalResult IotaOp::verify() {
  if (getType().getShape().size() != 1 || !getType().getElementType().isInteger(64))
    return emitOpError() << "expected a result of rank 1 with i64 elements, but got " << getType();
  return success();
}

LogicalResult BroadcastOp::verify() {
  ArrayRef<int64_t> sourceShape = getShape(getSource()), resultShape = getType().getShape();
  if (getAxes().size() != resultShape.size())
    return emitOpError() << "expected one entry in 'axes' for each axis of " << getType();
  for (auto [axis, maxExtent] : llvm::zip_equal(getAxes(), resultShape)) {
    if (axis < 0)
      continue;
    if (axis >= std::ssize(sourceShape) || sourceShape[axis] != maxExtent ||
        llvm::count(getAxes(), axis) > 1)
      return emitOpError() << "cannot map axis " << axis << " of " << getSource().getType()
                           << " to the result";
  }
  for (auto [axis, maxExtent] : llvm::enumerate(sourceShape))
    if (maxExtent != 1 && !llvm::is_contained(getAxes(), axis))
      return emitOpError() << "drops axis " << axis << ", whose length is not 1";
  return success(succeeded(verifyExtents(*this, getType(), getExtents())) &&
                 succeeded(verifySameElementType(*this, getSource().getType(), getType())));
}

LogicalResult ReshapeOp::verify() {
  return success(succeeded(verifyExtents(*this, getType(), getExtents())) &&
                 succeeded(verifySameElementType(*this, getSource().getType(), getType())));
}

LogicalResult ConcatenateOp::verify() {
  if (getInputs().empty())
    return emitOpError("expected at least one input");
  int64_t axis = getAxisAttr().getInt();
  if (failed(verifyAxes(*this, axis, getType())))
    return failure();
  for (Type inputType : getInputs().getTypes()) {
    SmallVector<int64_t> expectedShape(getType().getShape());
    if (getShape(inputType).size() == expectedShape.size())
      expectedShape[axis] = getShape(inputType)[axis];
    if (failed(verifyShape(*this, inputType, expectedShape)) ||
        failed(verifySameElementType(*this, inputType, getType())))
      return failure();
  }
  return success();
}

LogicalResult CopyOp::verify() {
  if (getSource().getType().getSpace() == getType().getSpace())
    return emitOpError("must change the memory space");
  return success(succeeded(verifyElementwiseShapes(*this, getSource())) &&
                 succeeded(verifySameElementType(*this, getSource().getType(), getType())));
}

LogicalResult AssumeUpperBoundOp::verify() {
  std::optional<int64_t> value = getConstantIntValue(getValue());
  std::optional<int64_t> bound = getConstantIntValue(getBound());
  if (value && bound && *value > *bound)
    return emitOpError() << "value " << *value << " exceeds its bound " << *bound;
  return success();
}

LogicalResult ContiguousBufferOp::verify() { return verifyExtents(*this, getType(), getExtents()); }

LogicalResult LoadOp::verify() { return verifySlice(*this, getSource().getType(), getType()); }

LogicalResult StoreOp::verify() {
  return verifySlice(*this, getTensor().getType(), getValue().getType());
}

LogicalResult GatherOp::verify() {
  if (!getPad() && (getMask() || getPaddingMode() == PaddingMode::Constant))
    return emitOpError("requires 'pad' with a mask or with constant padding");
  if (getHoistPadding() && !getPaddingMode())
    return emitOpError("requires 'padding_mode' with 'hoist_padding'");
  return success(succeeded(verifyIndexedAccess(*this, getSource().getType(), getType())) &&
                 succeeded(verifyElementwiseShapes(*this, getOperands().drop_front())));
}

LogicalResult ScatterOp::verify() {
  return success(
      succeeded(verifyIndexedAccess(*this, getTensor().getType(), getValue().getType())) &&
      succeeded(verifyElementwiseShapes(*this, getOperands())));
}

LogicalResult ElementwiseOp::verify() {
  if (getInputs().size() != getArity(getKind()))
    return emitOpError() << "expected the operand count " << getArity(getKind()) << " for '"
                         << stringifyElementwiseKind(getKind()) << "', but got "
                         << getInputs().size();
  return verifyElementwiseShapes(*this, getInputs());
}

LogicalResult MapOp::verify() {
  if (getInputs().empty())
    return emitOpError("expected at least one input, which determines the shape");
  Operation *op = getOperation();
  if (getFused() && (!op->hasOneUse() || *op->user_begin() != op->getNextNode()))
    return emitOpError("is fused, so the next op must be its only user");
  return success(succeeded(verifyElementwiseShapes(op, getInputs())) &&
                 succeeded(verifyScalarBody(op, *getBody(), getInputs(), getResult())));
}

LogicalResult MatmulOp::verify() {
  ArrayRef<int64_t> lhsShape = getShape(getLhs()), rhsShape = getShape(getRhs());
  size_t rank = lhsShape.size();
  if (rank < 2 || rhsShape.size() != rank || lhsShape.drop_back(2) != rhsShape.drop_back(2) ||
      lhsShape[rank - 1] != rhsShape[rank - 2])
    return emitOpError() << "cannot multiply " << getLhs().getType() << " by "
                         << getRhs().getType();
  SmallVector<int64_t> resultShape(lhsShape);
  resultShape.back() = rhsShape.back();
  if (failed(verifyShape(*this, getType(), resultShape)))
    return failure();
  if (getInit() && getInit().getType() != getType())
    return emitOpError() << "expected 'init' to have the result type " << getType();
  if (getFusedEpilogue().has_value() == getEpilogue().empty())
    return emitOpError("expected both 'fused_epilogue' and an epilogue region, or neither");
  if (getEpilogue().empty())
    return success();
  SmallVector<Value> inputs{getResult()};
  llvm::append_range(inputs, getEpilogueInputs());
  return success(succeeded(verifyElementwiseShapes(*this, inputs)) &&
                 succeeded(verifyScalarBody(*this, getEpilogue().front(), inputs, getResult())));
}

LogicalResult ReduceOp::verify() {
  if (failed(verifyAxes(*this, getAxes(), getSource().getType())))
    return failure();
  auto resultShape =
      llvm::map_to_vector(getKeptAxes(), [&](int64_t axis) { return getShape(getSource())[axis]; });
  return success(succeeded(verifyShape(*this, getType(), resultShape)) &&
                 succeeded(verifySameElementType(*this, getSource().getType(), getType())));
}

LogicalResult ScanOp::verify() {
  return success(succeeded(verifyScanCombiner(*this, getCombiner())) &&
                 succeeded(verifyAxes(*this, getAxisAttr().getInt(), getSource().getType())) &&
                 succeeded(verifyElementwiseShapes(*this, getSource())) &&
                 succeeded(verifySameElementType(*this, getSource().getType(), getType())));
}

LogicalResult ArgsortOp::verify() {
  if (!getElementTypeOrSelf(getKeys()).isInteger() || !getType().getElementType().isInteger(64))
    return emitOpError("expected integer keys and an i64 result");
  return success(succeeded(verifyUsedRange(*this, getUsedRange())) &&
                 succeeded(verifyAxes(*this, getAxisAttr().getInt(), getKeys().getType())) &&
                 succeeded(verifyElementwiseShapes(*this, getKeys())));
}

LogicalResult GridOp::verify() {
  if (!llvm::equal(getBody()->getArgumentTypes(), getStarts().getTypes()))
    return emitOpError("expected a region that takes one index for each axis");
  auto axes = llvm::to_vector(llvm::seq<int64_t>(std::ssize(getStarts())));
  if (getOrder() && !std::ranges::is_permutation(*getOrder(), axes))
    return emitOpError("expected 'order' to be a permutation of the axes");
  return success();
}
