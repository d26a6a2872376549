// Registration and verifiers of the tile_gpu dialect.

#include "Dialect/Tile/IR/Verification.h"
#include "Dialect/TileGPU/IR/TileGPU.h"

#include "tablegen/TileGPU/TileGPUDialect.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "tablegen/TileGPU/TileGPUAttributes.cpp.inc"
#define GET_OP_CLASSES
#include "tablegen/TileGPU/TileGPUOps.cpp.inc"

using namespace tile;

/// CUDA limits a thread block to 1,024 threads.
static constexpr int64_t kMaxWarpCount = 32;

void TileGPUDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "tablegen/TileGPU/TileGPUAttributes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "tablegen/TileGPU/TileGPUOps.cpp.inc"
      >();
}

GpuScheduleAttr tile::getGpuSchedule(Operation *op) {
  return getParentKernel(op)->getAttrOfType<GpuScheduleAttr>(kGpuScheduleAttr);
}

LogicalResult GpuScheduleAttr::verify(function_ref<InFlightDiagnostic()> emitError, int64_t warps,
                                      int64_t stages, int64_t sharedMemoryLimit) {
  if (warps < 1 || warps > kMaxWarpCount || !llvm::isPowerOf2_64(warps))
    return emitError() << "expected 'warps' to be a power of two from 1 to " << kMaxWarpCount
                       << ", but got " << warps;
  if (stages < 1)
    return emitError() << "expected 'stages' to be positive, but got " << stages;
  if (sharedMemoryLimit < 0)
    return emitError() << "expected 'shared_memory_limit' to be non-negative, but got "
                       << sharedMemoryLimit;
  return success();
}

LogicalResult TileGPUDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  return verifyDiscardableAttribute<AttributeOn<ScheduleAttrHelper, func::FuncOp>,
                                    AttributeOn<IsGridAttrHelper, func::FuncOp>,
                                    AttributeOn<SuccessorAttrHelper, func::FuncOp>,
                                    AttributeOn<FalseSuccessorAttrHelper, func::FuncOp>,
                                    AttributeOn<SharedBytesAttrHelper, func::FuncOp>,
                                    AttributeOn<NeedsRegistersAttrHelper, func::FuncOp>,
                                    AttributeOn<UnsignedLhsAttrHelper, nvgpu::MmaSyncOp>,
                                    AttributeOn<UnsignedRhsAttrHelper, nvgpu::MmaSyncOp>,
                                    AttributeOn<ManifestAttrHelper, ModuleOp>>(op, attribute);
}
