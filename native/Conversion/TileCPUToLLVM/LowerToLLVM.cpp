// Gives each kernel the calling convention of Runtime/Abi/CpuAbi.h, and lowers it to the LLVM
// dialect. Each parallel grid is outlined into a function over a range of program instances, which
// receives the values that it captures in an array of slots.
//
// Before:
//   func.func @f(%x: memref<?xf32> {tile.slots = ...}) {
//     scf.forall (%i) in (%n) { ... }
//   }
//
// After:
//   llvm.func @tile_f(%arguments: !llvm.ptr, %launch: !llvm.ptr) -> i32 {
//     llvm.call @tilejit_run_grid(%launch, @tile_f.grid0, %captures, %n)
//   }
//   llvm.func internal @tile_f.grid0(%captures, %launch, %threadScratch, %begin, %end) -> i32

#include "Conversion/LLVMCommon/ConvertToLLVM.h"
#include "Conversion/LLVMCommon/KernelArguments.h"
#include "Dialect/TileCPU/Transforms/Passes.h"
#include "Dialect/TileCPU/Utils/GridIterator.h"
#include "Runtime/Abi/CpuAbi.h"
#include "Target/Target.h"

#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"

namespace tile {
#define GEN_PASS_DEF_LOWERTOLLVM
#include "tablegen/TileCPU/Passes.h.inc"
} // namespace tile

using namespace tile;

namespace {
/// The parameters of a `GridFunction`. A `KernelFunction` has the first two.
enum FunctionParameter : uint8_t { kSlots, kLaunch, kThreadScratch, kBeginInstance, kEndInstance };

/// Rewrites one kernel into LLVM functions, and its runtime ops into calls.
class AbiLowering {
public:
  AbiLowering(func::FuncOp kernel, const LLVMTypeConverter &typeConverter)
      : kernel(kernel), module(kernel->getParentOfType<ModuleOp>()), target(Target::get(module)),
        typeConverter(typeConverter), emitter(module),
        pointerType(emitter.getType<LLVM::LLVMPointerType>()), i32(emitter.getI32Type()),
        i64(emitter.getI64Type()) {}

  void lowerKernel() {
    emitter.setLoc(kernel.getLoc());
    LLVM::LLVMFuncOp entry =
        createFunction(kKernelSymbolPrefix + kernel.getName(), {pointerType, pointerType});
    auto readSlot = [&](int64_t slot, Type type) {
      return emitLoadSlot(entry.getArgument(kSlots), slot, type);
    };
    auto arguments = llvm::map_to_vector(kernel.getArguments(), [&](BlockArgument argument) {
      return emitReadArgument(emitter, typeConverter, argument, readSlot);
    });
    emitter.inlineBody(kernel.front(), arguments);
    kernel.erase();

    SmallVector<scf::ForallOp> grids;
    entry.walk([&](scf::ForallOp grid) { grids.push_back(grid); });
    for (auto [index, grid] : llvm::enumerate(grids))
      outlineGrid(grid, entry, entry.getName() + ".grid" + Twine(index));
    module.walk([&](Operation *op) { lowerRuntimeOp(op); });
  }

private:
  /// Creates a function that returns 0, and sets the insertion point to the start of its body.
  LLVM::LLVMFuncOp createFunction(const Twine &name, ArrayRef<Type> parameterTypes) {
    emitter.setInsertionPointToEnd(module.getBody());
    auto function = LLVM::LLVMFuncOp::create(emitter, name.str(),
                                             LLVM::LLVMFunctionType::get(i32, parameterTypes));
    function.setNoUnwind(true);
    function.setTuneCpu(target.cpu);
    function.setTargetFeaturesAttr(
        LLVM::TargetFeaturesAttr::get(emitter.getContext(), target.getFeatureString()));
    Block *body = function.addEntryBlock(emitter);
    emitter.setInsertionPointToStart(body);
    LLVM::ReturnOp::create(emitter, emitter.materialize(0, i32));
    emitter.setInsertionPointToStart(body);
    return function;
  }

  static Value getEnclosingParameter(Operation *op, FunctionParameter parameter) {
    return op->getParentOfType<LLVM::LLVMFuncOp>().getArgument(parameter);
  }

  Value emitIndexToI64(Value index) { return emitter(index).cast<arith::IndexCastOp>(i64); }

  Value emitSlotAddress(Value slots, int64_t slot) {
    return LLVM::GEPOp::create(emitter, pointerType, i64, slots,
                               LLVM::GEPArg(static_cast<int32_t>(slot)));
  }

  /// A memref is represented by its address alone, since every memref in use is flat by now.
  Value emitLoadSlot(Value slots, int64_t slot, Type type) {
    if (auto memrefType = dyn_cast<MemRefType>(type))
      return emitMemRefFromAddress(emitter, typeConverter, memrefType,
                                   emitLoadSlot(slots, slot, pointerType));
    Value address = emitSlotAddress(slots, slot);
    return emitConversionCast(
        emitter, type, LLVM::LoadOp::create(emitter, typeConverter.convertType(type), address));
  }

  void emitStoreSlot(Value slots, int64_t slot, Value value) {
    assert(!isa<VectorType>(value.getType()) && "a vector does not fit in a slot");
    Value converted =
        emitConversionCast(emitter, typeConverter.convertType(value.getType()), value);
    if (isa<MemRefType>(value.getType()))
      converted = MemRefDescriptor(converted).alignedPtr(emitter, emitter.getLoc());
    LLVM::StoreOp::create(emitter, converted, emitSlotAddress(slots, slot));
  }

  /// Calls the runtime function `name` with the launch of `op`, followed by `arguments`.
  Value emitRuntimeCall(Operation *op, StringRef name, Type resultType,
                        SmallVector<Value> arguments) {
    arguments.insert(arguments.begin(), getEnclosingParameter(op, kLaunch));
    auto argumentTypes = llvm::to_vector(ValueRange(arguments).getTypes());
    auto callee = LLVM::lookupOrCreateFn(emitter, module, name, argumentTypes, resultType);
    assert(succeeded(callee) && "conflicting declarations of a runtime function");
    return LLVM::CallOp::create(emitter, *callee, arguments).getResult();
  }

  /// Replaces `grid`, which is in `entry`, with a call that runs the new function `name`.
  void outlineGrid(scf::ForallOp grid, LLVM::LLVMFuncOp entry, const Twine &name) {
    assert(!grid->getParentOfType<scf::ForallOp>() && "parallel grids cannot be nested");
    emitter.setInsertionPoint(grid);
    emitter.setLoc(grid.getLoc());
    Exprs lowerBounds = emitter.wrapValues(grid.getLowerBound(emitter));
    Exprs upperBounds = emitter.wrapValues(grid.getUpperBound(emitter));
    GridIterator iterator(lowerBounds, upperBounds, emitter.wrapValues(grid.getStep(emitter)));

    auto function = createFunction(name, {pointerType, pointerType, pointerType, i64, i64});
    function.setLinkage(LLVM::Linkage::Internal);
    auto emitIndexParameter = [&](FunctionParameter parameter) {
      return emitter(function.getArgument(parameter))
          .cast<arith::IndexCastOp>(emitter.getIndexType());
    };
    Expr beginInstance = emitIndexParameter(kBeginInstance);
    Expr endInstance = emitIndexParameter(kEndInstance);
    iterator.forEachInstance(beginInstance, endInstance, [&](const Exprs &inductionVariables) {
      emitter.inlineBody(*grid.getBody(), toValues(inductionVariables));
    });
    SmallVector<Value> captures = replaceCapturesWithSlots(function);

    emitter.setInsertionPointToStart(&entry.front());
    Value slots = LLVM::AllocaOp::create(emitter, pointerType, i64,
                                         emitter.materialize(captures.size(), i64));
    emitter.setInsertionPoint(grid);
    for (auto [slot, capture] : llvm::enumerate(captures))
      emitStoreSlot(slots, static_cast<int64_t>(slot), capture);
    Value status = emitRuntimeCall(grid, "tilejit_run_grid", i32,
                                   {LLVM::AddressOfOp::create(emitter, function), slots,
                                    emitIndexToI64(iterator.getInstanceCount())});
    emitReturnUnless(emitter, emitEqual(emitter(status), 0));
    grid.erase();
  }

  /// Makes `function` load the values that it uses but does not define from its slots, and returns
  /// those values in slot order. Constants are cloned instead.
  SmallVector<Value> replaceCapturesWithSlots(LLVM::LLVMFuncOp function) {
    SetVector<Value> externalValues;
    function.walk([&](Operation *op) {
      for (Value operand : op->getOperands())
        if (!function.getBody().isAncestor(operand.getParentRegion()))
          externalValues.insert(operand);
    });
    emitter.setInsertionPointToStart(&function.front());
    SmallVector<Value> captures;
    for (Value value : externalValues) {
      Value replacement;
      if (matchPattern(value, m_Constant())) {
        replacement = emitter.clone(*value.getDefiningOp())->getResult(0);
      } else {
        replacement =
            emitLoadSlot(function.getArgument(kSlots), std::ssize(captures), value.getType());
        captures.push_back(value);
      }
      replaceAllUsesInRegionWith(value, replacement, function.getBody());
    }
    return captures;
  }

  void lowerRuntimeOp(Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case<AllocScratchOp, ThreadScratchOp, AssertOp, CheckCancelledOp, PrintOp>(
            [&](auto runtimeOp) {
              emitter.setInsertionPoint(op);
              emitter.setLoc(op->getLoc());
              lowerOp(runtimeOp);
              op->erase();
            });
  }

  void replaceWithMemRef(Value result, Value address) {
    auto type = cast<MemRefType>(result.getType());
    result.replaceAllUsesWith(emitMemRefFromAddress(emitter, typeConverter, type, address));
  }

  void lowerOp(AllocScratchOp op) {
    Value address = emitRuntimeCall(
        op, "tilejit_allocate_scratch", pointerType,
        {emitIndexToI64(op.getSharedBytes()), emitIndexToI64(op.getPerThreadBytes())});
    emitReturnUnless(emitter,
                     emitNotEqual(emitter.createFolded<LLVM::PtrToIntOp>(i64, address), 0));
    replaceWithMemRef(op.getResult(), address);
  }

  void lowerOp(ThreadScratchOp op) {
    replaceWithMemRef(op.getResult(), getEnclosingParameter(op, kThreadScratch));
  }

  void lowerOp(AssertOp op) {
    emitter.emitIf(~emitter(op.getCondition()), [&] {
      emitRuntimeCall(op, "tilejit_record_error", emitter.getType<LLVM::LLVMVoidType>(),
                      {emitter.materialize(op.getCheckId(), i64), op.getValue()});
      emitReturnUnless(emitter, emitter.materialize(0, emitter.getI1Type()));
    });
  }

  /// The status code is the first member of the launch, and another thread may set it.
  void lowerOp(CheckCancelledOp op) {
    Value statusCode = LLVM::LoadOp::create(emitter, i32, getEnclosingParameter(op, kLaunch),
                                            alignof(StatusCode), /*isVolatile=*/true);
    emitReturnUnless(emitter,
                     emitEqual(emitter(statusCode), std::to_underlying(StatusCode::Success)));
  }

  void lowerOp(PrintOp op) {
    emitRuntimeCall(op, "tilejit_print", emitter.getType<LLVM::LLVMVoidType>(), {op.getValue()});
  }

  func::FuncOp kernel;
  ModuleOp module;
  Target target;
  const LLVMTypeConverter &typeConverter;
  Emitter emitter;
  Type pointerType, i32, i64;
};

struct LowerToLLVM : tile::impl::LowerToLLVMBase<LowerToLLVM> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    MLIRContext *context = &getContext();
    LLVMTypeConverter typeConverter(context);
    // No arithmetic on bf16 remains, and x86 has better code for moving i16 than for moving bf16.
    Type i16 = IntegerType::get(context, 16);
    typeConverter.addConversion([&](BFloat16Type) { return i16; });
    typeConverter.addConversion([&](VectorType type) -> std::optional<Type> {
      return type.getElementType().isBF16() ? std::optional<Type>(type.clone(i16)) : std::nullopt;
    });

    module->setAttr(LLVM::LLVMDialect::getTargetTripleAttrName(),
                    StringAttr::get(context, Target::get(module).getTriple().str()));
    for (func::FuncOp kernel : llvm::to_vector(module.getOps<func::FuncOp>())) {
      if (failed(countArgumentSlots(kernel, kernel.getNumArguments())))
        return signalPassFailure();
      AbiLowering(kernel, typeConverter).lowerKernel();
    }
    if (failed(convertToLLVM(module, typeConverter)))
      signalPassFailure();
  }
};
} // namespace
