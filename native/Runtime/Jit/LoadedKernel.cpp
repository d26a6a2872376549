#include "Runtime/Jit/LoadedKernel.h"
#include "Target/MachineCode.h"

#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"

using namespace tile;
namespace orc = llvm::orc;

static llvm::Expected<std::unique_ptr<orc::LLJIT>> createJit() {
  registerLLVMTargets();
  auto jit = orc::LLJITBuilder().setPlatformSetUp(orc::setUpInactivePlatform).create();
  if (!jit)
    return jit.takeError();
  orc::SymbolMap runtimeSymbols;
  auto addSymbol = [&](llvm::StringRef name, auto *function) {
    runtimeSymbols[(*jit)->mangleAndIntern(name)] = {orc::ExecutorAddr::fromPtr(function),
                                                     llvm::JITSymbolFlags::Exported};
  };
  addSymbol("tilejit_allocate_scratch", tilejit_allocate_scratch);
  addSymbol("tilejit_run_grid", tilejit_run_grid);
  addSymbol("tilejit_record_error", tilejit_record_error);
  addSymbol("tilejit_print", tilejit_print);
  if (llvm::Error error =
          (*jit)->getProcessSymbolsJITDylib()->define(orc::absoluteSymbols(runtimeSymbols)))
    return error;
  return jit;
}

/// Returns the process's JIT. It is never destroyed, since a kernel may be running during exit.
static llvm::Expected<std::unique_ptr<orc::LLJIT>> &getJit() {
  static auto &jit = *new llvm::Expected(createJit());
  return jit;
}

/// Returns an upper bound on the stack that the code in an object file of `objectBytes` uses.
static size_t estimateMaxStackBytes(size_t objectBytes) {
  // A frame consists of spills, and an instruction of 4 bytes or more stores at most 64. The
  // compiler also limits each of the two nested frames, the kernel's and a grid function's.
  constexpr size_t kStackBytesPerCodeByte = 16;
  return std::min(kStackBytesPerCodeByte * objectBytes, 2 * kMaxFrameBytes);
}

llvm::Expected<std::shared_ptr<LoadedKernel>> LoadedKernel::load(llvm::StringRef objectFile,
                                                                 llvm::StringRef kernelName) {
  if (!getJit())
    return llvm::createStringError("cannot create a JIT in this process");
  orc::LLJIT &jit = **getJit();
  static std::atomic<uint64_t> nextLibraryId;
  auto library = jit.createJITDylib(std::to_string(nextLibraryId++));
  if (!library)
    return library.takeError();
  auto kernel = std::make_shared<LoadedKernel>(*library);
  if (llvm::Error error =
          jit.addObjectFile(*library, llvm::MemoryBuffer::getMemBufferCopy(objectFile)))
    return error;
  auto address = jit.lookup(*library, (kKernelSymbolPrefix + kernelName).str());
  if (!address)
    return address.takeError();
  kernel->entryPoint = address->toPtr<KernelFunction>();
  kernel->maxStackBytes = estimateMaxStackBytes(objectFile.size());
  return kernel;
}

LoadedKernel::~LoadedKernel() {
  orc::ExecutionSession &session = (*getJit())->getExecutionSession();
  llvm::consumeError(session.removeJITDylib(library));
  session.getSymbolStringPool()->clearDeadEntries();
}
