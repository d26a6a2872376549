#include "Dialect/Tile/Transforms/Arithmetic.h"

using namespace tile;

namespace {
struct IntegerDivision {
  Expr quotient, remainder;
};
} // namespace

static Expr emitLess(Expr lhs, Expr rhs, bool isUnsigned) {
  return isUnsigned ? emitUnsignedLess(lhs, rhs) : lhs < rhs;
}

static Expr emitLessOrEqual(Expr lhs, Expr rhs, bool isUnsigned) {
  return isUnsigned ? ~emitUnsignedLess(rhs, lhs) : lhs <= rhs;
}

template <typename FloatOp, typename SignedOp, typename UnsignedOp>
static Expr emitBinaryByType(Expr lhs, Expr rhs, bool isUnsigned) {
  if (lhs.isFloat())
    return emitBinary<FloatOp>(lhs, rhs);
  return isUnsigned ? emitBinary<UnsignedOp>(lhs, rhs) : emitBinary<SignedOp>(lhs, rhs);
}

template <typename RoundingOp> static Expr emitRounding(Expr value) {
  return value.isFloat() ? value.apply<RoundingOp>() : value;
}

static Expr emitTruncatedQuotient(Expr dividend, Expr divisor, bool isUnsigned) {
  if (dividend.getBitWidth() > 32 || divisor.getConstant())
    return isUnsigned ? dividend / divisor : emitBinary<arith::DivSIOp>(dividend, divisor);
  // The CPU targets have no vector integer division. For operands of up to 32 bits, truncating the
  // f64 quotient is exact.
  Type f64 = dividend.getEmitter().getF64Type();
  Expr quotient =
      emitConversion(dividend, f64, isUnsigned) / emitConversion(divisor, f64, isUnsigned);
  return isUnsigned ? quotient.cast<arith::FPToUIOp>(dividend.getElementType())
                    : quotient.cast<arith::FPToSIOp>(dividend.getElementType());
}

/// Divides with rounding toward negative infinity. Division by 0 returns 0, and division of the
/// minimum integer by -1 wraps around.
static IntegerDivision emitFloorDivision(Expr dividend, Expr divisor, bool isUnsigned) {
  if (auto constant = divisor.getConstant(); constant > 0 && llvm::isPowerOf2_64(*constant)) {
    Expr shift = llvm::Log2_64(*constant);
    return {isUnsigned ? dividend >> shift : emitBinary<arith::ShRSIOp>(dividend, shift),
            dividend & (*constant - 1)};
  }
  // The instruction may trap on a divisor of 0 or -1. For both, the quotient equals the product.
  Expr mayTrap = isUnsigned ? emitEqual(divisor, 0) : emitUnsignedLess(divisor + 1, 2);
  Expr safeDivisor = select(mayTrap, 1, divisor);
  Expr quotient = emitTruncatedQuotient(dividend, safeDivisor, isUnsigned);
  Expr remainder = dividend - quotient * safeDivisor;
  if (!isUnsigned) {
    Expr isInexact = emitNotEqual(remainder, 0);
    Expr isRoundedUp = isInexact & ((remainder ^ safeDivisor) < 0);
    quotient = select(isRoundedUp, quotient - 1, quotient);
    remainder = select(isRoundedUp, remainder + safeDivisor, remainder);
  }
  return {select(mayTrap, dividend * divisor, quotient), remainder};
}

static Expr emitCeilDivision(Expr dividend, Expr divisor, bool isUnsigned) {
  auto [quotient, remainder] = emitFloorDivision(dividend, divisor, isUnsigned);
  return select(emitEqual(remainder, 0), quotient, quotient + 1);
}

/// Emits branch-free exponentiation by squaring. The result for a negative exponent is truncated,
/// so it is 0 unless `base` is 1 or -1.
static Expr emitIntegerPower(Expr base, Expr exponent, bool isUnsigned) {
  std::optional<int64_t> constant = exponent.getConstant();
  unsigned bitCount =
      constant >= 0 ? std::bit_width(static_cast<uint64_t>(*constant)) : base.getBitWidth();
  Expr power = base.withSameType(1), square = base;
  for (unsigned bit = 0; bit < bitCount; ++bit) {
    power = select(emitEqual((exponent >> bit) & 1, 0), power, power * square);
    square = square * square;
  }
  if (isUnsigned)
    return power;
  return select((exponent < 0) & ~emitUnsignedLess(base + 1, 3), 0, power);
}

/// Emits a logical shift that returns 0 if `count` is out of range. A 64-bit count is masked too,
/// because NVPTX otherwise drops the select and reads only the low half of the count.
template <typename ShiftOp> static Expr emitLogicalShift(Expr value, Expr count) {
  unsigned bitWidth = value.getBitWidth();
  return select(emitUnsignedLess(count, bitWidth),
                emitBinary<ShiftOp>(value, bitWidth == 64 ? count & 63 : count), 0);
}

static Expr emitArithmeticShift(Expr value, Expr count) {
  Expr clampedCount = emitBinary<arith::MinUIOp>(count, value.getBitWidth() - 1);
  return emitBinary<arith::ShRSIOp>(value, clampedCount);
}

static Expr emitAbsoluteValue(Expr value, bool isUnsigned) {
  if (value.isFloat())
    return value.apply<math::AbsFOp>();
  return isUnsigned ? value : max(value, -value);
}

/// Returns -1, 0 or 1. Negative zero maps to positive zero, and NaN to NaN.
static Expr emitSign(Expr value, bool isUnsigned) {
  Expr zero = value.withSameType(0);
  return select(
      emitLess(zero, value, isUnsigned), 1,
      select(emitLess(value, zero, isUnsigned), -1, select(emitEqual(value, 0), zero, value)));
}

Expr tile::emitArithmetic(ElementwiseKind kind, bool isUnsigned, Type resultType,
                          const Exprs &inputs) {
  assert(inputs.size() == getArity(kind) && "wrong number of operands");
  Expr x = inputs[0], y = inputs.size() > 1 ? inputs[1] : Expr();
  using enum ElementwiseKind;
  switch (kind) {
  case Add:
    return x + y;
  case Sub:
    return x - y;
  case Mul:
    return x * y;
  case Div:
    return x / y;
  case Neg:
    return -x;
  case Fma:
    return fma(x, y, inputs[2]);
  case FloorDiv:
    return x.isFloat() ? Expr() : emitFloorDivision(x, y, isUnsigned).quotient;
  case CeilDiv:
    return x.isFloat() ? Expr() : emitCeilDivision(x, y, isUnsigned);
  case Mod:
    return x.isFloat() ? Expr() : emitFloorDivision(x, y, isUnsigned).remainder;
  case Pow:
    return x.isFloat() ? Expr() : emitIntegerPower(x, y, isUnsigned);
  case Abs:
    return emitAbsoluteValue(x, isUnsigned);
  case Sign:
    return emitSign(x, isUnsigned);
  case Floor:
    return emitRounding<math::FloorOp>(x);
  case Ceil:
    return emitRounding<math::CeilOp>(x);
  case Round:
    return emitRounding<math::RoundEvenOp>(x);
  case Trunc:
    return emitRounding<math::TruncOp>(x);
  case Sqrt:
    return x.apply<math::SqrtOp>();
  case Rsqrt:
    return 1 / x.apply<math::SqrtOp>();
  case Maximum:
    return emitBinaryByType<arith::MaximumFOp, arith::MaxSIOp, arith::MaxUIOp>(x, y, isUnsigned);
  case Minimum:
    return emitBinaryByType<arith::MinimumFOp, arith::MinSIOp, arith::MinUIOp>(x, y, isUnsigned);
  case Relu:
    return isUnsigned ? x : max(0, x);
  case Where:
    return select(x, y, inputs[2]);
  case IsNan:
    return emitNotEqual(x, x);
  case IsInf:
    return emitEqual(emitAbsoluteValue(x, isUnsigned), HUGE_VAL);
  case Eq:
    return emitEqual(x, y);
  case Ne:
    return emitNotEqual(x, y);
  case Lt:
    return emitLess(x, y, isUnsigned);
  case Gt:
    return emitLess(y, x, isUnsigned);
  case Le:
    return emitLessOrEqual(x, y, isUnsigned);
  case Ge:
    return emitLessOrEqual(y, x, isUnsigned);
  case And:
    return x & y;
  case Or:
    return x | y;
  case Xor:
    return x ^ y;
  case Not:
    return ~x;
  case Shl:
    return emitLogicalShift<arith::ShLIOp>(x, y);
  case Shr:
    return isUnsigned ? emitLogicalShift<arith::ShRUIOp>(x, y) : emitArithmeticShift(x, y);
  case Convert:
    return emitConversion(x, resultType, isUnsigned);
  case Bitcast:
    return x.bitcast(resultType);
  default:
    return {};
  }
}

Expr tile::emitSignedIntegerOp(ElementwiseKind kind, Expr lhs, Expr rhs) {
  unifyTypes(lhs, rhs);
  assert(!lhs.isFloat() && "expected integer operands");
  return emitArithmetic(kind, /*isUnsigned=*/false, lhs.getElementType(), {lhs, rhs});
}

Expr tile::emitCombiner(Combiner combiner, bool isUnsigned, Expr lhs, Expr rhs) {
  Type elementType = lhs.getElementType();
  bool isNarrowFloat = lhs.isFloat() && lhs.getBitWidth() < 32;
  Type computeType = isNarrowFloat ? lhs.getEmitter().getF32Type() : elementType;
  Exprs inputs{lhs.cast<arith::ExtFOp>(computeType), rhs.cast<arith::ExtFOp>(computeType)};
  return emitArithmetic(getElementwiseKind(combiner), isUnsigned, computeType, inputs)
      .cast<arith::TruncFOp>(elementType);
}

Expr tile::emitIdentity(Emitter &emitter, Combiner combiner, bool isUnsigned, Type elementType) {
  if (combiner == Combiner::Add || combiner == Combiner::Mul)
    return emitter.materialize(combiner == Combiner::Mul ? 1 : 0, elementType);
  bool isMaximum = combiner == Combiner::Maximum;
  if (isa<FloatType>(elementType))
    return emitter.materialize(isMaximum ? -HUGE_VAL : HUGE_VAL, elementType);
  if (isUnsigned)
    return emitter.materialize(isMaximum ? 0 : -1, elementType);
  int64_t bitWidth = elementType.getIntOrFloatBitWidth();
  return emitter.materialize(isMaximum ? llvm::minIntN(bitWidth) : llvm::maxIntN(bitWidth),
                             elementType);
}

bool tile::isIndexRemappingMode(std::optional<PaddingMode> mode) {
  return mode && *mode != PaddingMode::Constant;
}

Expr tile::remapPaddedIndex(Expr index, Expr size, std::optional<PaddingMode> mode) {
  switch (mode.value_or(PaddingMode::Constant)) {
  case PaddingMode::Constant:
    return index;
  case PaddingMode::Edge:
    return max(min(index, size - 1), 0);
  case PaddingMode::Wrap:
    return emitSignedIntegerOp(ElementwiseKind::Mod, index, size);
  case PaddingMode::Reflect: {
    Expr period = 2 * (size - 1);
    Expr phase = emitSignedIntegerOp(ElementwiseKind::Mod, index, period);
    return min(phase, period - phase);
  }
  }
  llvm_unreachable("unknown padding mode");
}
