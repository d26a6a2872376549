#include "Conversion/TileToTileGPU/MemoryTile.h"
#include "Conversion/TileToTileGPU/VectorAccess.h"
#include "Dialect/Tile/Utils/Contiguity.h"
#include "Dialect/TileGPU/IR/TileGPU.h"

using namespace tile;
using namespace tile::simt;

int64_t MemoryTile::findContiguousAxis() const {
  int64_t axis =
      tile::findContiguousAxis(view, [](Expr extent) { return extent.getStaticUpperBound() > 1; });
  return axis >= 0 ? axis : tile::findContiguousAxis(view, [](Expr) { return true; });
}

MemoryTile MemoryTile::broadcastInDims(ArrayRef<int64_t> axes, const Exprs &extents) const {
  return {view.broadcastInDims(axes, extents), swizzledRowBytes, hasExplicitBarriers};
}

MemoryTile MemoryTile::createSlice(ArrayRef<int64_t> dims, const Exprs &offsets,
                                   const Exprs &strides, const Exprs &extents) const {
  assert(!isSwizzled() && "a swizzled buffer cannot be sliced");
  View slice = view.createSubview(offsets, {}).broadcastInDims(dims, extents);
  for (auto [memoryStride, indexStride] : llvm::zip_equal(slice.strides, strides))
    memoryStride = memoryStride * indexStride;
  return {slice};
}

Exprs MemoryTile::emitOffsets(const RegisterTile &registerTile) const {
  Emitter &emitter = registerTile.emitter;
  auto axes = llvm::seq<int64_t>(view.getRank());
  Expr threadOffset = emitter.emitIndex(0);
  for (int64_t axis : axes)
    threadOffset = threadOffset + registerTile.emitBaseCoordinate(axis) * view.strides[axis];
  Exprs registerOffsets;
  for (int64_t registerIndex : llvm::seq(registerTile.getRegisterCount())) {
    Expr offset = emitter.emitIndex(0);
    for (int64_t axis : axes)
      offset =
          offset + view.strides[axis] * registerTile.layout.getRegisterOffset(registerIndex, axis);
    registerOffsets.push_back(offset);
  }
  if (!isSwizzled())
    return llvm::map_to_vector(registerOffsets, [&](Expr registerOffset) {
      return view.offset + threadOffset + registerOffset;
    });

  // The swizzle XORs the low bits of the row index into the index of the chunk within the row. It
  // is linear over GF(2), and the thread and register offsets have no bits in common, so each is
  // swizzled separately. The register bits outside `chunkMask` then become an immediate offset.
  int64_t elementBytes = getStorageBytes(view.getElementType());
  int64_t chunkLength = kMaxAccessBytes / elementBytes;
  int64_t chunkMask = std::min(swizzledRowBytes, kBankRowBytes) / elementBytes - chunkLength;
  int64_t rowShift = countIndexBits(std::max(swizzledRowBytes, kBankRowBytes) / kMaxAccessBytes);
  auto emitSwizzle = [&](Expr offset) { return offset ^ ((offset >> rowShift) & chunkMask); };
  threadOffset = emitSwizzle(threadOffset);
  return llvm::map_to_vector(registerOffsets, [&](Expr registerOffset) {
    Expr swizzled = emitSwizzle(registerOffset);
    Expr base = view.offset + (threadOffset ^ (swizzled & chunkMask));
    return base + (swizzled & ~chunkMask);
  });
}

void MemoryTile::emitAccessMarker(AccessKind kind, const Exprs &origins) const {
  if (hasExplicitBarriers)
    return;
  auto nonNullOrigins =
      llvm::filter_to_vector(toValues(origins), [](Value origin) { return origin; });
  AccessMarkerOp::create(view.offset.getEmitter(), view.buffer, kind == AccessKind::Write,
                         nonNullOrigins);
}

Exprs MemoryTile::load(const RegisterTile &registerTile, Type elementType) const {
  emitAccessMarker(AccessKind::Read);
  Exprs elements = emitVectorLoads(*this, isSwizzled() ? registerTile.dropMasks() : registerTile);
  for (Expr &element : elements)
    element = element.cast<arith::TruncIOp>(elementType);
  return elements;
}

void MemoryTile::store(const RegisterTile &registerTile, const Exprs &elements) const {
  emitAccessMarker(AccessKind::Write, registerTile.origins);
  if (!isSwizzled())
    return emitVectorStores(*this, registerTile, elements);

  // The elements that are out of bounds are stored too, as the zero padding.
  RegisterTile paddedTile = registerTile.dropMasks();
  Exprs paddedElements = elements;
  for (auto [registerIndex, element] : llvm::enumerate(paddedElements))
    if (Expr isInBounds = registerTile.emitInBoundsMask(registerIndex))
      element = select(isInBounds, element, 0);
  emitVectorStores(*this, paddedTile, paddedElements);
}

Expr MemoryTile::loadElement(ArrayRef<Expr> coordinates, Type elementType) const {
  assert(!isSwizzled() && "element accesses do not apply the swizzle");
  return view.load(view.emitOffset(coordinates)).cast<arith::TruncIOp>(elementType);
}

void MemoryTile::storeElement(ArrayRef<Expr> coordinates, Expr value) const {
  assert(!isSwizzled() && "element accesses do not apply the swizzle");
  Expr storedValue = value.cast<arith::ExtUIOp>(view.getElementType());
  view.store(storedValue, view.emitOffset(coordinates));
}
