#include "Dialect/TileCPU/Utils/VectorMemoryOps.h"

using namespace tile;

/// The largest strides, in elements, at which contiguous accesses and a shuffle are faster than a
/// gather or a scatter.
static constexpr int64_t kMaxShuffledLoadStride = 8;
static constexpr int64_t kMaxShuffledStoreStride = 4;
/// A stride of this many bits, multiplied by a lane index of up to 8 bits, fits a 32-bit lane
/// offset. Gathers with 32-bit offsets load twice as many lanes per instruction.
static constexpr unsigned kMaxI32OffsetStrideBits = 24;
/// The locality hint of `memref.prefetch` that selects the L2 cache.
static constexpr uint32_t kL2LocalityHint = 2;

static Expr emitZeroVector(Emitter &emitter, Value buffer, int64_t lanes) {
  return emitter.materialize(0, VectorType::get(lanes, getElementTypeOrSelf(buffer)));
}

static Expr emitContiguousLoad(Value buffer, Expr offset, int64_t lanes, Expr mask) {
  Emitter &emitter = offset.getEmitter();
  auto type = VectorType::get(lanes, getElementTypeOrSelf(buffer));
  if (!mask)
    return emitter.createFolded<vector::LoadOp>(type, buffer, ValueRange{offset});
  return emitter.createFolded<vector::MaskedLoadOp>(type, buffer, ValueRange{offset}, mask,
                                                    emitZeroVector(emitter, buffer, lanes));
}

static void emitContiguousStore(Expr vector, Value buffer, Expr offset, Expr mask) {
  if (mask)
    vector::MaskedStoreOp::create(offset.getEmitter(), buffer, ValueRange{offset}, mask, vector);
  else
    vector::StoreOp::create(offset.getEmitter(), vector, buffer, ValueRange{offset});
}

/// Reverses the lanes of `vector`. Returns null for a null mask.
static Expr reverseLanes(Expr vector) {
  if (!vector)
    return vector;
  int64_t lanes = vector.getLaneCount();
  return vector.shuffle(lanes, [&](int64_t lane) { return lanes - 1 - lane; });
}

/// Moves lane `i` of `mask` to lane `i * stride` of a longer mask whose other lanes are false.
static Expr dilateMask(Expr mask, int64_t stride) {
  int64_t lanes = mask.getLaneCount();
  return mask.shuffle(
      lanes * stride, [&](int64_t lane) { return lane % stride ? lanes : lane / stride; },
      mask.withSameType(0));
}

/// Returns the vector `0, stride, 2 * stride, ...`.
static Expr emitStridedLaneOffsets(Expr stride, int64_t lanes) {
  Emitter &emitter = stride.getEmitter();
  if (auto constant = stride.getConstant();
      constant && llvm::isInt<kMaxI32OffsetStrideBits>(*constant))
    return emitter.emitIota(lanes, emitter.getI32Type(), *constant);
  Type i64 = emitter.getI64Type();
  return emitter.emitIota(lanes, i64) * stride.cast<arith::IndexCastOp>(i64);
}

/// Loads `lanes` elements, `stride` apart, with `stride` unmasked contiguous loads and one shuffle.
static Expr emitShuffledLoad(Value buffer, Expr offset, int64_t lanes, int64_t stride) {
  // The last load starts `overlap` elements early, so that it ends at the last requested element.
  // The elements after that one may be outside the tensor.
  int64_t overlap = stride - 1;
  int64_t lastLoadStart = (stride - 1) * lanes;
  Exprs loads;
  for (int64_t start = 0; start <= lastLoadStart; start += lanes) {
    int64_t distance = start == lastLoadStart ? start - overlap : start;
    loads.push_back(emitContiguousLoad(buffer, offset + distance, lanes, {}));
  }
  return concatenateVectors(loads).shuffle(lanes, [&](int64_t lane) {
    int64_t element = lane * stride;
    return element >= lastLoadStart ? element + overlap : element;
  });
}

StridedRow StridedRow::fromView(const View &view, ArrayRef<Expr> indices, unsigned axis) {
  assert(axis < view.getRank() && "the row's axis must be an axis of the view");
  return {view.buffer, view.emitOffset(indices), view.strides[axis]};
}

Expr StridedRow::loadElement(Expr index) const {
  return offset.getEmitter().createFolded<memref::LoadOp>(buffer,
                                                          ValueRange{offset + index * stride});
}

Expr StridedRow::load(const VectorSlice &slice) const {
  auto [index, lanes, mask] = slice;
  assert((!mask || mask.getLaneCount() == lanes) && "the mask must have one element per lane");
  Expr start = offset + index * stride;
  int64_t staticStride = stride.getConstant().value_or(INT64_MAX);
  if (staticStride == 1)
    return emitContiguousLoad(buffer, start, lanes, mask);
  if (staticStride == -1)
    return reverseLanes(emitContiguousLoad(buffer, start - (lanes - 1), lanes, reverseLanes(mask)));
  if (staticStride == 0 && !mask)
    return loadElement(index).broadcast(lanes);
  if (staticStride < 2 || staticStride > std::min(kMaxShuffledLoadStride, lanes))
    return emitGather(buffer, start, emitStridedLaneOffsets(stride, lanes), mask);
  if (!mask)
    return emitShuffledLoad(buffer, start, lanes, staticStride);
  return emitContiguousLoad(buffer, start, lanes * staticStride, dilateMask(mask, staticStride))
      .shuffle(lanes, [&](int64_t lane) { return lane * staticStride; });
}

void StridedRow::store(Expr value, const VectorSlice &slice) const {
  auto [index, lanes, mask] = slice;
  Expr start = offset + index * stride;
  int64_t staticStride = stride.getConstant().value_or(INT64_MAX);
  Expr vector = value.broadcast(lanes);
  assert(vector.getLaneCount() == lanes && "the stored vector must have the length of the slice");
  if (staticStride == 1)
    return emitContiguousStore(vector, buffer, start, mask);
  if (staticStride == -1)
    return emitContiguousStore(reverseLanes(vector), buffer, start - (lanes - 1),
                               reverseLanes(mask));
  if (staticStride < 2 || staticStride > kMaxShuffledStoreStride)
    return emitScatter(vector, buffer, start, emitStridedLaneOffsets(stride, lanes), mask);
  Expr dilated =
      vector.shuffle(lanes * staticStride, [&](int64_t lane) { return lane / staticStride; });
  emitContiguousStore(dilated, buffer, start,
                      dilateMask(materializeMask(offset.getEmitter(), mask, lanes), staticStride));
}

void StridedRow::storeNonTemporal(Expr vector, Expr index) const {
  assert(stride.isConstant(1) && "a non-temporal store requires a contiguous row");
  auto store =
      vector::StoreOp::create(offset.getEmitter(), vector, buffer, ValueRange{offset + index});
  store.setNontemporal(true);
  int64_t vectorBytes = vector.getLaneCount() * vector.getBitWidth() / CHAR_BIT;
  store.setAlignment(std::min(kCacheLineBytes, vectorBytes));
}

Expr StridedRow::emitAddressInElements(Expr index) const {
  assert(stride.isConstant(1) && "only a contiguous row can be aligned");
  Expr base = offset.getEmitter().createFolded<memref::ExtractAlignedPointerAsIndexOp>(buffer);
  int64_t elementBytes = getElementTypeOrSelf(buffer).getIntOrFloatBitWidth() / CHAR_BIT;
  return base / elementBytes + offset + index;
}

void tile::emitPrefetch(Value buffer, Expr offset) {
  memref::PrefetchOp::create(offset.getEmitter(), buffer, ValueRange{offset}, /*isWrite=*/false,
                             kL2LocalityHint, /*isDataCache=*/true);
}

Expr tile::emitGather(Value buffer, Expr offset, Expr laneOffsets, Expr mask) {
  Emitter &emitter = offset.getEmitter();
  int64_t lanes = laneOffsets.getLaneCount();
  Expr passThrough = emitZeroVector(emitter, buffer, lanes);
  auto gather = vector::GatherOp::create(emitter, cast<VectorType>(passThrough.getType()), buffer,
                                         ValueRange{offset}, laneOffsets,
                                         materializeMask(emitter, mask, lanes), passThrough);
  return emitter(gather.getResult());
}

void tile::emitScatter(Expr vector, Value buffer, Expr offset, Expr laneOffsets, Expr mask) {
  Emitter &emitter = offset.getEmitter();
  vector::ScatterOp::create(emitter, Type(), buffer, ValueRange{offset}, laneOffsets,
                            materializeMask(emitter, mask, vector.getLaneCount()), vector);
}

Expr tile::emitPrefixMask(Expr activeCount, int64_t lanes) {
  if (activeCount.getConstant() >= lanes)
    return {};
  Emitter &emitter = activeCount.getEmitter();
  Type i32 = emitter.getI32Type();
  return emitter.emitIota(lanes, i32) < min(activeCount, lanes).cast<arith::IndexCastOp>(i32);
}

Expr tile::materializeMask(Emitter &emitter, Expr mask, int64_t lanes) {
  return mask ? mask : emitter.materialize(1, VectorType::get(lanes, emitter.getI1Type()));
}
