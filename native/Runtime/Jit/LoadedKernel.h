// Links the object files of CPU kernels into this process, with ORC.

#pragma once

#include "Runtime/Abi/CpuAbi.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <memory>

namespace llvm::orc {
class JITDylib;
} // namespace llvm::orc

namespace tile {

/// The machine code of one kernel, which the destructor unloads.
class LoadedKernel {
public:
  /// Links `objectFile`, which must define the kernel `kernelName`.
  static llvm::Expected<std::shared_ptr<LoadedKernel>> load(llvm::StringRef objectFile,
                                                            llvm::StringRef kernelName);

  explicit LoadedKernel(llvm::orc::JITDylib &library) : library(library) {}
  LoadedKernel(const LoadedKernel &) = delete;
  ~LoadedKernel();

  KernelFunction getEntryPoint() const { return entryPoint; }
  /// Returns an upper bound on the stack that the code uses.
  size_t getMaxStackBytes() const { return maxStackBytes; }

private:
  llvm::orc::JITDylib &library;
  KernelFunction entryPoint = nullptr;
  size_t maxStackBytes = 0;
};

} // namespace tile
