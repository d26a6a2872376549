// A GPU, its memory and its loaded code. Errors are `CodedError`s that name the failed driver call.

#pragma once

#include "Runtime/Cuda/Driver.h"

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace tile::cuda {

struct DeviceProperties {
  std::string name;
  int capabilityMajor = 0, capabilityMinor = 0;
  int multiprocessorCount = 0;
  /// The maximum shared memory of one thread block.
  int maxSharedBytes = 0;
};

/// A GPU, accessed through its primary context, which other libraries in the process share. All
/// methods are thread-safe and preserve the calling thread's current context. Operations are
/// enqueued on the default stream, so they execute in order.
class Device {
public:
  /// Returns the GPU `ordinal`, without creating a context. On failure, the message is a noun
  /// phrase for what is missing, such as "an NVIDIA driver (...)".
  static llvm::Expected<Device *> open(int64_t ordinal);

  const DeviceProperties &getProperties() const { return properties; }

  llvm::Error copyToDevice(DeviceAddress destination, const void *source, size_t byteCount) const;
  /// Waits for the operations that were enqueued earlier.
  llvm::Error copyToHost(void *destination, DeviceAddress source, size_t byteCount) const;
  llvm::Error copyOnDevice(DeviceAddress destination, DeviceAddress source, size_t byteCount) const;
  llvm::Error fillWithZeros(DeviceAddress destination, size_t byteCount) const;
  llvm::Error synchronize() const;
  /// Stores `value` from a second stream, so that a running kernel can observe it.
  llvm::Error storeConcurrently(DeviceAddress destination, uint32_t value) const;

  /// Defers frees for the duration of a call. cuMemFree synchronizes the device, which would block
  /// a finalizer or `dispose()` behind another thread's kernel. The destructor runs all deferred
  /// frees, even while other guards exist, so that overlapping calls cannot starve them.
  class DeferFreesGuard {
  public:
    explicit DeferFreesGuard(const Device &device);
    DeferFreesGuard(const DeferFreesGuard &) = delete;
    ~DeferFreesGuard();

  private:
    const Device &device;
  };

private:
  friend class Buffer;
  friend class Module;
  using FreeFunction = std::function<llvm::Error()>;

  /// Creates the context and the side stream on first use. A failure is not cached.
  llvm::Error initializeContext() const;
  /// Runs `calls` until one fails, with this device's context pushed on the thread's stack.
  template <typename... Calls> llvm::Error runInContext(const Calls &...calls) const;

  /// Runs `freeResource` once the enqueued work has completed, or defers it if a call is running.
  void scheduleFree(FreeFunction freeResource) const;
  void runDeferredFrees() const;

  int handle = 0;
  DeviceProperties properties;

  mutable std::mutex contextMutex;
  mutable std::atomic<bool> hasContext = false;
  mutable Handle context = nullptr, sideStream = nullptr;

  /// `deferralMutex` protects the count and the list. `freeMutex` is held while the frees run.
  mutable std::mutex deferralMutex, freeMutex;
  mutable int64_t guardCount = 0;
  mutable std::vector<FreeFunction> deferredFrees;
};

/// An allocation of device memory, aligned to 256 bytes.
class Buffer {
public:
  static llvm::Expected<std::shared_ptr<Buffer>> allocate(const Device &device, size_t byteCount);
  Buffer(const Device &device, DeviceAddress address, size_t byteCount)
      : device(device), address(address), byteCount(byteCount) {}
  Buffer(const Buffer &) = delete;
  ~Buffer();

  const Device &device;
  const DeviceAddress address;
  const size_t byteCount;
};

/// PTX that the driver has compiled and loaded.
class Module {
public:
  static llvm::Expected<std::unique_ptr<Module>> load(const Device &device, const std::string &ptx);
  Module(const Device &device, Handle handle) : device(device), handle(handle) {}
  Module(const Module &) = delete;
  ~Module();

  /// Returns the entry `name`, configured for up to `sharedBytes` of dynamic shared memory.
  llvm::Expected<Handle> getFunction(const std::string &name, int sharedBytes) const;

  /// Enqueues a one-dimensional launch. `parameters` has the address of each parameter's value.
  llvm::Error launch(Handle function, unsigned threadBlockCount, unsigned threadCount,
                     unsigned sharedBytes, void **parameters) const;

private:
  const Device &device;
  Handle handle;
};

} // namespace tile::cuda
