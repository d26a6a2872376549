// The schedule and the arguments of a device kernel: a function that the host launches on the GPU.

#pragma once

#include "Dialect/TileGPU/IR/TileGPU.h"
#include "Dialect/TileGPU/Utils/Hardware.h"
#include "Runtime/Abi/CudaAbi.h"

namespace tile::simt {

/// Fails with a diagnostic if `deviceKernel` has no GPU schedule. The passes have no defaults,
/// since the scheduler makes every decision.
LogicalResult verifyHasGpuSchedule(func::FuncOp deviceKernel);
/// Returns the number of threads per thread block, a power of two. Requires a GPU schedule.
int64_t getThreadCount(func::FuncOp deviceKernel);

/// Returns one of the arguments that outlining appends to those of the source kernel. `parameter`
/// must not be the status buffer, which only `tile-lower-to-nvvm` adds.
BlockArgument getImplicitArgument(func::FuncOp deviceKernel, cuda::ImplicitParameter parameter);

/// Returns true if `value` is scalar arithmetic on the kernel's index arguments, so that the
/// launch-parameter kernel can compute it once for all calls with the same sizes.
bool dependsOnlyOnSizes(Value value);
/// Emits an upper bound of `extent` that depends only on the sizes. Returns null if none is known.
Expr emitBoundFromSizes(Expr extent);

} // namespace tile::simt
