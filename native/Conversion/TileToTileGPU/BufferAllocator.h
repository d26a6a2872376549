// Chooses the memory space and the memory layout of the buffers of a device kernel.
// `tile-allocate-device-memory` later assigns their offsets.

#pragma once

#include "Conversion/TileToTileGPU/MemoryTile.h"

namespace tile::simt {

/// Size limit of a swizzled buffer, in elements per thread. The copy that fills it is fully
/// unrolled, so this bounds the code size.
inline constexpr int64_t kMaxSwizzledElementsPerThread = 256;

/// Emits `memref.alloc` ops, in shared memory up to the schedule's limit and in global scratch
/// memory beyond it. Buffers are never reused.
class BufferAllocator {
public:
  BufferAllocator(Emitter &emitter, func::FuncOp deviceKernel);

  /// Allocates a rank-1 buffer. `length`, in elements, must depend only on the kernel's sizes.
  Value allocateFlat(Type elementType, Expr length);

  /// Allocates a row-major buffer for a tile, with rows padded to avoid bank conflicts.
  MemoryTile allocateUnswizzled(Type elementType, const Exprs &extents);

  /// Allocates `tileCount` consecutive swizzled tiles of `getSwizzledShape(type)` in shared memory,
  /// and returns the first. Fails if `type` has a dynamic shape or the tiles do not fit.
  std::optional<MemoryTile> tryAllocateSwizzled(TileType type, int64_t contiguousAxis,
                                                int64_t tileCount = 1);

private:
  Value allocateShared(Type elementType, int64_t length);

  Emitter &emitter;
  int64_t threadCount;
  int64_t maxSharedBytes;
  int64_t allocatedSharedBytes = 0;
};

/// Emits an upper bound of `extent` that depends only on the kernel's sizes. It is a constant if
/// `extent` has a static upper bound that is small enough for shared memory.
Expr emitBufferExtent(Expr extent);

/// Returns the shape of `type` with each axis rounded up to a power of two. The axes of a possible
/// tensor-core operand are also at least the K extent of one `mma.sync`.
SmallVector<int64_t> getSwizzledShape(TileType type);

} // namespace tile::simt
