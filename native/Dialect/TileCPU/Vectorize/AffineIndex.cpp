#include "Dialect/TileCPU/Vectorize/AffineIndex.h"
#include "Dialect/TileCPU/Utils/TileBuffers.h"

using namespace tile;

/// The largest magnitude of a coefficient. An index with a larger one skips most of its range.
static constexpr int64_t kMaxIndexCoefficient = 4;
/// The depth, in ops, to which an index is decomposed. It bounds compile time, which is otherwise
/// exponential for an expression with shared operands.
static constexpr int kMaxIndexExprDepth = 12;

/// Adds `coefficient * value` to `range`.
static LogicalResult addAffineTerms(AffineIndexRange &range, Value value, int64_t coefficient,
                                    scf::ForOp loop, int maxDepth) {
  if (auto constant = getConstantIntValue(value); constant && llvm::isInt<32>(*constant)) {
    range.minConstant += *constant * coefficient;
    range.maxConstant += *constant * coefficient;
    return success();
  }
  Operation *op = value.getDefiningOp();
  if (op && maxDepth > 0 && hasAddressWidth(value.getType()) &&
      llvm::all_of(op->getOperandTypes(), hasAddressWidth)) {
    auto addOperand = [&](unsigned index, int64_t factor) {
      return addAffineTerms(range, op->getOperand(index), coefficient * factor, loop, maxDepth - 1);
    };
    if (isa<arith::IndexCastOp>(op))
      return addOperand(0, 1);
    if (isa<arith::AddIOp, arith::SubIOp>(op))
      return failed(addOperand(0, 1)) ? failure() : addOperand(1, isa<arith::SubIOp>(op) ? -1 : 1);
    auto factor = isa<arith::MulIOp>(op) ? getConstantIntValue(op->getOperand(1)) : std::nullopt;
    if (factor && llvm::isInt<8>(*factor) &&
        std::abs(coefficient * *factor) <= kMaxIndexCoefficient)
      return addOperand(0, *factor);
  }
  if (auto genericIndex = dyn_cast_if_present<linalg::IndexOp>(op)) {
    range.terms.push_back({genericIndex.getDim(), {}, coefficient});
    return success();
  }
  range.terms.push_back({std::nullopt, value, coefficient});
  return success(loop.isDefinedOutsideOfLoop(value) || scf::getForInductionVarOwner(value));
}

std::optional<AffineIndexRange> AffineIndexRange::decompose(Value index, scf::ForOp loop) {
  AffineIndexRange range;
  if (failed(addAffineTerms(range, index, 1, loop, kMaxIndexExprDepth)))
    return std::nullopt;
  return range;
}

std::pair<Expr, Expr> AffineIndexRange::emitStartAndSize(Emitter &emitter, scf::ForOp loop,
                                                         ValueRange genericExtents) const {
  // The size is computed three times: exactly, as a call-invariant bound for its allocation, and as
  // a static bound for the vectorizer.
  uint64_t staticBound = maxConstant - minConstant + 1;
  Expr start = emitter.emitIndex(minConstant), size = emitter.emitIndex(staticBound);
  Expr invariantBound = size;
  for (auto [genericAxis, value, coefficient] : terms) {
    // The variable takes `length` consecutive values from `first`.
    Expr first = emitter.emitIndex(0), length = emitter.emitIndex(1);
    if (genericAxis) {
      length = emitter(genericExtents[*genericAxis]);
    } else if (loop.isDefinedOutsideOfLoop(value)) {
      first = emitter(value).cast<arith::IndexCastOp>(emitter.getIndexType());
    } else {
      scf::ForOp owner = scf::getForInductionVarOwner(value);
      assert(isOneInteger(owner.getStep()) && "the loop must have step 1");
      first = emitter(owner.getLowerBound());
      length = emitLoopLength(emitter, owner);
    }
    int64_t stride = std::abs(coefficient);
    start = start + (coefficient < 0 ? first + length - 1 : first) * coefficient;
    size = size + max(length - 1, 0) * stride;
    invariantBound = invariantBound + max(emitCallInvariantBound(length) - 1, 0) * stride;
    uint64_t maxLength = std::max<int64_t>(length.getStaticUpperBound(), 1);
    staticBound = llvm::SaturatingMultiplyAdd<uint64_t>(maxLength - 1, stride, staticBound);
  }
  size = assumeUpperBound(size, invariantBound);
  return {start, assumeUpperBound(size, std::min<uint64_t>(staticBound, INT64_MAX))};
}

Expr tile::emitLoopLength(Emitter &emitter, scf::ForOp loop) {
  return emitter(loop.getUpperBound()) - emitter(loop.getLowerBound());
}
