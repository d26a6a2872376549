// Gives each device kernel the calling convention of Runtime/Abi/CudaAbi.h, lowers it to the LLVM
// and NVVM dialects, and records the launch graph in the module's manifest.
//
//   func.func @f_1(%x: memref<?xf32>, ...) {       llvm.func @tile_f_1(%x: !llvm.ptr, %length: i64,
//     %t = gpu.thread_id x                    =>       ...) attributes {nvvm.kernel} {
//     nvgpu.mma.sync ...                             %t = nvvm.read.ptx.sreg.tid.x
//   }                                                nvvm.mma.sync ...

#include "Conversion/LLVMCommon/ConvertToLLVM.h"
#include "Conversion/LLVMCommon/KernelArguments.h"
#include "Conversion/TileGPUToNVVM/IntrinsicLowering.h"
#include "Conversion/TileGPUToNVVM/StatusBufferLowering.h"
#include "Dialect/TileGPU/Transforms/Passes.h"
#include "Dialect/TileGPU/Utils/DeviceKernel.h"
#include "Runtime/Abi/Abi.h"
#include "Runtime/Abi/CudaManifest.h"
#include "Target/Target.h"

#include "mlir/Conversion/NVGPUToNVVM/NVGPUToNVVM.h"

namespace tile {
#define GEN_PASS_DEF_LOWERTONVVM
#include "tablegen/TileGPU/Passes.h.inc"
} // namespace tile

using namespace tile;
using namespace tile::simt;

static std::string getEntryName(func::FuncOp deviceKernel) {
  return (kKernelSymbolPrefix + deviceKernel.getName()).str();
}

static cuda::DeviceKernelInfo describeDeviceKernel(func::FuncOp deviceKernel) {
  cuda::DeviceKernelInfo info;
  info.entryName = getEntryName(deviceKernel);
  if (auto sharedBytes = deviceKernel->getAttrOfType<IntegerAttr>(kSharedBytesAttr))
    info.sharedBytes = sharedBytes.getInt();
  if (auto successor = deviceKernel->getAttrOfType<IntegerAttr>(kSuccessorAttr))
    info.successor = successor.getInt();
  if (auto falseSuccessor = deviceKernel->getAttrOfType<IntegerAttr>(kFalseSuccessorAttr))
    info.falseSuccessor = falseSuccessor.getInt();
  info.isGrid = deviceKernel->hasAttr(kIsGridAttr);
  info.writesStatus = hasStatusOps(deviceKernel);
  info.computesSuccessorGridSize =
      llvm::any_of(deviceKernel.getOps<WriteStatusOp>(),
                   [](WriteStatusOp op) { return op.getField() >= cuda::kFirstLaunchParameter; });
  return info;
}

/// Returns the number of arguments that precede the implicit ones. The status buffer is not an
/// argument until this pass adds it.
static unsigned getExplicitArgumentCount(func::FuncOp deviceKernel) {
  unsigned argumentCount = deviceKernel.getNumArguments();
  return argumentCount - std::min<unsigned>(argumentCount, cuda::kStatusBuffer);
}

/// Emits the value of `type` that the 64-bit entry parameter `parameter` encodes. A parameter that
/// contains an address is retyped as a pointer, which LLVM then infers to be in global memory.
static Value emitDecodeParameter(Emitter &emitter, BlockArgument parameter, Type type) {
  if (isa<LLVM::LLVMPointerType>(type)) {
    parameter.setType(type);
    return parameter;
  }
  Expr word = emitter(Value(parameter));
  if (type.isIndex())
    return word.cast<arith::IndexCastOp>(type);
  Type integerType = emitter.getIntegerType(type.getIntOrFloatBitWidth());
  return word.cast<arith::TruncIOp>(integerType).bitcast(type);
}

/// Replaces `deviceKernel` with an entry point that has one parameter for each of its `slotCount`
/// slots, and then one for each implicit parameter. The last is the status buffer.
static LLVM::LLVMFuncOp convertToEntry(func::FuncOp deviceKernel, int64_t slotCount,
                                       const LLVMTypeConverter &typeConverter) {
  Emitter emitter(deviceKernel);
  auto voidType = emitter.getType<LLVM::LLVMVoidType>();
  auto entry = LLVM::LLVMFuncOp::create(emitter, getEntryName(deviceKernel),
                                        LLVM::LLVMFunctionType::get(voidType, {}));
  entry->setAttr(NVVM::NVVMDialect::getKernelFuncAttrName(), emitter.getUnitAttr());
  entry->setAttr(NVVM::NVVMDialect::getMaxntidAttrName(),
                 emitter.getDenseI32ArrayAttr(static_cast<int32_t>(getThreadCount(deviceKernel))));
  if (deviceKernel->hasAttr(kNeedsRegistersAttr))
    entry->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(), emitter.getI32IntegerAttr(1));

  Block *body = emitter.createBlock(&entry.getBody());
  while (body->getNumArguments() < slotCount + cuda::kImplicitParameterCount)
    body->addArgument(emitter.getI64Type(), emitter.getLoc());
  auto readSlot = [&](int64_t slot, Type type) {
    return emitDecodeParameter(emitter, body->getArgument(slot), type);
  };
  Type pointerType = emitter.getType<LLVM::LLVMPointerType>();
  unsigned explicitCount = getExplicitArgumentCount(deviceKernel);
  for (BlockArgument argument : deviceKernel.getArguments().take_front(explicitCount))
    argument.replaceAllUsesWith(emitReadArgument(emitter, typeConverter, argument, readSlot));
  for (auto [index, argument] :
       llvm::enumerate(deviceKernel.getArguments().drop_front(explicitCount))) {
    auto bufferType = dyn_cast<MemRefType>(argument.getType());
    Value value = readSlot(slotCount + index, bufferType ? pointerType : argument.getType());
    if (bufferType)
      value = emitMemRefFromAddress(emitter, typeConverter, bufferType, value);
    Value(argument).replaceAllUsesWith(value);
  }
  body->getArgument(slotCount + cuda::kStatusBuffer).setType(pointerType);
  entry.setFunctionType(
      LLVM::LLVMFunctionType::get(voidType, llvm::to_vector(body->getArgumentTypes())));

  deviceKernel.front().getTerminator()->erase();
  body->getOperations().splice(body->end(), deviceKernel.front().getOperations());
  LLVM::ReturnOp::create(emitter, ValueRange());
  deviceKernel.erase();
  return entry;
}

static LogicalResult lowerDeviceKernel(func::FuncOp deviceKernel,
                                       const LLVMTypeConverter &typeConverter,
                                       cuda::Manifest &manifest) {
  FailureOr<int64_t> slotCount =
      countArgumentSlots(deviceKernel, getExplicitArgumentCount(deviceKernel));
  if (failed(slotCount) || failed(verifyHasGpuSchedule(deviceKernel)))
    return failure();
  int64_t threadCount = getThreadCount(deviceKernel);
  manifest.threadCount = threadCount;
  manifest.deviceKernels.push_back(describeDeviceKernel(deviceKernel));

  LLVM::LLVMFuncOp entry = convertToEntry(deviceKernel, *slotCount, typeConverter);
  lowerIntrinsics(entry, threadCount, typeConverter);
  lowerStatusOps(entry, entry.getArgument(*slotCount + cuda::kStatusBuffer), threadCount);
  return success();
}

/// The translation to LLVM IR takes the alignment of each load and store from the data layout. With
/// "shortptr", an address in shared memory has 32 bits.
static void setTargetAttributes(ModuleOp module, const llvm::Triple &triple) {
  Builder builder(module);
  module->setAttr(LLVM::LLVMDialect::getTargetTripleAttrName(),
                  builder.getStringAttr(triple.str()));
  module->setAttr(LLVM::LLVMDialect::getDataLayoutAttrName(),
                  builder.getStringAttr(triple.computeDataLayout("shortptr")));
}

/// No thread reads an atomically updated tensor before a barrier or the end of the launch, so the
/// atomics need no ordering, and their scope is one device.
static void relaxAtomics(ModuleOp module) {
  module.walk([](LLVM::AtomicRMWOp op) {
    op.setOrdering(LLVM::AtomicOrdering::monotonic);
    op.setSyncscope("device");
  });
}

namespace {
struct LowerToNVVM : tile::impl::LowerToNVVMBase<LowerToNVVM> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    Target target = Target::get(module);
    if (!target.isGpu()) {
      module.emitOpError("must have a GPU target in '") << kTargetAttr << "'";
      return signalPassFailure();
    }
    setTargetAttributes(module, target.getTriple());
    declareSharedMemory(module);

    Builder builder(module);
    LLVMTypeConverter typeConverter(&getContext());
    nvgpu::populateCommonGPUTypeAndAttributeConversions(typeConverter);
    typeConverter.addConversion([&](nvgpu::DeviceAsyncTokenType) { return builder.getI32Type(); });

    cuda::Manifest manifest;
    manifest.hasPrint = containsOp<PrintOp>(module);
    for (func::FuncOp deviceKernel : llvm::to_vector(module.getOps<func::FuncOp>()))
      if (failed(lowerDeviceKernel(deviceKernel, typeConverter, manifest)))
        return signalPassFailure();
    module->setAttr(kManifestAttr, builder.getStringAttr(cuda::serializeManifest(manifest)));

    auto addNvgpuPatterns = [&](RewritePatternSet &patterns, ConversionTarget &conversionTarget) {
      populateNVGPUToNVVMConversionPatterns(typeConverter, patterns);
      conversionTarget.addLegalDialect<NVVM::NVVMDialect>();
    };
    if (failed(convertToLLVM(module, typeConverter, addNvgpuPatterns)))
      return signalPassFailure();
    relaxAtomics(module);
  }
};
} // namespace
