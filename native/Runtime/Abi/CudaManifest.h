// The launch graph of a GPU kernel. It is stored as JSON in a comment on the first line of the PTX,
// so that the PTX is the only artifact to cache.

#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <optional>
#include <string>
#include <vector>

namespace tile::cuda {

struct DeviceKernelInfo {
  /// The name of the PTX entry.
  std::string entryName;
  /// The dynamic shared memory of each thread block.
  int64_t sharedBytes = 0;
  /// The index of the device kernel to launch next, or -1 if the call is complete.
  int64_t successor = -1;
  /// If present, replaces `successor` when the device kernel leaves `kBranchCondition` zero.
  std::optional<int64_t> falseSuccessor;
  /// True for one thread block per program instance, and false for a single thread block.
  bool isGrid = false;
  /// True if the host must read the status buffer after each launch.
  bool writesStatus = false;
  /// True if the successor's grid size is data-dependent, and this device kernel computes it.
  bool computesSuccessorGridSize = false;
};

struct Manifest {
  /// The number of threads in each thread block of every device kernel.
  int64_t threadCount = 0;
  /// True if the kernel needs a print buffer.
  bool hasPrint = false;
  std::vector<DeviceKernelInfo> deviceKernels;
};

/// Returns `manifest` as a PTX comment of one line, without the line terminator.
std::string serializeManifest(const Manifest &manifest);

/// Parses the manifest on the first line of `ptx`.
llvm::Expected<Manifest> parseManifest(llvm::StringRef ptx);

} // namespace tile::cuda
