#include "Dialect/TileCPU/Vectorize/GatherScatter.h"
#include "Dialect/Tile/Transforms/Arithmetic.h"

using namespace tile;

/// An index clamped to this magnitude is still outside any tensor, and leaves enough headroom that
/// the bounds of the interior do not overflow.
static constexpr int64_t kMaxIndexMagnitude = 1LL << 61;

static Expr castToI64(Expr index) {
  return index.cast<arith::IndexCastOp>(index.getEmitter().getI64Type());
}

static Expr castToIndex(Expr value) {
  return value.cast<arith::IndexCastOp>(value.getEmitter().getIndexType());
}

//===----------------------------------------------------------------------===//
// Once per row
//===----------------------------------------------------------------------===//

void GatherScatterLowering::addAccess(GatherOp op) {
  analyzeIndices(op, {View::fromMemRef(emitter, op.getSource()), op.getIndices(),
                      op.getPaddingMode(), op.getCheckId()});
}

void GatherScatterLowering::addAccess(ScatterOp op) {
  analyzeIndices(op, {View::fromMemRef(emitter, op.getTensor()), op.getIndices(), std::nullopt,
                      op.getCheckId()});
}

/// Completes the `row`, `varyingDims` and `floorDivIndex` of `access`, and records it for `op`.
void GatherScatterLowering::analyzeIndices(Operation *op, Access access) {
  const View &tensor = access.tensor;
  access.row = {tensor.buffer, tensor.offset, emitter.emitIndex(0)};
  bool mayBeOutOfBounds = access.paddingMode || access.checkId;
  bool isRemapped = isIndexRemappingMode(access.paddingMode);
  for (auto [dim, operand] : llvm::enumerate(access.indices)) {
    Expr size = tensor.extents[dim];
    std::optional<LinearIndex> index = values.emitAsLinearIndex(operand);
    // An empty dimension has no element to remap an index to.
    if (isRemapped && access.checkId)
      AssertOp::create(emitter, size > 0, castToI64(index ? index->start : size),
                       *access.checkId + dim);
    // The interior can be computed only for a constant stride of moderate size.
    if (!index ||
        (mayBeOutOfBounds && !llvm::isInt<32>(index->stride.getConstant().value_or(INT64_MAX)))) {
      access.varyingDims.push_back(dim);
      continue;
    }
    bool isUniform = index->stride.isConstant(0);
    if (isRemapped && isUniform)
      index->start = castToIndex(
          remapPaddedIndex(castToI64(index->start), castToI64(size), access.paddingMode));
    else if (mayBeOutOfBounds)
      restrictInterior(*index, size);
    // A masked load from an unmapped page takes a microcode assist, even with no active lane.
    if (access.paddingMode == PaddingMode::Constant && isUniform)
      index->start = select(emitUnsignedLess(index->start, size), index->start, 0);
    access.row.offset = access.row.offset + index->start * tensor.strides[dim];
    access.row.stride = access.row.stride + index->stride * tensor.strides[dim];
  }

  if (access.varyingDims.size() == 1 && access.row.stride.isConstant(0) && !access.paddingMode) {
    unsigned dim = access.varyingDims[0];
    access.floorDivIndex = FloorDivIndex::match(values, access.indices[dim]);
    // `dividend >> shift` is below `size` exactly if `dividend` is below `size << shift`.
    if (access.floorDivIndex && access.checkId)
      restrictInterior({access.floorDivIndex->start, emitter.emitIndex(1)},
                       min(tensor.extents[dim], FloorDivIndex::kMaxSize)
                           << access.floorDivIndex->shift);
  }
  accesses.insert({op, std::move(access)});
}

/// Intersects the interior with the range in which `0 <= index < size`.
void GatherScatterLowering::restrictInterior(LinearIndex index, Expr size) {
  assert(index.stride.getConstant() && "the stride must be a constant");
  int64_t stride = *index.stride.getConstant();
  if (stride == 0) {
    areUniformIndicesInBounds = areUniformIndicesInBounds & emitUnsignedLess(index.start, size);
    return;
  }
  Expr start = min(max(castToI64(index.start), -kMaxIndexMagnitude), kMaxIndexMagnitude);
  Expr lastElement = castToI64(size) - 1;
  // Mirroring the dimension makes the stride positive.
  if (stride < 0)
    start = lastElement - start;
  Expr first = castToIndex(emitSignedIntegerOp(ElementwiseKind::CeilDiv, -start, std::abs(stride)));
  Expr end = castToIndex(
      emitSignedIntegerOp(ElementwiseKind::FloorDiv, lastElement - start, std::abs(stride)) + 1);
  linearInBoundsStart = linearInBoundsStart ? max(linearInBoundsStart, first) : first;
  linearInBoundsEnd = max(linearInBoundsEnd ? min(linearInBoundsEnd, end) : end, 0);
}

/// The uniform condition is applied last, because the bounds from the linear indices are often the
/// same for every row, and can then be hoisted.
std::pair<Expr, Expr> GatherScatterLowering::emitInteriorBounds() const {
  if (!areUniformIndicesInBounds)
    return {linearInBoundsStart, linearInBoundsEnd};
  Expr start = linearInBoundsStart ? linearInBoundsStart : emitter.emitIndex(0);
  Expr end = linearInBoundsEnd ? linearInBoundsEnd : emitter.emitIndex(INT64_MAX);
  return {start, select(areUniformIndicesInBounds, end, 0)};
}

std::optional<StridedRow> GatherScatterLowering::getInteriorRow(GatherOp op) const {
  const Access &access = accesses.at(op);
  return access.varyingDims.empty() ? std::optional(access.row) : std::nullopt;
}

//===----------------------------------------------------------------------===//
// Once per slice
//===----------------------------------------------------------------------===//

/// Returns a uniform index as a scalar, and any other as a vector.
Expr GatherScatterLowering::getIndexOperand(Value index) {
  return values.isUniform(index) ? values.getScalar(index) : values.getOrEmitVector(index);
}

/// Returns the lanes that are active in the slice and in `maskOperand`, which may be null.
Expr GatherScatterLowering::emitSliceMask(Value maskOperand) {
  return values.getSlice().mask & (maskOperand ? values.getOrEmitVector(maskOperand) : Expr());
}

/// Fails the call if a lane of `isOutOfBounds` is set, and reports the first such lane of
/// `indices`.
static void emitLaneAssertions(Expr isOutOfBounds, Expr indices, uint64_t checkId) {
  Emitter &emitter = isOutOfBounds.getEmitter();
  emitter.emitIf(emitAnyLane(isOutOfBounds), [&] {
    emitter.emitFor(0, isOutOfBounds.getLaneCount(), 1, [&](Expr lane) {
      AssertOp::create(emitter, ~isOutOfBounds.extractLane(lane), indices.extractLane(lane),
                       checkId);
    });
  });
}

/// Returns the lanes of `mask` that may access memory. A padded access deactivates the lanes that
/// are out of bounds, and a checked access fails the call if there are any.
Expr GatherScatterLowering::emitBoundsChecks(const Access &access, Expr mask, bool isInterior) {
  if (!access.paddingMode && !access.checkId)
    return mask;
  int64_t lanes = values.getSlice().lanes;
  Expr uniformCondition;
  for (auto [dim, index] : llvm::enumerate(access.indices)) {
    bool isCoveredByInterior = access.floorDivIndex || !llvm::is_contained(access.varyingDims, dim);
    if (isInterior && isCoveredByInterior)
      continue;
    Expr size = castToI64(access.tensor.extents[dim]);
    Expr isInBounds = emitUnsignedLess(getIndexOperand(index), size);
    if (!access.paddingMode)
      emitLaneAssertions(mask & ~isInBounds.broadcast(lanes), values.getOrEmitVector(index),
                         *access.checkId + dim);
    else if (values.isUniform(index))
      uniformCondition = uniformCondition & isInBounds;
    else
      mask = mask & isInBounds;
  }
  return uniformCondition ? mask & uniformCondition.broadcast(lanes) : mask;
}

/// Returns each lane's offset from the start of the tensor, after any remapping of its indices.
Expr GatherScatterLowering::emitLaneOffsets(const Access &access) {
  Expr offsets = emitter.materialize(0, emitter.getI64Type());
  for (auto [operand, size, stride] :
       llvm::zip_equal(access.indices, access.tensor.extents, access.tensor.strides)) {
    Expr index = remapPaddedIndex(getIndexOperand(operand), castToI64(size), access.paddingMode);
    offsets = offsets + index * castToI64(stride);
  }
  return offsets.broadcast(values.getSlice().lanes);
}

/// Loads a slice whose out-of-bounds indices are remapped to other elements of the tensor.
Expr GatherScatterLowering::emitRemappedLoad(const Access &access) {
  const VectorSlice &slice = values.getSlice();
  const View &tensor = access.tensor;
  auto nonUniformDims =
      llvm::filter_to_vector(llvm::seq<unsigned>(access.indices.size()),
                             [&](unsigned dim) { return !values.isUniform(access.indices[dim]); });
  if (access.paddingMode != PaddingMode::Edge || !access.varyingDims.empty() ||
      nonUniformDims.size() != 1)
    return emitGather(tensor.buffer, tensor.offset, emitLaneOffsets(access), slice.mask);

  // Edge padding along one dimension needs no gather: it is a masked load, blended with the first
  // and the last element of that dimension.
  unsigned dim = nonUniformDims[0];
  Expr size = tensor.extents[dim], stride = tensor.strides[dim];
  Expr firstOffset = access.row.offset - values.getLinearIndex(access.indices[dim]).start * stride;
  Expr indices = values.getOrEmitVector(access.indices[dim]);
  Expr isInBounds = emitUnsignedLess(indices, castToI64(size));
  Expr padding =
      select(indices < 0, tensor.load(firstOffset), tensor.load(firstOffset + (size - 1) * stride));
  Expr elements = access.row.load({slice.index, slice.lanes, slice.mask & isInBounds});
  return select(isInBounds, elements, padding);
}

Expr GatherScatterLowering::emitLoad(GatherOp op, bool isInterior) {
  const Access &access = accesses.at(op);
  const VectorSlice &slice = values.getSlice();
  const View &tensor = access.tensor;
  bool isStrided = access.varyingDims.empty();
  if (isIndexRemappingMode(access.paddingMode))
    return isStrided && isInterior ? shiftedLoads.load(access.row, slice)
                                   : emitRemappedLoad(access);
  if (access.floorDivIndex && isInterior && !slice.mask) {
    StridedRow row{tensor.buffer, access.row.offset, tensor.strides[access.varyingDims[0]]};
    bool isAligned = Value(access.floorDivIndex->start) == alignedFloorDivStart;
    return emitFloorDivLoad(row, *access.floorDivIndex, slice, isAligned);
  }
  Expr mask = emitBoundsChecks(access, emitSliceMask(op.getMask()), isInterior);
  Expr elements = isStrided
                      ? shiftedLoads.load(access.row, {slice.index, slice.lanes, mask})
                      : emitGather(tensor.buffer, tensor.offset, emitLaneOffsets(access), mask);
  if (!op.getPad() || !mask)
    return elements;
  return select(mask, elements, values.getOrEmitVector(op.getPad()));
}

/// Combines the scalar `value` into the element of `tensor` at `offset`, atomically unless `op` is
/// exclusive.
static void emitElementUpdate(ScatterOp op, const View &tensor, Expr offset, Expr value) {
  Emitter &emitter = offset.getEmitter();
  auto emitUpdatedValue = [&](Expr current) {
    return emitCombiner(*op.getCombiner(), op.getIsUnsigned(), current, value);
  };
  if (op.getExclusive())
    return tensor.store(emitUpdatedValue(tensor.load(offset)), offset);
  if (!value.isFloat() && op.getCombiner() == Combiner::Add) {
    memref::AtomicRMWOp::create(emitter, arith::AtomicRMWKind::addi, value, tensor.buffer,
                                ValueRange{offset});
    return;
  }
  // Compare-and-swap requires integers. The cast folds away once both memrefs are LLVM pointers.
  auto integerBufferType =
      MemRefType::get(ShapedType::kDynamic, emitter.getIntegerType(value.getBitWidth()));
  Value integerBuffer =
      UnrealizedConversionCastOp::create(emitter, TypeRange(integerBufferType), tensor.buffer)
          .getResult(0);
  auto atomic = memref::GenericAtomicRMWOp::create(emitter, integerBuffer, ValueRange{offset});
  OpBuilder::InsertionGuard guard(emitter);
  emitter.setInsertionPointToStart(&atomic.getAtomicBody().front());
  Expr current = emitter(atomic.getCurrentValue()).bitcast(value.getElementType());
  memref::AtomicYieldOp::create(emitter, emitUpdatedValue(current).bitcastToInteger());
}

void GatherScatterLowering::emitStore(ScatterOp op, bool isInterior) {
  const Access &access = accesses.at(op);
  const View &tensor = access.tensor;
  VectorSlice slice = values.getSlice();
  slice.mask = emitBoundsChecks(access, emitSliceMask(op.getMask()), isInterior);
  Expr elements = values.getOrEmitVector(op.getValue());
  bool isStrided = access.varyingDims.empty();
  if (isStrided && !op.getCombiner())
    return access.row.store(elements, slice);
  bool areAddressesDistinct = isStrided && access.row.stride.getConstant().value_or(0) != 0;
  if (areAddressesDistinct && op.getExclusive()) {
    Expr current = access.row.load(slice);
    return access.row.store(emitCombiner(*op.getCombiner(), op.getIsUnsigned(), current, elements),
                            slice);
  }

  Expr laneOffsets = emitLaneOffsets(access);
  if (!op.getCombiner())
    return emitScatter(elements, tensor.buffer, tensor.offset, laneOffsets, slice.mask);
  // Several lanes may address the same element, so the updates are serialized.
  auto emitLaneUpdate = [&](Expr lane) {
    Expr isActive =
        slice.mask ? slice.mask.extractLane(lane) : emitter.materialize(1, emitter.getI1Type());
    emitter.emitIf(isActive, [&] {
      Expr offset = tensor.offset + castToIndex(laneOffsets.extractLane(lane));
      emitElementUpdate(op, tensor, offset, elements.extractLane(lane));
    });
  };
  // Updates without a branch or an atomic instruction are cheap enough to unroll.
  if (op.getExclusive() && !slice.mask)
    llvm::for_each(llvm::seq(slice.lanes), emitLaneUpdate);
  else
    emitter.emitFor(0, slice.lanes, 1, emitLaneUpdate);
}
