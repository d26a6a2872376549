// The members of `Expr`, and the operators and functions on it.

#include "Analysis/Bounds.h"
#include "Analysis/Invariance.h"
#include "Dialect/Tile/Utils/Emitter.h"

using namespace tile;

int64_t Expr::getLaneCount() const {
  auto vectorType = value ? dyn_cast<VectorType>(getType()) : VectorType();
  return vectorType ? vectorType.getNumElements() : 0;
}

Type Expr::getTypeWithElement(Type elementType) const {
  return getLaneCount() ? VectorType::get(getLaneCount(), elementType) : elementType;
}

std::optional<int64_t> Expr::getConstant() const {
  if (integerLiteral)
    return integerLiteral;
  if (APInt constant; value && matchPattern(value, m_ConstantInt(&constant)))
    return constant.getBitWidth() == 1 ? constant.getBoolValue() : constant.getSExtValue();
  return std::nullopt;
}

int64_t Expr::getStaticUpperBound() const {
  assert((integerLiteral || value) && "expected an integer");
  return integerLiteral ? *integerLiteral : tile::getStaticUpperBound(value);
}

Expr Expr::withSameType(Expr other) const { return getEmitter().materialize(other, getType()); }

Expr Expr::broadcast(int64_t laneCount) const {
  if (getLaneCount() || !laneCount)
    return *this;
  return getEmitter().createFolded<vector::BroadcastOp>(VectorType::get(laneCount, getType()),
                                                        value);
}

Expr Expr::shuffle(int64_t laneCount, function_ref<int64_t(int64_t)> getSourceLane,
                   Expr second) const {
  assert(getLaneCount() && "expected a vector");
  auto mask = llvm::map_to_vector(llvm::seq(laneCount), getSourceLane);
  return emitter->createFolded<vector::ShuffleOp>(value, second ? second.value : value, mask);
}

Expr Expr::slice(int64_t firstLane, int64_t laneCount) const {
  return shuffle(laneCount, [&](int64_t lane) { return firstLane + lane; });
}

Expr Expr::extractLane(Expr index) const {
  assert(getLaneCount() && "expected a vector");
  if (std::optional<int64_t> lane = index.getConstant())
    return emitter->createFolded<vector::ExtractOp>(value, *lane);
  return emitter->createFolded<vector::ExtractOp>(value, OpFoldResult(index.value));
}

Expr Expr::bitcastToInteger() const { return bitcast(getEmitter().getIntegerType(getBitWidth())); }

void tile::unifyTypes(Expr &lhs, Expr &rhs) {
  assert(!(lhs.isLiteral() && rhs.isLiteral()) && "at least one operand must have a type");
  if (lhs.isLiteral() || rhs.getLaneCount() > lhs.getLaneCount())
    lhs = rhs.withSameType(lhs);
  else
    rhs = lhs.withSameType(rhs);
}

template <typename IntegerOp, typename FloatOp> static Expr emitIntegerOrFloat(Expr lhs, Expr rhs) {
  unifyTypes(lhs, rhs);
  return lhs.isFloat() ? emitBinary<FloatOp>(lhs, rhs) : emitBinary<IntegerOp>(lhs, rhs);
}

static Expr emitComparison(Expr lhs, Expr rhs, arith::CmpIPredicate integerPredicate,
                           arith::CmpFPredicate floatPredicate) {
  unifyTypes(lhs, rhs);
  Emitter &emitter = lhs.getEmitter();
  return lhs.isFloat() ? emitter.createFolded<arith::CmpFOp>(floatPredicate, lhs, rhs)
                       : emitter.createFolded<arith::CmpIOp>(integerPredicate, lhs, rhs);
}

using CmpI = arith::CmpIPredicate;
using CmpF = arith::CmpFPredicate;

Expr tile::operator+(Expr lhs, Expr rhs) {
  return emitIntegerOrFloat<arith::AddIOp, arith::AddFOp>(lhs, rhs);
}
Expr tile::operator-(Expr lhs, Expr rhs) {
  return emitIntegerOrFloat<arith::SubIOp, arith::SubFOp>(lhs, rhs);
}
Expr tile::operator-(Expr operand) {
  return operand.isFloat() ? operand.apply<arith::NegFOp>() : 0 - operand;
}
Expr tile::operator*(Expr lhs, Expr rhs) {
  return emitIntegerOrFloat<arith::MulIOp, arith::MulFOp>(lhs, rhs);
}
Expr tile::operator/(Expr lhs, Expr rhs) {
  return emitIntegerOrFloat<arith::DivUIOp, arith::DivFOp>(lhs, rhs);
}
Expr tile::operator%(Expr lhs, Expr rhs) { return emitBinary<arith::RemUIOp>(lhs, rhs); }

Expr tile::operator&(Expr lhs, Expr rhs) {
  if (!lhs || !rhs)
    return lhs ? lhs : rhs;
  return emitBinary<arith::AndIOp>(lhs, rhs);
}
Expr tile::operator|(Expr lhs, Expr rhs) { return emitBinary<arith::OrIOp>(lhs, rhs); }
Expr tile::operator^(Expr lhs, Expr rhs) { return emitBinary<arith::XOrIOp>(lhs, rhs); }
Expr tile::operator~(Expr operand) { return operand ^ -1; }
Expr tile::operator<<(Expr lhs, Expr rhs) { return emitBinary<arith::ShLIOp>(lhs, rhs); }
Expr tile::operator>>(Expr lhs, Expr rhs) { return emitBinary<arith::ShRUIOp>(lhs, rhs); }

Expr tile::operator<(Expr lhs, Expr rhs) { return emitComparison(lhs, rhs, CmpI::slt, CmpF::OLT); }
Expr tile::operator<=(Expr lhs, Expr rhs) { return emitComparison(lhs, rhs, CmpI::sle, CmpF::OLE); }
Expr tile::operator>(Expr lhs, Expr rhs) { return emitComparison(lhs, rhs, CmpI::sgt, CmpF::OGT); }
Expr tile::operator>=(Expr lhs, Expr rhs) { return emitComparison(lhs, rhs, CmpI::sge, CmpF::OGE); }
Expr tile::emitEqual(Expr lhs, Expr rhs) { return emitComparison(lhs, rhs, CmpI::eq, CmpF::OEQ); }
Expr tile::emitNotEqual(Expr lhs, Expr rhs) {
  return emitComparison(lhs, rhs, CmpI::ne, CmpF::UNE);
}
Expr tile::emitUnsignedLess(Expr lhs, Expr rhs) {
  return emitComparison(lhs, rhs, CmpI::ult, CmpF::OLT);
}

Expr tile::min(Expr lhs, Expr rhs) {
  unifyTypes(lhs, rhs);
  return lhs.isFloat() ? select(lhs < rhs, lhs, rhs) : emitBinary<arith::MinSIOp>(lhs, rhs);
}

Expr tile::max(Expr lhs, Expr rhs) {
  unifyTypes(lhs, rhs);
  return lhs.isFloat() ? select(lhs > rhs, lhs, rhs) : emitBinary<arith::MaxSIOp>(lhs, rhs);
}

Expr tile::select(Expr condition, Expr trueValue, Expr falseValue) {
  unifyTypes(trueValue, falseValue);
  return trueValue.getEmitter().createFolded<arith::SelectOp>(
      condition.broadcast(trueValue.getLaneCount()), trueValue.broadcast(condition.getLaneCount()),
      falseValue.broadcast(condition.getLaneCount()));
}

Expr tile::fma(Expr lhs, Expr rhs, Expr addend) {
  unifyTypes(lhs, rhs);
  unifyTypes(lhs, addend);
  // If only `addend` was a vector, `rhs` is still a scalar.
  unifyTypes(lhs, rhs);
  if (!lhs.isFloat())
    return lhs * rhs + addend;
  Emitter &emitter = lhs.getEmitter();
  return lhs.getLaneCount() ? emitter.createFolded<vector::FMAOp>(lhs, rhs, addend)
                            : emitter.createFolded<math::FmaOp>(lhs, rhs, addend);
}

Expr tile::roundUp(Expr value, int64_t multiple) {
  assert(multiple > 0 && "expected a positive multiple");
  return (value + (multiple - 1)) / multiple * multiple;
}

Expr tile::assumeUpperBound(Expr value, Expr bound) {
  return emitBinary<AssumeUpperBoundOp>(value, bound);
}

Expr tile::emitCallInvariantBound(Expr extent) {
  Emitter &emitter = extent.getEmitter();
  return emitter(buildInvariantUpperBound(emitter, extent, isCallInvariant));
}

Expr tile::emitTripCount(Expr start, Expr end, Expr step) {
  return (max(end, start) - start + step - 1) / step;
}

Expr tile::emitCeilLog2(Expr length) {
  Expr lastIndex = (max(length, 1) - 1).cast<arith::IndexCastOp>(length.getEmitter().getI64Type());
  Expr significantBits = 64 - lastIndex.apply<math::CountLeadingZerosOp>();
  return significantBits.cast<arith::IndexCastOp>(length.getType());
}

Expr tile::emitAnyLane(Expr mask) {
  if (!mask.getLaneCount())
    return mask;
  return mask.getEmitter().createFolded<vector::ReductionOp>(vector::CombiningKind::OR, mask);
}

Expr tile::concatenateVectors(ArrayRef<Expr> vectors) {
  assert(!vectors.empty() && "expected at least one vector");
  if (vectors.size() == 1)
    return vectors[0];
  size_t lowCount = llvm::PowerOf2Ceil(vectors.size()) / 2;
  Expr low = concatenateVectors(vectors.take_front(lowCount));
  Expr high = concatenateVectors(vectors.drop_front(lowCount));
  // LLVM's shufflevector requires operands of equal length, so `high` is widened first.
  int64_t highLaneCount = high.getLaneCount();
  high = high.shuffle(low.getLaneCount(), [&](int64_t lane) { return lane % highLaneCount; });
  return low.shuffle(low.getLaneCount() + highLaneCount, std::identity(), high);
}
