#include "Conversion/TileGPUToNVVM/StatusBufferLowering.h"
#include "Conversion/LLVMCommon/ConvertToLLVM.h"
#include "Conversion/TileGPUToNVVM/IntrinsicLowering.h"
#include "Runtime/Abi/Abi.h"
#include "Runtime/Abi/CudaAbi.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace tile;
using namespace tile::simt;

static constexpr auto kGlobalAddressSpace = static_cast<unsigned>(NVVM::NVVMMemorySpace::Global);
static constexpr auto kRelaxedOrdering = LLVM::AtomicOrdering::monotonic;

namespace {
class StatusOpLowering {
public:
  StatusOpLowering(Operation *op, Value statusBuffer, int64_t threadCount)
      : emitter(op), i32(emitter.getI32Type()), i64(emitter.getI64Type()),
        statusBuffer(statusBuffer), threadCount(threadCount) {}

  void lowerOp(RecordErrorOp op) {
    emitCheckFailure(emitter(op.getCheckId()).cast<arith::ExtUIOp>(i64), op.getValue());
  }

  /// The condition is a scalar, which all threads compute identically.
  void lowerOp(AssertOp op) {
    emitter.emitIf(~emitter(op.getCondition()), [&] {
      emitCheckFailure(op.getCheckId(), op.getValue());
      emitReturnUnless(emitter, emitter.materialize(0, emitter.getI1Type()));
    });
  }

  /// Threads may observe a change of the status code at different times, so they vote at a barrier.
  void lowerOp(CheckCancelledOp) {
    Expr statusCode = emitter.createFolded<LLVM::LoadOp>(i32, statusBuffer, /*alignment=*/4,
                                                         /*isVolatile=*/true);
    Value barrierId = emitter.materialize(0, i32);
    Value isStopped = emitNotEqual(statusCode, std::to_underlying(StatusCode::Success));
    auto vote = LLVM::CallIntrinsicOp::create(
        emitter, emitter.getI1Type(),
        emitter.getStringAttr("llvm.nvvm.barrier.cta.red.or.aligned.all"),
        ValueRange{barrierId, isStopped});
    emitReturnUnless(emitter, ~emitter(vote.getResult(0)));
  }

  /// Appends the pair (block ID, value) to the print buffer. The count keeps growing once the
  /// buffer is full, so that the host can detect the overflow.
  void lowerOp(PrintOp op) {
    emitInFirstThread([&] {
      Value countAddress = emitWordAddress(statusBuffer, int{cuda::kPrintCount});
      Expr index = emitter.createFolded<LLVM::AtomicRMWOp>(
          LLVM::AtomicBinOp::add, countAddress, emitter.materialize(1, i64), kRelaxedOrdering);
      emitter.emitIf(index < cuda::kMaxPrintedValues, [&] {
        Value printBuffer = LLVM::LoadOp::create(
            emitter, emitter.getType<LLVM::LLVMPointerType>(kGlobalAddressSpace),
            emitWordAddress(statusBuffer, int{cuda::kPrintBufferAddress}));
        Expr firstWord = 2 * index;
        emitWordStore(printBuffer, firstWord, emitReadBlockId(emitter).cast<arith::ExtUIOp>(i64));
        emitWordStore(printBuffer, firstWord + 1, emitter(op.getValue()));
      });
    });
  }

  void lowerOp(WriteStatusOp op) {
    emitInFirstThread([&] {
      emitWordStore(statusBuffer, op.getField(),
                    emitter(op.getValue()).cast<arith::IndexCastOp>(i64));
    });
  }

private:
  void emitInFirstThread(function_ref<void()> emitBody) {
    emitter.emitIf(emitEqual(emitReadThreadId(emitter, threadCount), 0), emitBody);
  }

  /// Emits the address of the 64-bit word `index` of `buffer`.
  Value emitWordAddress(Value buffer, Expr index) {
    return LLVM::GEPOp::create(emitter, buffer.getType(), i64, buffer,
                               ValueRange{emitter.materialize(index, i64)});
  }

  void emitWordStore(Value buffer, Expr index, Expr value) {
    Value word = emitter.materialize(value, i64);
    LLVM::StoreOp::create(emitter, word, emitWordAddress(buffer, index));
  }

  /// Only the thread that changes the status code records its check, so the ID and the value match.
  void emitCheckFailure(Expr checkId, Value value) {
    Value success = emitter.materialize(std::to_underlying(StatusCode::Success), i32);
    Value checkFailed = emitter.materialize(std::to_underlying(StatusCode::CheckFailed), i32);
    Value exchange = LLVM::AtomicCmpXchgOp::create(emitter, statusBuffer, success, checkFailed,
                                                   kRelaxedOrdering, kRelaxedOrdering);
    Expr isFirstFailure = emitter.createFolded<LLVM::ExtractValueOp>(exchange, 1);
    emitter.emitIf(isFirstFailure, [&] {
      emitWordStore(statusBuffer, int{cuda::kCheckId}, checkId);
      emitWordStore(statusBuffer, int{cuda::kCheckValue}, emitter(value));
    });
  }

  Emitter emitter;
  Type i32, i64;
  Value statusBuffer;
  int64_t threadCount;
};
} // namespace

bool simt::hasStatusOps(func::FuncOp deviceKernel) {
  return containsOp<AssertOp, RecordErrorOp, CheckCancelledOp, PrintOp, WriteStatusOp>(
      deviceKernel);
}

void simt::lowerStatusOps(LLVM::LLVMFuncOp entry, Value statusBuffer, int64_t threadCount) {
  entry.walk([&](Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case<AssertOp, RecordErrorOp, CheckCancelledOp, PrintOp, WriteStatusOp>(
            [&](auto statusOp) {
              StatusOpLowering(op, statusBuffer, threadCount).lowerOp(statusOp);
              op->erase();
            });
  });
}
