#include "Conversion/TileToTileGPU/AsyncCopy.h"
#include "Conversion/TileToTileGPU/BufferAllocator.h"
#include "Conversion/TileToTileGPU/VectorAccess.h"

using namespace tile;
using namespace tile::simt;

/// `cp.async` copies 4, 8 or 16 aligned bytes. Narrower accesses go through registers.
static constexpr int64_t kMinAsyncCopyBytes = 4;

void simt::emitAsyncCopy(const MemoryTile &source, const MemoryTile &destination,
                         int64_t threadCount) {
  assert(destination.isSwizzled() && "the destination must be swizzled shared memory");
  Emitter &emitter = destination.view.offset.getEmitter();
  auto paddedShape = llvm::map_to_vector(destination.view.extents,
                                         [](Expr extent) { return extent.getStaticUpperBound(); });
  int64_t elementBytes = getStorageBytes(destination.view.getElementType());
  auto createRegisterTile = [&](int64_t vectorWidth) {
    LinearLayout layout =
        LinearLayout::createBlocked(paddedShape, destination.findContiguousAxis(), vectorWidth,
                                    threadCount, kMaxSwizzledElementsPerThread);
    assert(layout.coversShape(paddedShape) && "the allocator limits the size of swizzled buffers");
    return RegisterTile(emitter, layout, source.view.extents);
  };
  // The layout is rebuilt for the width that the source's alignment allows, so that narrower
  // accesses are still coalesced.
  RegisterTile widestTile = createRegisterTile(kMaxAccessBytes / elementBytes);
  RegisterTile registerTile =
      createRegisterTile(VectorAccessGroups(source, widestTile).getVectorWidth());
  VectorAccessGroups groups(source, registerTile);
  int64_t vectorWidth = groups.getVectorWidth(), copyBytes = vectorWidth * elementBytes;

  source.emitAccessMarker(AccessKind::Read);
  destination.emitAccessMarker(AccessKind::Write);
  if (copyBytes < kMinAsyncCopyBytes) {
    RegisterTile paddedTile = registerTile.dropMasks();
    return emitVectorStores(destination, paddedTile, emitVectorLoads(source, registerTile));
  }

  Exprs sourceOffsets = source.emitOffsets(registerTile);
  Exprs destinationOffsets = destination.emitOffsets(registerTile);
  // Only the 16-byte form of the instruction can bypass L1.
  UnitAttr bypassL1 = copyBytes == kMaxAccessBytes ? emitter.getUnitAttr() : UnitAttr();
  emitPredicated(registerTile.emitOwnerMask(), [&] {
    for (int64_t baseRegister : groups.getBaseRegisters()) {
      // A copy that reads no source elements fills its destination with zeros.
      Expr sourceElementCount;
      if (Expr isInBounds = registerTile.emitInBoundsMask(baseRegister))
        sourceElementCount = select(isInBounds, emitter.emitIndex(vectorWidth), 0);
      nvgpu::DeviceAsyncCopyOp::create(
          emitter, emitter.getType<nvgpu::DeviceAsyncTokenType>(), destination.view.buffer,
          ValueRange{destinationOffsets[baseRegister]}, source.view.buffer,
          ValueRange{sourceOffsets[baseRegister]}, emitter.getIndexAttr(vectorWidth),
          sourceElementCount, bypassL1);
    }
  });
}

void simt::emitAsyncCommit(Emitter &emitter) {
  nvgpu::DeviceAsyncCreateGroupOp::create(emitter, emitter.getType<nvgpu::DeviceAsyncTokenType>(),
                                          ValueRange());
}

void simt::emitAsyncWait(Emitter &emitter, int64_t maxPendingGroups) {
  assert(maxPendingGroups >= 0 && "maxPendingGroups must not be negative");
  // The op requires a token, but the instruction only counts groups.
  Value token = ub::PoisonOp::create(emitter, emitter.getType<nvgpu::DeviceAsyncTokenType>());
  nvgpu::DeviceAsyncWaitOp::create(emitter, token, emitter.getI32IntegerAttr(maxPendingGroups));
}
