// Replaces operands that are strided along the vector axis by contiguous scratch buffers. One
// transposing copy is much cheaper than a gather or a scatter in every iteration.

#pragma once

#include "Dialect/TileCPU/Vectorize/LoopNest.h"
#include "Target/Target.h"

namespace tile {

/// Returns true if vectors along `axis` would have to gather or scatter the elements of `view`.
bool isStridedAlong(const View &view, int64_t axis);

/// Returns true if `view` has a contiguous axis, so that `emitCopy` transposes it in registers.
bool isTransposable(const View &view);

/// Emits a copy of each input of `nest` that is strided along `vectorAxis` and is transposable or
/// reused, and makes `nest` read the copy.
void stageInputs(const CpuSubtarget &subtarget, LoopNest &nest, int64_t vectorAxis);

/// Makes `nest` write a buffer in place of each output that is strided along `vectorAxis` and is
/// transposable. Then calls `emitLoops`, and emits copies from the buffers to those outputs.
void emitWithStagedOutputs(const CpuSubtarget &subtarget, LoopNest &nest, int64_t vectorAxis,
                           function_ref<void()> emitLoops);

} // namespace tile
