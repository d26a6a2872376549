#include "Dialect/TileCPU/Matmul/PaddedLhs.h"
#include "Dialect/TileCPU/Vectorize/Elementwise.h"
#include "Dialect/TileCPU/Vectorize/RowVectorizer.h"

using namespace tile;

/// Returns the `linalg.generic` without inputs that fills the left operand of `op` earlier in its
/// block, if no other op uses that buffer.
static linalg::GenericOp findLhsProducer(linalg::MatmulOp op) {
  Value lhs = op.getInputs()[0], rhs = op.getInputs()[1];
  // A subview of a `temp` does not qualify, since other subviews may read it.
  auto view = lhs.getDefiningOp<memref::ReinterpretCastOp>();
  if (!view || !view.getSource().getDefiningOp<memref::AllocOp>() ||
      !view.getSource().hasOneUse() || lhs == rhs)
    return {};
  auto otherUsers =
      llvm::filter_to_vector(lhs.getUsers(), [&](Operation *user) { return user != op; });
  auto producer = otherUsers.size() == 1 ? dyn_cast<linalg::GenericOp>(otherUsers[0]) : nullptr;
  if (!producer || !producer.getInputs().empty() ||
      !llvm::equal(producer.getOutputs(), ValueRange(lhs)) ||
      producer->getBlock() != op->getBlock() || op->isBeforeInBlock(producer))
    return {};
  return producer;
}

/// Returns the load that `body` yields, if it is padded with a constant and has no mask, and `body`
/// otherwise only computes affine indices.
static GatherOp matchAffinePaddedLoad(Block &body) {
  auto load = body.getTerminator()->getOperand(0).getDefiningOp<GatherOp>();
  if (!load || load.getPaddingMode() != PaddingMode::Constant || load.getMask())
    return {};
  auto isInvariant = [&](Value value) { return value.getParentBlock() != &body; };
  auto isLoadOrAffine = [&](Operation &op) {
    return &op == load ||
           isa<linalg::IndexOp, arith::IndexCastOp, arith::AddIOp, arith::SubIOp>(op) ||
           (isa<arith::MulIOp>(op) && llvm::any_of(op.getOperands(), isInvariant));
  };
  return llvm::all_of(body.without_terminator(), isLoadOrAffine) ? load : GatherOp();
}

/// Returns true if an op from `first` up to `end`, which is later in its block, may write `buffer`.
static bool mayWriteBufferBetween(Value buffer, Operation *first, Operation *end) {
  auto isViewOfBuffer = [&](Value operand) { return getUnderlyingBuffer(operand) == buffer; };
  auto findWrite = [&](Operation *op) {
    bool mayWrite = !isa<GatherOp>(op) && !isMemoryEffectFree(op) &&
                    llvm::any_of(op->getOperands(), isViewOfBuffer);
    return mayWrite ? WalkResult::interrupt() : WalkResult::advance();
  };
  return llvm::any_of(llvm::make_range(first->getIterator(), end->getIterator()),
                      [&](Operation &op) { return op.walk(findWrite).wasInterrupted(); });
}

/// Returns the rows of `nest` in which `load` is in bounds, which it is if both ends of a row are.
/// Fails unless the rows of the source and of the result are contiguous.
static std::optional<BufferMatmul::Interior> findInteriorRows(Emitter &emitter,
                                                              const LoopNest &nest, GatherOp load) {
  Expr zero = emitter.emitIndex(0), rowCount = nest.extents[0];
  RowVectorizer firstColumn(emitter, nest, {zero, zero}, 0);
  RowVectorizer firstRow(emitter, nest, {zero, zero}, 1);
  RowVectorizer lastColumn(emitter, nest, {zero, nest.extents[1] - 1}, 0);
  std::optional<StridedRow> column = firstColumn.getInteriorRow(load);
  std::optional<StridedRow> row = firstRow.getInteriorRow(load);
  if (!column || !row || !row->stride.isConstant(1) ||
      !nest.outputs[0].view.strides[1].isConstant(1))
    return std::nullopt;
  Expr start = min(max(max(firstColumn.interiorStart, lastColumn.interiorStart), 0), rowCount);
  Expr end = min(min(firstColumn.interiorEnd, lastColumn.interiorEnd), rowCount);
  View source{column->buffer, column->offset, nest.extents, {column->stride, row->stride}};
  return BufferMatmul::Interior{source, start, max(end - start, 0)};
}

std::optional<BufferMatmul::Interior>
tile::copyPaddedLhsRows(Emitter &emitter, const CpuSubtarget &subtarget, linalg::MatmulOp op) {
  Value lhs = op.getInputs()[0], accumulator = op.getOutputs()[0];
  linalg::GenericOp producer = findLhsProducer(op);
  GatherOp load = producer ? matchAffinePaddedLoad(*producer.getBody()) : GatherOp();
  if (!load || getElementTypeOrSelf(lhs) != getElementTypeOrSelf(accumulator))
    return std::nullopt;
  // The matmul reads the tensor later than the load did, and while it writes the accumulator.
  Value tensor = getUnderlyingBuffer(load.getSource());
  if (mayWriteBufferBetween(tensor, producer, op) || getUnderlyingBuffer(accumulator) == tensor)
    return std::nullopt;

  LoopNest nest = LoopNest::fromGeneric(emitter, producer);
  std::optional<BufferMatmul::Interior> interior = findInteriorRows(emitter, nest, load);
  if (!interior)
    return std::nullopt;
  emitter.emitFor(0, nest.extents[0] - interior->rowCount, 1, [&](Expr index) {
    Expr row = select(index < interior->firstRow, index, index + interior->rowCount);
    vectorizeElementwise(subtarget, nest.createSubNest({row, emitter.emitIndex(0)},
                                                       {emitter.emitIndex(1), nest.extents[1]}));
  });
  producer.erase();
  return interior;
}
