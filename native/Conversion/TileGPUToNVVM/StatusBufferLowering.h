// Lowers the ops that communicate with the host to accesses of the status buffer of CudaAbi.h.

#pragma once

#include "Dialect/TileGPU/IR/TileGPU.h"

namespace tile::simt {

/// Returns true if `deviceKernel` contains an op that `lowerStatusOps` lowers.
bool hasStatusOps(func::FuncOp deviceKernel);

/// Lowers the assertions, error records, cancellation checks, prints and status writes of `entry`.
/// `statusBuffer` is a pointer. Any early return is taken by all threads of a thread block
/// together, so that none is left waiting at a barrier.
void lowerStatusOps(LLVM::LLVMFuncOp entry, Value statusBuffer, int64_t threadCount);

} // namespace tile::simt
