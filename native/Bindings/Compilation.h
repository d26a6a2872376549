// Compiles one module from the `tile` stage to text, to machine code, or to a report.

#pragma once

#include "Dialect/Tile/Utils/Remarks.h"
#include "Target/CEntryPoint.h"
#include "Target/RegisterUsage.h"
#include "Target/Target.h"

namespace tile {

/// See `LowerOptions` in lib/native/types.ts.
struct LowerOptions {
  bool verifyEachPass = false;
  bool printLocations = false;
  std::optional<CEntryPoint> cEntryPoint;
};

/// See `CompileReport` in lib/native/types.ts.
struct CompileReport {
  std::vector<Remark> remarks;
  /// Present for a CPU.
  std::optional<RegisterUsage> registerUsage;
  /// Present for a GPU.
  std::optional<int64_t> launchCount;
};

/// Returns the names of the stages of `target`, in pipeline order.
std::vector<std::string> getStageNames(const Target &target);

/// Each compilation has its own context, since a context never frees its types and attributes.
/// `lower` and `analyze` transform the module in place, so call only one of them, once.
class Compilation {
public:
  explicit Compilation(const Target &target);

  MLIRContext *getContext() { return &context; }
  ModuleOp getModule() { return *module; }

  /// Returns the text of `stage`. For "object", returns what the runtime loads: an object file for
  /// a CPU, and PTX for a GPU.
  llvm::Expected<std::string> lower(StringRef stage, const LowerOptions &options);

  /// Runs every stage with remarks enabled. `indexValues` has the values of the kernel's `index`
  /// arguments, for which the remarks report sizes.
  llvm::Expected<CompileReport> analyze(ArrayRef<int64_t> indexValues, const LowerOptions &options);

private:
  llvm::Error runPasses(PassManager &passManager, const LowerOptions &options);
  llvm::Expected<std::string> generateCode(StringRef stage, const LowerOptions &options);
  StringRef getManifest();

  const Target &target;
  MLIRContext context{MLIRContext::Threading::DISABLED};
  OwningOpRef<ModuleOp> module;
};

} // namespace tile
