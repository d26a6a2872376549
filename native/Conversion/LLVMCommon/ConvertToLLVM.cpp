#include "Conversion/LLVMCommon/ConvertToLLVM.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Rewrite/PatternApplicator.h"

using namespace tile;

// Structured loops have no early exit, so a `cf.assert` is the placeholder until they are lowered.
void tile::emitReturnUnless(Emitter &emitter, Value condition) {
  cf::AssertOp::create(emitter, condition, "");
}

/// Replaces each placeholder of `emitReturnUnless` with a conditional branch to a return. Splitting
/// a block moves every later op, so reverse order keeps the time linear.
static void lowerEarlyReturns(ModuleOp module) {
  SmallVector<cf::AssertOp> placeholders;
  module.walk([&](cf::AssertOp op) { placeholders.push_back(op); });
  for (cf::AssertOp placeholder : llvm::reverse(placeholders)) {
    auto function = dyn_cast<LLVM::LLVMFuncOp>(placeholder->getParentOp());
    assert(function && "an early return is still inside a structured op");
    Emitter emitter(placeholder);
    Block *conditionBlock = placeholder->getBlock();
    Block *continueBlock = conditionBlock->splitBlock(placeholder);
    Block *returnBlock = emitter.createBlock(&function.getBody(), function.getBody().end());
    SmallVector<Value> results;
    for (Type type : function.getResultTypes())
      results.push_back(emitter.materialize(1, type));
    LLVM::ReturnOp::create(emitter, ValueRange(results));
    emitter.setInsertionPointToEnd(conditionBlock);
    cf::CondBranchOp::create(emitter, placeholder.getArg(), continueBlock, returnBlock);
    placeholder.erase();
  }
}

/// Lowers each `tile.assume_upper_bound` to a minimum. That keeps the range visible to LLVM, which
/// uses it to remove masks and loop iterations.
static void lowerUpperBounds(ModuleOp module) {
  IRRewriter rewriter(module.getContext());
  module.walk([&](AssumeUpperBoundOp op) {
    rewriter.setInsertionPoint(op);
    rewriter.replaceOpWithNewOp<arith::MinSIOp>(op, op.getValue(), op.getBound());
  });
}

/// Lowers the scf dialect to branches. Like `lowerEarlyReturns`, it visits ops in reverse order.
static LogicalResult lowerStructuredControlFlow(ModuleOp module) {
  RewritePatternSet patterns(module.getContext());
  populateSCFToControlFlowConversionPatterns(patterns);
  FrozenRewritePatternSet frozenPatterns(std::move(patterns));
  PatternApplicator applicator(frozenPatterns);
  applicator.applyDefaultCostModel();
  SmallVector<Operation *> structuredOps;
  module.walk<WalkOrder::PreOrder, ReverseIterator>([&](Operation *op) {
    if (isa<scf::SCFDialect>(op->getDialect()) && op->getNumRegions() > 0)
      structuredOps.push_back(op);
  });
  PatternRewriter rewriter(module.getContext());
  return success(llvm::all_of(structuredOps, [&](Operation *op) {
    return succeeded(applicator.matchAndRewrite(op, rewriter));
  }));
}

LogicalResult
tile::convertToLLVM(ModuleOp module, const LLVMTypeConverter &typeConverter,
                    function_ref<void(RewritePatternSet &, ConversionTarget &)> addTargetPatterns) {
  lowerUpperBounds(module);
  if (failed(lowerStructuredControlFlow(module)))
    return failure();
  lowerEarlyReturns(module);

  RewritePatternSet patterns(module.getContext());
  arith::populateArithToLLVMConversionPatterns(typeConverter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(typeConverter, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(typeConverter, patterns);
  populateMathToLLVMConversionPatterns(typeConverter, patterns);
  populateVectorToLLVMConversionPatterns(typeConverter, patterns);
  ub::populateUBToLLVMConversionPatterns(typeConverter, patterns);
  LLVMConversionTarget target(*module.getContext());
  target.addLegalOp<ModuleOp>();
  if (addTargetPatterns)
    addTargetPatterns(patterns, target);
  ConversionConfig config;
  config.allowPatternRollback = false;
  if (failed(applyFullConversion(module, target, std::move(patterns), config)))
    return failure();

  // The lowering of `memref.load` assumes a nonnegative offset, but a tensor with a negative stride
  // has negative offsets.
  module.walk([](LLVM::GEPOp op) { op.setNoWrapFlags(LLVM::GEPNoWrapFlags::none); });
  // Upstream tools such as mlir-translate cannot parse an attribute of the tile dialect.
  module->removeAttr(kTargetAttr);
  return success();
}
