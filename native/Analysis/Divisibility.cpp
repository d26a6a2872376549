#include "Analysis/Divisibility.h"

using namespace tile;

/// Results are clamped to this many bits, which is more than any alignment or tile size requires.
/// The clamp also bounds the result for the constant 0, and for long chains of multiplications.
static constexpr int kMaxTrailingZeros = 16;

namespace {
/// Computes a lower bound on the number of trailing zero bits of an integer, with memoization.
class TrailingZerosAnalysis {
public:
  int getTrailingZeros(Value value) {
    if (auto entry = cache.find(value); entry != cache.end())
      return entry->second;
    int zeroCount = std::min(visitValue(value), kMaxTrailingZeros);
    return cache[value] = zeroCount;
  }

private:
  int visitValue(Value value) {
    if (APInt constant; matchPattern(value, m_ConstantInt(&constant)))
      return static_cast<int>(constant.countr_zero());
    if (auto argument = dyn_cast<BlockArgument>(value))
      return visitArgument(argument);

    Operation *op = value.getDefiningOp();
    auto visitOperand = [&](unsigned index) { return getTrailingZeros(op->getOperand(index)); };
    if (isa<arith::AddIOp, arith::SubIOp, arith::MinSIOp, arith::MaxSIOp>(op))
      return std::min(visitOperand(0), visitOperand(1));
    if (isa<arith::MulIOp>(op))
      return visitOperand(0) + visitOperand(1);
    if (isa<arith::SelectOp>(op))
      return std::min(visitOperand(1), visitOperand(2));
    if (isa<arith::IndexCastOp, AssumeUpperBoundOp>(op))
      return visitOperand(0);
    // The divisor of a tensor argument applies to its dynamic strides.
    if (auto metadata = dyn_cast<memref::ExtractStridedMetadataOp>(op))
      return llvm::is_contained(metadata.getStrides(), value) ? visitOperand(0) : 0;
    return 0;
  }

  int visitArgument(BlockArgument argument) {
    Operation *owner = argument.getOwner()->getParentOp();
    if (auto loop = dyn_cast<scf::ForOp>(owner); loop && argument == loop.getInductionVar())
      return std::min(getTrailingZeros(loop.getLowerBound()), getTrailingZeros(loop.getStep()));
    auto divisors = owner->getAttrOfType<DenseI64ArrayAttr>(kDivisibilityAttr);
    if (!divisors || argument.getArgNumber() >= divisors.size())
      return 0;
    return std::countr_zero(static_cast<uint64_t>(divisors[argument.getArgNumber()]));
  }

  DenseMap<Value, int> cache;
};
} // namespace

int64_t tile::getKnownDivisor(Value value) {
  return int64_t{1} << TrailingZerosAnalysis().getTrailingZeros(value);
}
