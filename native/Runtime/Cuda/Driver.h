// The CUDA driver API, which is loaded with dlopen on first use. It is declared here because
// including cuda.h would make the build depend on the CUDA toolkit. Only Device.cpp uses it.

#pragma once

#include "llvm/Support/Error.h"

namespace tile::cuda {

/// `CUdeviceptr`.
using DeviceAddress = uint64_t;
/// `CUcontext`, `CUstream`, `CUmodule` or `CUfunction`.
using Handle = void *;

// NOLINTBEGIN(performance-enum-size)
/// `CUresult`.
enum Result : int { kSuccess = 0, kErrorOutOfMemory = 2 };
/// `CUdevice_attribute`.
enum DeviceAttribute : int {
  kMultiprocessorCount = 16,
  kComputeCapabilityMajor = 75,
  kComputeCapabilityMinor = 76,
  kMaxSharedMemoryPerBlockOptIn = 97,
};
/// `CUfunction_attribute`.
enum FunctionAttribute : int { kMaxDynamicSharedSizeBytes = 8 };
/// `CUjit_option`.
enum JitOption : int { kErrorLogBuffer = 5, kErrorLogBufferSizeBytes = 6 };
/// `CUstream_flags`.
enum StreamFlags : unsigned { kStreamNonBlocking = 1 };
// NOLINTEND(performance-enum-size)

/// The part of `DriverFunction` that does not depend on the signature.
class DriverSymbol {
public:
  DriverSymbol(void *library, const char *name);

protected:
  llvm::Error createMissingSymbolError() const;
  llvm::Error createCallError(Result result) const;

  const char *name;
  /// Null if the driver does not export the symbol.
  void *address;
};

/// A function of the driver. A call returns an `llvm::Error`, so that no result goes unchecked.
template <typename... Parameters> class DriverFunction : DriverSymbol {
public:
  using DriverSymbol::DriverSymbol;

  llvm::Error operator()(Parameters... arguments) const {
    if (!address)
      return createMissingSymbolError();
    Result result = reinterpret_cast<Result (*)(Parameters...)>(address)(arguments...);
    return result == kSuccess ? llvm::Error::success() : createCallError(result);
  }
};

struct Driver {
  /// The instance is never destroyed, since a finalizer may free device memory during exit.
  static const Driver &get();

  /// Null if the driver could not be loaded, and then `loadError` is the loader's message.
  void *library;
  std::string loadError;

  DriverFunction<unsigned> init{library, "cuInit"};
  DriverFunction<int *> deviceGetCount{library, "cuDeviceGetCount"};
  DriverFunction<int *, int> deviceGet{library, "cuDeviceGet"};
  DriverFunction<char *, int, int> deviceGetName{library, "cuDeviceGetName"};
  DriverFunction<int *, DeviceAttribute, int> deviceGetAttribute{library, "cuDeviceGetAttribute"};

  DriverFunction<Handle *, int> primaryCtxRetain{library, "cuDevicePrimaryCtxRetain"};
  DriverFunction<Handle> ctxPushCurrent{library, "cuCtxPushCurrent_v2"};
  DriverFunction<Handle *> ctxPopCurrent{library, "cuCtxPopCurrent_v2"};
  DriverFunction<Handle *, StreamFlags> streamCreate{library, "cuStreamCreate"};
  DriverFunction<Handle> streamSynchronize{library, "cuStreamSynchronize"};

  DriverFunction<DeviceAddress *, size_t> memAlloc{library, "cuMemAlloc_v2"};
  DriverFunction<DeviceAddress> memFree{library, "cuMemFree_v2"};
  DriverFunction<DeviceAddress, const void *, size_t> memcpyHtoD{library, "cuMemcpyHtoD_v2"};
  DriverFunction<void *, DeviceAddress, size_t> memcpyDtoH{library, "cuMemcpyDtoH_v2"};
  DriverFunction<DeviceAddress, DeviceAddress, size_t> memcpyDtoD{library, "cuMemcpyDtoD_v2"};
  DriverFunction<DeviceAddress, unsigned char, size_t> memsetD8{library, "cuMemsetD8_v2"};
  DriverFunction<DeviceAddress, unsigned, size_t, Handle> memsetD32Async{library,
                                                                         "cuMemsetD32Async"};

  DriverFunction<Handle *, const void *, unsigned, JitOption *, void **> moduleLoadDataEx{
      library, "cuModuleLoadDataEx"};
  DriverFunction<Handle> moduleUnload{library, "cuModuleUnload"};
  DriverFunction<Handle *, Handle, const char *> moduleGetFunction{library, "cuModuleGetFunction"};
  DriverFunction<Handle, FunctionAttribute, int> funcSetAttribute{library, "cuFuncSetAttribute"};
  DriverFunction<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                 Handle, void **, void **>
      launchKernel{library, "cuLaunchKernel"};
};

} // namespace tile::cuda
