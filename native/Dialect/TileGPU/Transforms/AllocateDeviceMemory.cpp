// Replaces each `memref.alloc` of a device kernel with a view of dynamic shared memory, or of the
// thread block's part of the global scratch buffer. The views are disjoint. The launch-parameter
// kernel reports the scratch bytes per thread block to the host.
//
//   %a = memref.alloc() : memref<64xf32, #shared>        %a = memref.view %shared[0]
//   %b = memref.alloc(%n) : memref<?xf32>           =>   %b = memref.view %scratch[%block * %bytes]

#include "Dialect/Tile/Utils/Hoisting.h"
#include "Dialect/Tile/Utils/Remarks.h"
#include "Dialect/TileGPU/Transforms/Passes.h"
#include "Dialect/TileGPU/Utils/DeviceKernel.h"

namespace tile {
#define GEN_PASS_DEF_ALLOCATEDEVICEMEMORY
#include "tablegen/TileGPU/Passes.h.inc"
} // namespace tile

using namespace tile;
using namespace tile::simt;

static void replaceUsesWithView(Emitter &emitter, memref::AllocOp alloc, Value byteBuffer,
                                Expr byteOffset, ValueRange dynamicSizes) {
  Value view = memref::ViewOp::create(emitter, alloc.getType(), byteBuffer,
                                      emitter.emitIndex(byteOffset), dynamicSizes);
  alloc.replaceAllUsesWith(view);
}

/// Assigns consecutive offsets in shared memory to `allocs`, and returns their total size in bytes.
static int64_t allocateSharedBuffers(func::FuncOp deviceKernel, ArrayRef<memref::AllocOp> allocs) {
  if (allocs.empty())
    return 0;
  Emitter emitter(&deviceKernel.front().front());
  Attribute memorySpace = memref::AllocOp(allocs.front()).getType().getMemorySpace();
  Value sharedMemory = gpu::DynamicSharedMemoryOp::create(
      emitter,
      MemRefType::get(ShapedType::kDynamic, emitter.getI8Type(), AffineMap(), memorySpace));
  int64_t byteOffset = 0;
  for (memref::AllocOp alloc : allocs) {
    MemRefType type = alloc.getType();
    assert(type.hasStaticShape() && "a buffer in shared memory must have a static shape");
    byteOffset = llvm::alignTo(byteOffset, alloc.getAlignment().value_or(kMaxAccessBytes));
    replaceUsesWithView(emitter, alloc, sharedMemory, byteOffset, {});
    byteOffset += type.getNumElements() * getStorageBytes(type.getElementType());
  }
  return byteOffset;
}

namespace {
/// The scratch buffers of one thread block.
struct ScratchLayout {
  Exprs byteOffsets, lengths;
  Expr totalBytes;
};
} // namespace

/// Emits the layout of `allocs`, the scratch buffers of `deviceKernel`. The insertion point must be
/// in `insertionKernel`, which may be another device kernel.
static ScratchLayout emitScratchLayout(Emitter &emitter, func::FuncOp insertionKernel,
                                       func::FuncOp deviceKernel,
                                       ArrayRef<memref::AllocOp> allocs) {
  IRMapping mapping;
  mapping.map(deviceKernel.getArguments(), insertionKernel.getArguments());
  ScratchLayout layout{{}, {}, emitter.emitIndex(0)};
  for (memref::AllocOp alloc : allocs) {
    Expr length =
        rematerialize(emitter, alloc.getDynamicSizes().front(), deviceKernel.getBody(), mapping);
    layout.byteOffsets.push_back(layout.totalBytes);
    layout.lengths.push_back(length);
    Expr byteCount = length * getStorageBytes(alloc.getType().getElementType());
    layout.totalBytes = layout.totalBytes + roundUp(byteCount, kMaxAccessBytes);
  }
  return layout;
}

/// Assigns scratch memory to `allocs`, which must be dynamically shaped and have rank 1. Fails with
/// a diagnostic if `launchParameterKernel` cannot compute their lengths.
static LogicalResult allocateScratchBuffers(func::FuncOp deviceKernel, int64_t deviceKernelIndex,
                                            func::FuncOp launchParameterKernel,
                                            ArrayRef<memref::AllocOp> allocs) {
  if (allocs.empty())
    return success();
  for (memref::AllocOp alloc : allocs) {
    assert(alloc.getDynamicSizes().size() == 1 && "a scratch buffer has one dynamic size");
    if (!dependsOnlyOnSizes(alloc.getDynamicSizes().front()))
      return alloc.emitOpError("requires a length that depends only on the kernel's sizes");
    emitMissedRemark(alloc, "SpilledToScratch")
        << "tile stored in global scratch memory: it does not fit in shared memory";
  }

  Emitter emitter(launchParameterKernel.front().getTerminator());
  Expr bytesPerBlock =
      emitScratchLayout(emitter, launchParameterKernel, deviceKernel, allocs).totalBytes;
  WriteStatusOp::create(emitter, bytesPerBlock, cuda::getScratchBytesField(deviceKernelIndex));

  emitter.setInsertionPointToStart(&deviceKernel.front());
  ScratchLayout layout = emitScratchLayout(emitter, deviceKernel, deviceKernel, allocs);
  Expr blockOffset = emitter.createFolded<gpu::BlockIdOp>(gpu::Dimension::x) * layout.totalBytes;
  Value scratch = getImplicitArgument(deviceKernel, cuda::kScratch);
  for (auto [alloc, byteOffset, length] :
       llvm::zip_equal(allocs, layout.byteOffsets, layout.lengths))
    replaceUsesWithView(emitter, alloc, scratch, blockOffset + byteOffset, ValueRange{length});
  return success();
}

namespace {
struct AllocateDeviceMemory : tile::impl::AllocateDeviceMemoryBase<AllocateDeviceMemory> {
  void runOnOperation() override {
    auto deviceKernels = llvm::to_vector(getOperation().getOps<func::FuncOp>());
    if (deviceKernels.empty())
      return;
    int64_t maxSharedBytes = 0;
    for (auto [index, deviceKernel] : llvm::enumerate(deviceKernels)) {
      SmallVector<memref::AllocOp> sharedAllocs, scratchAllocs;
      deviceKernel.walk([&](memref::AllocOp alloc) {
        (alloc.getType().getMemorySpace() ? sharedAllocs : scratchAllocs).push_back(alloc);
      });
      if (failed(allocateScratchBuffers(deviceKernel, index, deviceKernels.front(), scratchAllocs)))
        return signalPassFailure();
      int64_t sharedBytes = allocateSharedBuffers(deviceKernel, sharedAllocs);
      deviceKernel->setAttr(kSharedBytesAttr, Builder(deviceKernel).getI64IntegerAttr(sharedBytes));
      maxSharedBytes = std::max(maxSharedBytes, sharedBytes);
      deviceKernel.walk([](memref::AllocOp alloc) { alloc.erase(); });
    }
    emitAnalysisRemark(deviceKernels.front(), "SharedMemorySize")
        << "Each thread block uses " << RemarkArgument("bytes", maxSharedBytes)
        << " bytes of shared memory.";
  }
};
} // namespace
