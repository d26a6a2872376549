#include "Bindings/Compilation.h"
#include "Dialect/TileGPU/IR/TileGPU.h"
#include "Pipelines/CpuPipeline.h"
#include "Pipelines/GpuPipeline.h"
#include "Runtime/Abi/CudaManifest.h"
#include "Target/MachineCode.h"

#include "mlir/Dialect/LLVMIR/Transforms/Passes.h"
#include "mlir/IR/Verifier.h"

using namespace tile;

/// The stage that precedes a target's MLIR pipeline, and the results that follow it.
static constexpr StringLiteral kInputStage = "tile", kLLVMIRStage = "llvm-ir",
                               kObjectStage = "object";

static ArrayRef<Stage> getPipeline(const Target &target) {
  return target.isGpu() ? getGpuStages() : getCpuStages();
}

std::vector<std::string> tile::getStageNames(const Target &target) {
  std::vector<std::string> names{kInputStage.str()};
  for (const Stage &stage : getPipeline(target))
    names.push_back(stage.name.str());
  names.push_back(kLLVMIRStage.str());
  names.emplace_back(target.isGpu() ? "ptx" : "asm");
  return names;
}

/// Adds the passes up to and including `lastStage`, and returns true. If that is not an MLIR stage,
/// adds all the passes and returns false.
static bool addPassesThroughStage(PassManager &passManager, const Target &target,
                                  StringRef lastStage) {
  if (lastStage == kInputStage)
    return true;
  for (const Stage &stage : getPipeline(target)) {
    stage.addPasses(passManager);
    if (stage.name == lastStage)
      return true;
  }
  return false;
}

Compilation::Compilation(const Target &target)
    : target(target), module(ModuleOp::create(UnknownLoc::get(&context))) {
  loadDialects(context);
  if (target.isGpu())
    loadGpuDialects(context);
  (*module)->setAttr(kTargetAttr, target.toAttr(&context));
}

llvm::Error Compilation::runPasses(PassManager &passManager, const LowerOptions &options) {
  std::string diagnostics;
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    llvm::raw_string_ostream stream(diagnostics);
    if (auto location = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>())
      stream << "line " << location.getLine() << ": ";
    stream << diagnostic << "\n";
  });
  passManager.enableVerifier(options.verifyEachPass);
  if (failed(verify(*module)) || failed(passManager.run(*module)))
    return llvm::createStringError(diagnostics);
  return llvm::Error::success();
}

StringRef Compilation::getManifest() {
  auto manifest = (*module)->getAttrOfType<StringAttr>(kManifestAttr);
  assert(manifest && "the module has not been lowered to NVVM");
  return manifest;
}

llvm::Expected<std::string> Compilation::lower(StringRef stage, const LowerOptions &options) {
  assert((stage == kObjectStage || llvm::is_contained(getStageNames(target), stage)) &&
         "unknown stage");
  PassManager passManager(&context);
  bool isMlirStage = addPassesThroughStage(passManager, target, stage);
  if (!isMlirStage && options.printLocations)
    passManager.addPass(LLVM::createDIScopeForLLVMFuncOpPass());
  if (llvm::Error error = runPasses(passManager, options))
    return error;
  if (!isMlirStage)
    return generateCode(stage, options);

  std::string text;
  llvm::raw_string_ostream stream(text);
  OpPrintingFlags flags;
  flags.enableDebugInfo(options.printLocations).useLocalScope(options.printLocations);
  module->print(stream, flags);
  return text + "\n";
}

llvm::Expected<std::string> Compilation::generateCode(StringRef stage,
                                                      const LowerOptions &options) {
  auto generator = CodeGenerator::create(*module, target, options.cEntryPoint);
  if (!generator)
    return generator.takeError();
  if (stage == kLLVMIRStage)
    return generator->printLLVMIR();
  if (!target.isGpu())
    return generator->emitFile(stage == kObjectStage ? llvm::CodeGenFileType::ObjectFile
                                                     : llvm::CodeGenFileType::AssemblyFile);
  auto ptx = generator->emitFile(llvm::CodeGenFileType::AssemblyFile);
  if (!ptx)
    return ptx.takeError();
  return (getManifest() + "\n" + *ptx).str();
}

llvm::Expected<CompileReport> Compilation::analyze(ArrayRef<int64_t> indexValues,
                                                   const LowerOptions &options) {
  (*module)->setAttr(kIndexArgumentsAttr, DenseI64ArrayAttr::get(&context, indexValues));
  PassManager passManager(&context);
  auto remarks = collectRemarks(passManager);
  addPassesThroughStage(passManager, target, kObjectStage);
  if (llvm::Error error = runPasses(passManager, options))
    return error;

  CompileReport report;
  report.remarks = *remarks;
  if (target.isGpu()) {
    auto manifest = cuda::parseManifest(getManifest());
    if (!manifest)
      return manifest.takeError();
    // The launch-parameter kernel does not count, since its result is cached.
    report.launchCount = std::ssize(manifest->deviceKernels) - 1;
    return report;
  }
  auto generator = CodeGenerator::create(*module, target, /*entryPoint=*/std::nullopt);
  if (!generator)
    return generator.takeError();
  if (llvm::Error error = generator->measureRegisterUsage().moveInto(report.registerUsage))
    return error;
  return report;
}
