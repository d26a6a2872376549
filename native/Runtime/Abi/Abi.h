// The conventions that the kernels of every target share with the runtime.
//
// A kernel receives its arguments in 64-bit slots. lib/codegen/abi.ts assigns the slots, and
// records them in the `tile.slots` attribute of each argument.

#pragma once

#include <stdint.h>

namespace tile {

/// Contains an address, an index, or a scalar in its low-order bytes.
using ArgumentSlot = int64_t;

/// The prefix of a kernel's symbol, which prevents collisions with the C library's symbols.
inline constexpr char kKernelSymbolPrefix[] = "tile_";

/// The state of a launch. Kernels poll it as a 32-bit integer, and return once it is nonzero. An
/// exported function returns it, so the values are public.
enum class StatusCode : int32_t { // NOLINT(performance-enum-size)
  Success = 0,
  CheckFailed = 1,
  OutOfMemory = 2,
  Cancelled = 3,
};

struct LaunchStatus {
  StatusCode code = StatusCode::Success;
  /// For `CheckFailed`, identifies the check in the source.
  int64_t checkId = 0;
  /// For `CheckFailed`, the offending value. For `OutOfMemory`, the requested size in bytes.
  int64_t value = 0;
};

} // namespace tile
