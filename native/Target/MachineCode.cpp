#include "Target/MachineCode.h"
#include "Runtime/Abi/CpuAbi.h"
#include "Support/Error.h"

#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/Dominators.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/TargetSelect.h"

using namespace tile;

/// The input is already vectorized, so `-O3` would take four times as long and gain nothing.
static constexpr StringLiteral kOptimizationPipeline =
    "function(early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm),early-cse,simplifycfg)";

/// LLVM's loop passes and register allocator are superlinear in the size of a function, so one that
/// exceeds any of these limits is compiled without optimization. Attention has about 70 loops.
static constexpr size_t kMaxOptimizedLoopCount = 1000, kMaxOptimizedLoopDepth = 48,
                        kMaxOptimizedInstructionCount = 100'000;

static void setLLVMOption(StringRef name, StringRef value) {
  llvm::cl::Option *option = llvm::cl::getRegisteredOptions().lookup(name);
  assert(option && "LLVM has no such option");
  option->addOccurrence(0, name, value);
}

void tile::registerLLVMTargets() {
  static std::once_flag registered;
  std::call_once(registered, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    // The passes already interleave independent dependence chains. LLVM's machine schedulers undo
    // that to reduce register pressure, and take a fifth of the compile time.
    setLLVMOption("enable-misched", "false");
    setLLVMOption("disable-post-ra", "true");
    // An address in shared memory then takes one 32-bit register instead of two.
    setLLVMOption("nvptx-short-ptr", "true");
  });
}

/// Returns the processor whose instructions every function may use. For a CPU this is the
/// architecture's baseline, so that the tuning processor never enables an instruction.
static StringRef getBaselineProcessor(const Target &target) {
  switch (target.arch) {
  case Architecture::X86_64:
    return "x86-64";
  case Architecture::AArch64:
    return "generic";
  case Architecture::Nvptx64:
    return target.cpu;
  }
  llvm_unreachable("unknown architecture");
}

static std::unique_ptr<llvm::TargetMachine> createTargetMachine(const Target &target) {
  registerLLVMTargets();
  llvm::Triple triple = target.getTriple();
  std::string lookupError;
  const llvm::Target *backEnd = llvm::TargetRegistry::lookupTarget(triple, lookupError);
  assert(backEnd && "every architecture has a registered back end");
  return std::unique_ptr<llvm::TargetMachine>(
      backEnd->createTargetMachine(triple, getBaselineProcessor(target), target.getFeatureString(),
                                   llvm::TargetOptions(), llvm::Reloc::PIC_));
}

static bool isTooLargeToOptimize(llvm::Function &function) {
  if (function.isDeclaration())
    return false;
  llvm::LoopInfo loopInfo{llvm::DominatorTree(function)};
  auto loops = loopInfo.getLoopsInPreorder();
  auto isTooDeep = [](llvm::Loop *loop) { return loop->getLoopDepth() > kMaxOptimizedLoopDepth; };
  return loops.size() > kMaxOptimizedLoopCount ||
         function.getInstructionCount() > kMaxOptimizedInstructionCount ||
         llvm::any_of(loops, isTooDeep);
}

llvm::Expected<CodeGenerator> CodeGenerator::create(ModuleOp module, const Target &target,
                                                    const std::optional<CEntryPoint> &entryPoint) {
  registerBuiltinDialectTranslation(*module.getContext());
  registerLLVMDialectTranslation(*module.getContext());
  if (target.isGpu())
    registerNVVMDialectTranslation(*module.getContext());

  CodeGenerator generator;
  generator.machine = createTargetMachine(target);
  generator.context = std::make_unique<llvm::LLVMContext>();
  generator.llvmModule = translateModuleToLLVMIR(module, *generator.context, "tilejit");
  if (!generator.llvmModule)
    return llvm::createStringError("cannot translate the module to LLVM IR");
  generator.llvmModule->setDataLayout(generator.machine->createDataLayout());
  if (entryPoint)
    if (llvm::Error error = addCEntryPoint(*generator.llvmModule, *entryPoint))
      return error;

  if (!target.isGpu() && llvm::any_of(*generator.llvmModule, isTooLargeToOptimize))
    generator.machine->setOptLevel(llvm::CodeGenOptLevel::None);
  else if (llvm::Error error = generator.optimize())
    return error;
  return generator;
}

llvm::Error CodeGenerator::optimize() {
  llvm::LoopAnalysisManager loopAnalyses;
  llvm::FunctionAnalysisManager functionAnalyses;
  llvm::CGSCCAnalysisManager callGraphAnalyses;
  llvm::ModuleAnalysisManager moduleAnalyses;
  llvm::PassBuilder builder(machine.get());
  builder.registerModuleAnalyses(moduleAnalyses);
  builder.registerFunctionAnalyses(functionAnalyses);
  builder.registerLoopAnalyses(loopAnalyses);
  builder.crossRegisterProxies(loopAnalyses, functionAnalyses, callGraphAnalyses, moduleAnalyses);
  llvm::ModulePassManager passManager;
  if (llvm::Error error = builder.parsePassPipeline(passManager, kOptimizationPipeline))
    return error;
  passManager.run(*llvmModule, moduleAnalyses);
  return llvm::Error::success();
}

std::string CodeGenerator::printLLVMIR() const {
  std::string text;
  llvm::raw_string_ostream stream(text);
  llvmModule->print(stream, /*AAW=*/nullptr);
  return text;
}

/// Appends `diagnostic` to the `llvm::Error` at `errors` if it is an error or reports a large
/// frame. LLVM's default handler would exit the process for the former, and only print the latter.
static void recordDiagnostic(const llvm::DiagnosticInfo *diagnostic, void *errors) {
  bool isStackLimit = diagnostic->getKind() == llvm::DK_StackSize;
  if (!isStackLimit && diagnostic->getSeverity() != llvm::DS_Error)
    return;
  std::string message;
  llvm::raw_string_ostream stream(message);
  llvm::DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
  auto &errorList = *static_cast<llvm::Error *>(errors);
  errorList = llvm::joinErrors(std::move(errorList),
                               isStackLimit ? createError(ErrorCode::StackLimit, message)
                                            : llvm::createStringError(message));
}

llvm::Error CodeGenerator::runCodeGenPasses(llvm::legacy::PassManager &passManager) {
  for (llvm::Function &function : *llvmModule)
    function.addFnAttr("warn-stack-size", std::to_string(kMaxFrameBytes));
  llvm::Error errors = llvm::Error::success();
  context->setDiagnosticHandlerCallBack(recordDiagnostic, &errors, /*RespectFilters=*/true);
  passManager.run(*llvmModule);
  context->setDiagnosticHandlerCallBack(nullptr);
  return errors;
}

llvm::Expected<std::string> CodeGenerator::emitFile(llvm::CodeGenFileType fileType) {
  machine->Options.MCOptions.AsmVerbose =
      fileType == llvm::CodeGenFileType::AssemblyFile && !machine->getTargetTriple().isNVPTX();
  llvm::SmallString<0> contents;
  llvm::raw_svector_ostream stream(contents);
  llvm::legacy::PassManager passManager;
  if (machine->addPassesToEmitFile(passManager, stream, /*DwoOut=*/nullptr, fileType))
    return llvm::createStringError("the target does not support this file type");
  if (llvm::Error error = runCodeGenPasses(passManager))
    return error;
  return contents.str().str();
}

llvm::Expected<RegisterUsage> CodeGenerator::measureRegisterUsage() {
  assert(!machine->getTargetTriple().isNVPTX() && "PTX has only virtual registers");
  RegisterUsage usage;
  llvm::legacy::PassManager passManager;
  addPassesToMeasureRegisterUsage(passManager, *machine, usage);
  if (llvm::Error error = runCodeGenPasses(passManager))
    return error;
  return usage;
}
