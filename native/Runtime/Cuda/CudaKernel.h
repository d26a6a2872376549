// A kernel that is loaded on a GPU, and the host loop that executes its launch graph. CudaAbi.h and
// CudaManifest.h define the protocol.

#pragma once

#include "Runtime/Abi/CudaAbi.h"
#include "Runtime/Abi/CudaManifest.h"
#include "Runtime/Cuda/Device.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

namespace tile::cuda {

/// The code and the device memory of one kernel. Its calls must not overlap.
class Kernel {
public:
  static llvm::Expected<std::shared_ptr<Kernel>> load(const Device &device, const std::string &ptx);
  explicit Kernel(const Device &device) : device(device) {}

  const Device &device;

private:
  friend class KernelCall;

  llvm::Error loadFunctions(const std::string &ptx);
  llvm::Error initializeStatusBuffer();
  DeviceAddress getFieldAddress(StatusField field) const;

  Manifest manifest;
  std::unique_ptr<Module> module;
  /// The function of each of `manifest.deviceKernels`.
  std::vector<Handle> functions;
  /// Between calls, the status code and the print count in `statusBuffer` are zero.
  std::shared_ptr<Buffer> statusBuffer, printBuffer, workspace, scratch;
};

/// The fields of the status buffer after the launch-parameter kernel has run. They are valid for
/// every call with the same size arguments.
using LaunchParameters = std::vector<int64_t>;

class KernelCall {
public:
  explicit KernelCall(std::shared_ptr<Kernel> kernel) : kernel(std::move(kernel)) {}

  /// Executes the launch graph, and fills `launchParameters` first if it is empty. It waits for the
  /// GPU only after a device kernel that writes its status, and at the end if `shouldSynchronize`.
  llvm::Error run(llvm::ArrayRef<ArgumentSlot> arguments, LaunchParameters &launchParameters,
                  bool shouldSynchronize);

  /// Makes the kernel return at its next poll. It is thread-safe.
  void cancel();

  const LaunchStatus &getStatus() const { return status; }
  /// Returns the values that each thread block printed.
  llvm::ArrayRef<std::vector<int64_t>> getPrintBuffers() const { return printBuffers; }
  /// Returns true if no launch could have written a tensor, so that a failed call can be repeated.
  bool canRetry() const { return !mayHaveWrittenTensors; }

private:
  llvm::Error executeLaunchGraph(LaunchParameters &launchParameters);
  llvm::Error launchDeviceKernel(int64_t index);
  llvm::Error readStatusBuffer(int64_t index);
  llvm::Error drainPrintBuffer();
  llvm::Error reserveBuffer(std::shared_ptr<Buffer> &buffer, int64_t minBytes);

  std::shared_ptr<Kernel> kernel;
  /// The argument slots, followed by the implicit parameters.
  llvm::SmallVector<ArgumentSlot, 64> parameters;
  /// The host's copy of the status buffer.
  llvm::SmallVector<int64_t, 64> statusFields;
  LaunchStatus status;
  std::vector<std::vector<int64_t>> printBuffers;
  bool mayHaveWrittenTensors = false;

  /// Protects the two flags.
  std::mutex cancellationMutex;
  bool isRunning = false, isCancelled = false;
};

} // namespace tile::cuda
