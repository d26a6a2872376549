// Lowers ops of the gpu and nvgpu dialects to NVVM intrinsics. MLIR's own patterns either require a
// `gpu.module`, or lack element types that the language has.

#pragma once

#include "Dialect/TileGPU/Utils/Hardware.h"

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"

namespace tile::simt {

/// Emits a read of `%tid.x`, as an i32 that is known to be less than `threadCount`.
Expr emitReadThreadId(Emitter &emitter, int64_t threadCount);
/// Emits a read of `%ctaid.x`, as an i32.
Expr emitReadBlockId(Emitter &emitter);

/// Declares the external symbol through which all entry points address dynamic shared memory.
void declareSharedMemory(ModuleOp module);

/// Lowers the thread and block IDs, barriers, shuffles, shared-memory bases and `mma.sync` ops of
/// `entry`, which runs with `threadCount` threads per thread block.
void lowerIntrinsics(LLVM::LLVMFuncOp entry, int64_t threadCount,
                     const LLVMTypeConverter &typeConverter);

} // namespace tile::simt
