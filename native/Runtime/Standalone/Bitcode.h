// The CPU runtime as LLVM bitcode, which the build compiles and embeds for exported objects.

#pragma once

#include "llvm/Support/MemoryBufferRef.h"
#include "llvm/TargetParser/Triple.h"

namespace tile {

/// The function of the bitcode that launches a kernel; see StandaloneLaunch.cpp.
inline constexpr char kStandaloneLaunchSymbol[] = "tilejit_launch";

/// Returns the runtime for `triple`, which must be Linux on x86-64 or AArch64.
llvm::MemoryBufferRef getStandaloneRuntimeBitcode(const llvm::Triple &triple);

} // namespace tile
