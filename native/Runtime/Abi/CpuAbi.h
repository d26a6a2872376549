// The calling convention between CPU kernels and the runtime.

#pragma once

#include "Runtime/Abi/Abi.h"

#include <stddef.h>

namespace tile {

/// The runtime's state for one call. Its first member is the `StatusCode`, which kernels poll.
class Launch;

/// A kernel's entry point. Returns nonzero if it stopped early, and then `launch` has the reason.
using KernelFunction = int32_t (*)(const ArgumentSlot *arguments, Launch *launch);

/// An outlined grid body, which runs the program instances in [`beginInstance`, `endInstance`).
/// `threadScratch` is private to the calling thread. The result is as for `KernelFunction`.
using GridFunction = int32_t (*)(const ArgumentSlot *captures, Launch *launch, void *threadScratch,
                                 int64_t beginInstance, int64_t endInstance);

/// The maximum stack frame of a compiled function. A kernel's frame and a grid function's frame
/// together must fit in the usual 8 MiB stack, beside those of the caller.
inline constexpr size_t kMaxFrameBytes = 2'800'000;

extern "C" {
/// Allocates `sharedBytes` of scratch memory for the kernel, and `perThreadBytes` for each thread.
/// Returns the shared part, or null on failure. A kernel calls this at most once.
void *tilejit_allocate_scratch(Launch *launch, int64_t sharedBytes, int64_t perThreadBytes);

/// Runs `instanceCount` program instances of `function` in parallel, and returns the launch's code.
StatusCode tilejit_run_grid(Launch *launch, GridFunction function, const ArgumentSlot *captures,
                            int64_t instanceCount);

/// Records that the check `checkId` failed on `value`, unless the launch has already failed.
void tilejit_record_error(Launch *launch, int64_t checkId, int64_t value);

/// Appends `value` to the calling thread's print buffer.
void tilejit_print(Launch *launch, int64_t value);
}

} // namespace tile
