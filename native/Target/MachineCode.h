// Translates the LLVM dialect to LLVM IR, and compiles that to machine code or PTX.

#pragma once

#include "Target/CEntryPoint.h"
#include "Target/RegisterUsage.h"
#include "Target/Target.h"

#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace tile {

/// Registers the LLVM back ends that the addon links. It is thread-safe and idempotent.
void registerLLVMTargets();

/// An optimized LLVM module. Code generation modifies it, so use each instance for one result. Code
/// generation fails with `ErrorCode::StackLimit` if a frame exceeds `kMaxFrameBytes`.
class CodeGenerator {
public:
  /// Translates and optimizes `module`, which must have passed every stage of the pipeline of
  /// `target`. With an `entryPoint`, the code is for export; see CEntryPoint.h.
  static llvm::Expected<CodeGenerator> create(ModuleOp module, const Target &target,
                                              const std::optional<CEntryPoint> &entryPoint);

  std::string printLLVMIR() const;
  /// Returns assembly text or the bytes of an object file. A GPU has only assembly, which is PTX.
  llvm::Expected<std::string> emitFile(llvm::CodeGenFileType fileType);
  /// The target must be a CPU.
  llvm::Expected<RegisterUsage> measureRegisterUsage();

private:
  llvm::Error optimize();
  llvm::Error runCodeGenPasses(llvm::legacy::PassManager &passManager);

  std::unique_ptr<llvm::TargetMachine> machine;
  std::unique_ptr<llvm::LLVMContext> context;
  std::unique_ptr<llvm::Module> llvmModule;
};

} // namespace tile
