// Conversions between element types. Each is defined for all inputs, and rounds at most once.

#include "Dialect/Tile/Transforms/Arithmetic.h"

using namespace tile;

/// Truncates toward zero and saturates. NaN converts to 0.
static Expr emitFloatToInteger(Expr value, Type integerType, bool isUnsigned) {
  unsigned bitWidth = integerType.getIntOrFloatBitWidth();
  unsigned magnitudeBits = isUnsigned ? bitWidth : bitWidth - 1;
  double limit = std::ldexp(1.0, static_cast<int>(magnitudeBits));
  // `max` returns its second operand for NaN.
  Expr clampedBelow = max(value, isUnsigned ? 0 : -limit);
  // The maximum of a narrow integer type is exact as a float, so the float can be clamped to it.
  if (bitWidth < 32) {
    Expr number = isUnsigned ? clampedBelow : select(emitEqual(value, value), clampedBelow, 0);
    return min(number, limit - 1)
        .cast<arith::FPToSIOp>(value.getEmitter().getI32Type())
        .cast<arith::TruncIOp>(integerType);
  }
  Expr inRange = select(value < limit, clampedBelow, 0);
  Expr integer = isUnsigned ? inRange.cast<arith::FPToUIOp>(integerType)
                            : inRange.cast<arith::FPToSIOp>(integerType);
  return select(value >= limit, llvm::maxUIntN(magnitudeBits), integer);
}

/// Rounds a 64-bit integer to odd, so that it is exact in f64 and a later rounding to a narrower
/// float gives the correctly rounded result.
static Expr emitRoundToOdd(Expr value, bool isUnsigned) {
  // f64 has a 53-bit significand, so it may lose the low 11 bits of a larger integer.
  constexpr int64_t kExactLimit = int64_t{1} << 53, kStickyBit = 1 << 11, kLowBits = kStickyBit - 1;
  Expr isLarge = isUnsigned ? ~emitUnsignedLess(value, kExactLimit)
                            : ~emitUnsignedLess(value + kExactLimit, 2 * kExactLimit);
  return select(isLarge & emitNotEqual(value & kLowBits, 0), (value & ~kLowBits) | kStickyBit,
                value);
}

static Expr emitIntegerToFloat(Expr value, Type floatType, bool isUnsigned) {
  if (floatType.getIntOrFloatBitWidth() >= 32)
    return isUnsigned ? value.cast<arith::UIToFPOp>(floatType)
                      : value.cast<arith::SIToFPOp>(floatType);
  // The conversion to f16 or bf16 goes through a wider float in which the integer is exact.
  if (value.getBitWidth() == 64)
    value = emitRoundToOdd(value, isUnsigned);
  Emitter &emitter = value.getEmitter();
  Type exactType = value.getBitWidth() < 32 ? emitter.getF32Type() : emitter.getF64Type();
  return emitIntegerToFloat(value, exactType, isUnsigned).cast<arith::TruncFOp>(floatType);
}

Expr tile::emitConversion(Expr value, Type elementType, bool isUnsigned) {
  if (value.getElementType() == elementType)
    return value;
  if (value.isFloat() && value.getBitWidth() < 32)
    return emitConversion(value.cast<arith::ExtFOp>(value.getEmitter().getF32Type()), elementType,
                          isUnsigned);
  if (elementType.isInteger(1))
    return emitNotEqual(value, 0);

  bool isWidening = elementType.getIntOrFloatBitWidth() > value.getBitWidth();
  if (value.isFloat()) {
    if (!isa<FloatType>(elementType))
      return emitFloatToInteger(value, elementType, isUnsigned);
    return isWidening ? value.cast<arith::ExtFOp>(elementType)
                      : value.cast<arith::TruncFOp>(elementType);
  }

  isUnsigned |= value.getBitWidth() == 1;
  if (isa<FloatType>(elementType))
    return emitIntegerToFloat(value, elementType, isUnsigned);
  if (!isWidening)
    return value.cast<arith::TruncIOp>(elementType);
  return isUnsigned ? value.cast<arith::ExtUIOp>(elementType)
                    : value.cast<arith::ExtSIOp>(elementType);
}
