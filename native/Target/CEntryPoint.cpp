#include "Target/CEntryPoint.h"
#include "Runtime/Abi/Abi.h"
#include "Runtime/Standalone/Bitcode.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Transforms/IPO/Internalize.h"

using namespace tile;

static llvm::Type *getCParameterType(llvm::IRBuilderBase &builder,
                                     const CEntryPoint::Parameter &parameter) {
  switch (parameter.kind) {
  case CEntryPoint::TypeKind::Pointer:
    return builder.getPtrTy();
  case CEntryPoint::TypeKind::Integer:
    return builder.getIntNTy(parameter.bitWidth);
  case CEntryPoint::TypeKind::Float:
    assert((parameter.bitWidth == 32 || parameter.bitWidth == 64) && "expected float or double");
    return parameter.bitWidth == 32 ? builder.getFloatTy() : builder.getDoubleTy();
  }
  llvm_unreachable("unknown type kind");
}

static void emitCFunction(llvm::Module &module, const CEntryPoint &entryPoint) {
  llvm::Function *kernel = module.getFunction(kKernelSymbolPrefix + entryPoint.kernelName);
  llvm::Function *launch = module.getFunction(kStandaloneLaunchSymbol);
  assert(kernel && launch && "the module must contain the kernel and the runtime");

  llvm::IRBuilder<> builder(module.getContext());
  llvm::SmallVector<llvm::Type *> parameterTypes;
  for (const CEntryPoint::Parameter &parameter : entryPoint.parameters)
    parameterTypes.push_back(getCParameterType(builder, parameter));
  parameterTypes.push_back(builder.getInt32Ty());
  auto *type = llvm::FunctionType::get(builder.getInt32Ty(), parameterTypes, /*isVarArg=*/false);
  auto *function = llvm::Function::Create(type, llvm::GlobalValue::ExternalLinkage,
                                          entryPoint.functionName, module);
  function->setDoesNotThrow();

  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", function));
  llvm::Type *slotType = builder.getInt64Ty();
  llvm::Value *slots = builder.CreateAlloca(slotType, builder.getInt64(entryPoint.slotCount));
  auto emitStore = [&](llvm::Value *value, int64_t slot) {
    assert(slot >= 0 && slot < entryPoint.slotCount && "slot out of range");
    builder.CreateStore(value, builder.CreateConstGEP1_64(slotType, slots, slot));
  };
  for (auto [index, parameter] : llvm::enumerate(entryPoint.parameters))
    emitStore(function->getArg(index), parameter.slot);
  for (const CEntryPoint::Constant &constant : entryPoint.constants)
    emitStore(builder.getInt64(constant.value), constant.slot);
  llvm::Value *threadCount = function->getArg(entryPoint.parameters.size());
  builder.CreateRet(builder.CreateCall(launch, {kernel, slots, threadCount}));
}

llvm::Error tile::addCEntryPoint(llvm::Module &module, const CEntryPoint &entryPoint) {
  auto runtime = llvm::parseBitcodeFile(getStandaloneRuntimeBitcode(module.getTargetTriple()),
                                        module.getContext());
  if (!runtime)
    return runtime.takeError();
  if (llvm::Linker::linkModules(module, std::move(*runtime)))
    return llvm::createStringError("cannot link the runtime into the kernel's module");
  if (module.getNamedValue(entryPoint.functionName))
    return llvm::createStringError("the symbol " + entryPoint.functionName + " is already in use");

  emitCFunction(module, entryPoint);
  // Several exported objects can then be linked into one program.
  llvm::internalizeModule(module, [&](const llvm::GlobalValue &global) {
    return global.getName() == entryPoint.functionName;
  });
  return llvm::Error::success();
}
