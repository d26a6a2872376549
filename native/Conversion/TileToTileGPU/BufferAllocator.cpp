#include "Conversion/TileToTileGPU/BufferAllocator.h"
#include "Dialect/TileGPU/Utils/DeviceKernel.h"

using namespace tile;
using namespace tile::simt;

/// An unswizzled buffer is in shared memory only if the total stays within this many bytes. The
/// remainder is reserved for matmul operands and for other thread blocks on the multiprocessor.
static constexpr int64_t kMaxUnswizzledSharedBytes = 64 << 10;

Expr simt::emitBufferExtent(Expr extent) {
  // A static bound may exceed the run-time extent, but only a static size can be in shared memory.
  int64_t maxExtent = extent.getStaticUpperBound();
  if (maxExtent <= kMaxUnswizzledSharedBytes)
    return extent.getEmitter().emitIndex(maxExtent);
  return emitBoundFromSizes(extent);
}

SmallVector<int64_t> simt::getSwizzledShape(TileType type) {
  int64_t elementBytes = getStorageBytes(type.getElementType());
  bool isMmaOperandType = type.getShape().size() == 2 && elementBytes <= 2;
  int64_t minExtent = isMmaOperandType ? kMmaKBytes / elementBytes : 1;
  return llvm::map_to_vector(type.getShape(), [&](int64_t maxExtent) {
    return int64_t{1} << countIndexBits(std::max(maxExtent, minExtent));
  });
}

BufferAllocator::BufferAllocator(Emitter &emitter, func::FuncOp deviceKernel)
    : emitter(emitter), threadCount(getThreadCount(deviceKernel)),
      maxSharedBytes(getGpuSchedule(deviceKernel).getSharedMemoryLimit()) {}

Value BufferAllocator::allocateShared(Type elementType, int64_t length) {
  allocatedSharedBytes +=
      static_cast<int64_t>(llvm::alignTo(length * getStorageBytes(elementType), kBankRowBytes));
  auto memorySpace = emitter.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup);
  return memref::AllocOp::create(emitter,
                                 MemRefType::get(length, elementType, AffineMap(), memorySpace),
                                 emitter.getI64IntegerAttr(kBankRowBytes));
}

Value BufferAllocator::allocateFlat(Type elementType, Expr length) {
  Type storageType = getStorageType(elementType);
  int64_t availableBytes =
      std::min(maxSharedBytes, kMaxUnswizzledSharedBytes) - allocatedSharedBytes;
  std::optional<int64_t> staticLength = length.getConstant();
  if (staticLength && *staticLength <= availableBytes / getStorageBytes(storageType))
    return allocateShared(storageType, std::max<int64_t>(*staticLength, 1));
  return memref::AllocOp::create(emitter, MemRefType::get(ShapedType::kDynamic, storageType),
                                 ValueRange{length});
}

MemoryTile BufferAllocator::allocateUnswizzled(Type elementType, const Exprs &extents) {
  int64_t vectorWidth = kMaxAccessBytes / getStorageBytes(elementType);
  Exprs strides(extents.size());
  Expr length = emitter.emitIndex(1);
  for (size_t axis : llvm::reverse(llvm::seq(extents.size()))) {
    strides[axis] = length;
    length = length * emitBufferExtent(extents[axis]);
    // The row stride is an odd number of vectors, so consecutive rows start in different banks.
    bool isRowAxis = axis > 0 && axis + 1 == extents.size();
    if (isRowAxis && length.getStaticUpperBound() > vectorWidth) {
      Expr vectorCount = (length + (vectorWidth - 1)) / vectorWidth;
      length = (vectorCount | 1) * vectorWidth;
    }
  }
  return {View{allocateFlat(elementType, length), emitter.emitIndex(0), extents, strides}};
}

std::optional<MemoryTile>
BufferAllocator::tryAllocateSwizzled(TileType type, int64_t contiguousAxis, int64_t tileCount) {
  if (ShapedType::isDynamicShape(type.getShape()))
    return std::nullopt;
  SmallVector<int64_t> shape = getSwizzledShape(type);
  // Bit counts are compared, since the element count of a large tile may overflow.
  if (countCoordinateBits(shape) > countIndexBits(kMaxSwizzledElementsPerThread * threadCount))
    return std::nullopt;
  Type storageType = getStorageType(type.getElementType());
  int64_t elementBytes = getStorageBytes(storageType);
  int64_t length = tileCount * ShapedType::getNumElements(shape);
  if (allocatedSharedBytes + length * elementBytes > maxSharedBytes)
    return std::nullopt;

  Exprs extents =
      llvm::map_to_vector(shape, [&](int64_t extent) { return emitter.emitIndex(extent); });
  Exprs strides(shape.size(), emitter.emitIndex(1));
  Expr stride = extents[contiguousAxis];
  for (int64_t axis : llvm::reverse(llvm::seq<int64_t>(std::ssize(shape)))) {
    if (axis == contiguousAxis)
      continue;
    strides[axis] = stride;
    stride = stride * extents[axis];
  }
  return MemoryTile{
      .view = {allocateShared(storageType, length), emitter.emitIndex(0), extents, strides},
      .swizzledRowBytes = std::max(shape[contiguousAxis] * elementBytes, kMaxAccessBytes)};
}
