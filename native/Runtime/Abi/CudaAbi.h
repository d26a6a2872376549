// The calling convention between GPU code and the host.
//
// A kernel compiles to several device kernels, which the host launches in the order that the
// manifest specifies (see CudaManifest.h). Each is a PTX entry with one 64-bit parameter for each
// argument slot, followed by the implicit parameters.
//
// Device kernel 0 is the launch-parameter kernel. It computes the grid sizes and memory sizes of
// the others from the size arguments, so the host runs it once for each set of sizes.

#pragma once

#include "Runtime/Abi/Abi.h"

namespace tile::cuda {

enum ImplicitParameter : uint8_t {
  /// The address of memory that all device kernels of a call share.
  kWorkspace,
  /// The address of memory in which each thread block of a launch has a private region.
  kScratch,
  /// The program ID of thread block 0, since a large grid is split into several launches.
  kFirstInstance,
  /// The address of the status buffer.
  kStatusBuffer,
  kImplicitParameterCount,
};

/// The indices of the 64-bit fields of the status buffer, which is in device memory.
enum StatusField : uint8_t {
  /// The three members of `LaunchStatus`. The code occupies the low 32 bits of its field.
  kStatusCode,
  kCheckId,
  kCheckValue,
  /// Selects between the two successors of a device kernel.
  kBranchCondition,
  /// The number of `PrintEntry` values that were appended, and the address of their buffer.
  kPrintCount,
  kPrintBufferAddress,
  /// The remaining fields are the results of the launch-parameter kernel.
  kWorkspaceBytes,
  kFirstLaunchParameter,
};

/// Returns the field that contains the number of program instances of device kernel `index`.
constexpr int64_t getInstanceCountField(int64_t index) { return kFirstLaunchParameter + 2 * index; }

/// Returns the field that contains the scratch bytes per thread block of device kernel `index`.
constexpr int64_t getScratchBytesField(int64_t index) { return getInstanceCountField(index) + 1; }

struct PrintEntry {
  int64_t threadBlock;
  int64_t value;
};

/// The capacity of the print buffer, in entries. The buffer then takes 16 MiB of device memory.
inline constexpr int64_t kMaxPrintedValues = 1 << 20;

} // namespace tile::cuda
