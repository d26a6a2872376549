#include "Conversion/TileGPUToNVVM/IntrinsicLowering.h"
#include "Conversion/LLVMCommon/KernelArguments.h"
#include "Dialect/TileGPU/IR/TileGPU.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace tile;
using namespace tile::simt;

static constexpr StringLiteral kSharedMemorySymbol = "shared_memory";
static constexpr auto kSharedAddressSpace = static_cast<unsigned>(NVVM::NVVMMemorySpace::Shared);

Expr simt::emitReadThreadId(Emitter &emitter, int64_t threadCount) {
  auto range = LLVM::ConstantRangeAttr::get(emitter.getContext(), /*bitWidth=*/32, 0, threadCount);
  return emitter.createFolded<NVVM::ThreadIdXOp>(emitter.getI32Type(), range);
}

Expr simt::emitReadBlockId(Emitter &emitter) {
  return emitter.createFolded<NVVM::BlockIdXOp>(emitter.getI32Type());
}

void simt::declareSharedMemory(ModuleOp module) {
  auto builder = ImplicitLocOpBuilder::atBlockBegin(module.getLoc(), module.getBody());
  LLVM::GlobalOp::create(builder, LLVM::LLVMArrayType::get(builder.getI8Type(), 0),
                         /*isConstant=*/false, LLVM::Linkage::External, kSharedMemorySymbol,
                         /*value=*/Attribute(), /*alignment=*/kBankRowBytes, kSharedAddressSpace);
}

/// Returns the rows of an A or B fragment as the registers that `nvvm.mma.sync` takes: vectors for
/// f16, and i32 for every other element type.
static SmallVector<Value> unpackMmaOperand(Emitter &emitter, TypedValue<VectorType> fragment) {
  SmallVector<Value> words;
  for (int64_t row : llvm::seq(fragment.getType().getDimSize(0))) {
    Value word = emitter.createFolded<vector::ExtractOp>(fragment, row);
    if (!fragment.getType().getElementType().isF16())
      word = LLVM::BitcastOp::create(emitter, emitter.getI32Type(), word);
    words.push_back(word);
  }
  return words;
}

static NVVM::MMATypes getMmaOperandType(Type elementType, bool isUnsigned) {
  if (elementType.isInteger(8))
    return isUnsigned ? NVVM::MMATypes::u8 : NVVM::MMATypes::s8;
  assert((elementType.isF16() || elementType.isBF16()) && "unsupported mma.sync operand type");
  return elementType.isF16() ? NVVM::MMATypes::f16 : NVVM::MMATypes::bf16;
}

/// MLIR's pattern supports neither bf16 nor u8, and makes integer accumulation saturate.
static Value lowerMmaSync(Emitter &emitter, nvgpu::MmaSyncOp op) {
  Type operandType = getElementTypeOrSelf(op.getMatrixA());
  Type accumulatorType = getElementTypeOrSelf(op.getType());
  SmallVector<Value> c = toValues(unpackMmaAccumulators(emitter(Value(op.getMatrixC()))));
  SmallVector<Value> a = unpackMmaOperand(emitter, op.getMatrixA());
  SmallVector<Value> b = unpackMmaOperand(emitter, op.getMatrixB());

  auto resultType = LLVM::LLVMStructType::getLiteral(
      emitter.getContext(), SmallVector<Type>(kMmaAccumulatorCount, accumulatorType));
  std::optional<NVVM::MMAIntOverflow> overflow;
  if (accumulatorType.isInteger())
    overflow = NVVM::MMAIntOverflow::wrapped;
  std::array operandTypes{getMmaOperandType(operandType, op->hasAttr(kMmaUnsignedLhsAttr)),
                          getMmaOperandType(operandType, op->hasAttr(kMmaUnsignedRhsAttr))};
  Value result = NVVM::MmaOp::create(emitter, resultType, a, b, c, op.getMmaShapeAsArray(),
                                     /*b1Op=*/std::nullopt, overflow, operandTypes,
                                     /*multiplicandLayouts=*/std::nullopt);
  Exprs accumulators;
  for (int64_t index : llvm::seq(kMmaAccumulatorCount))
    accumulators.push_back(emitter.createFolded<LLVM::ExtractValueOp>(result, index));
  return packMmaAccumulators(accumulators);
}

static Value lowerShuffle(Emitter &emitter, gpu::ShuffleOp op) {
  assert(op.getMode() == gpu::ShuffleMode::XOR && op.getValid().use_empty() &&
         "expected a butterfly shuffle of a whole warp");
  Value allLanesMask = emitter.materialize(-1, emitter.getI32Type());
  Value maxLane = emitter.materialize(kLaneCount - 1, emitter.getI32Type());
  return NVVM::ShflOp::create(emitter, op.getValue().getType(), allLanesMask, op.getValue(),
                              op.getOffset(), maxLane, NVVM::ShflKind::bfly, UnitAttr());
}

void simt::lowerIntrinsics(LLVM::LLVMFuncOp entry, int64_t threadCount,
                           const LLVMTypeConverter &typeConverter) {
  Emitter emitter(entry);
  entry.walk([&](Operation *op) {
    emitter.setInsertionPoint(op);
    emitter.setLoc(op->getLoc());
    auto replaceWith = [&](Value replacement) {
      op->getResult(0).replaceAllUsesWith(replacement);
      op->erase();
    };
    TypeSwitch<Operation *>(op)
        .Case([&](gpu::ThreadIdOp id) {
          replaceWith(
              emitReadThreadId(emitter, threadCount).cast<arith::IndexCastUIOp>(id.getType()));
        })
        .Case([&](gpu::BlockIdOp id) {
          replaceWith(emitReadBlockId(emitter).cast<arith::IndexCastUIOp>(id.getType()));
        })
        .Case([&](gpu::ShuffleOp shuffle) { replaceWith(lowerShuffle(emitter, shuffle)); })
        .Case([&](nvgpu::MmaSyncOp mma) { replaceWith(lowerMmaSync(emitter, mma)); })
        .Case([&](gpu::DynamicSharedMemoryOp memory) {
          Value address = LLVM::AddressOfOp::create(
              emitter, emitter.getType<LLVM::LLVMPointerType>(kSharedAddressSpace),
              kSharedMemorySymbol);
          replaceWith(emitMemRefFromAddress(emitter, typeConverter, memory.getType(), address));
        })
        .Case([&](gpu::BarrierOp barrier) {
          NVVM::Barrier0Op::create(emitter);
          barrier.erase();
        });
  });
}
