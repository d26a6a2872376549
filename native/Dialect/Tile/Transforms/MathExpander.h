// The implementation of Math.h. Each function reduces its argument to the interval of a polynomial
// from Polynomials.h, and handles special values with selects. The expansions rely on
// `max(limit, x)` and `min(limit, x)` propagating a NaN in `x`.

#pragma once

#include "Dialect/Tile/Transforms/Math.h"

namespace tile {

struct Polynomial;

/// Emits math functions for one element type, which is f32 or f64.
class MathExpander {
public:
  MathExpander(Type elementType, const MathInstructions &instructions);

  /// Emits the function `kind` of `inputs`, or returns null if it has no expansion.
  Expr emitFunction(ElementwiseKind kind, const Exprs &inputs) const;

private:
  /// The unevaluated sum `high + low`, which has twice the precision of the element type.
  struct DoubleWord {
    Expr high, low;
  };
  /// `x = n * log(2) + r`, where `n` is an integer and `|r| <= log(2) / 2`.
  struct ExpReduction {
    Expr n, r;
  };
  /// `x = 2^exponent * (1 + fraction)`, where `sqrt(1/2) <= 1 + fraction < sqrt(2)`.
  struct LogReduction {
    Expr exponent, fraction;
  };

  // Math.cpp: shared steps, trigonometric functions and division.

  static Expr emitAbs(Expr x) { return x.apply<math::AbsFOp>(); }
  static Expr emitCopySign(Expr magnitude, Expr sign) {
    return emitBinary<math::CopySignOp>(magnitude, sign);
  }
  /// Evaluates `polynomial` at `x` by Horner's method.
  Expr emitPolynomial(const Polynomial &polynomial, Expr x) const;
  /// Emits `sin(x + quadrantOffset * pi / 2)`. `LibraryOp` computes the same in the C library.
  template <typename LibraryOp> Expr emitSine(Expr x, int quadrantOffset) const;
  Expr emitAtan2(Expr y, Expr x) const;
  /// Emits C's `fmod`, except that the sign of a zero result is unspecified.
  Expr emitTruncatedRemainder(Expr dividend, Expr divisor) const;
  Expr emitMod(Expr dividend, Expr divisor) const;
  Expr emitFloorDiv(Expr dividend, Expr divisor) const;

  // MathExponentials.cpp: exponentials, logarithms and the functions that derive from them.

  bool hasNativeExp2() const { return instructions.exp2 && !isF64; }
  /// Converts `x`, a float with a small integer value, to an integer of the same width.
  Expr emitSmallInteger(Expr x) const;
  /// Emits `2^n` for an integer `n` in the range of normal exponents.
  Expr emitPowerOfTwo(Expr n) const;
  /// Emits `x * 2^n` for a float `n` with an integer value. It may overflow or be subnormal.
  Expr emitScale(Expr x, Expr n) const;
  ExpReduction reduceExpArgument(Expr x) const;
  Expr emitExp(Expr x) const;
  Expr emitExp2(Expr x) const;
  /// Emits `2^x` for an `x` that is already clamped.
  Expr emitClampedExp2(Expr x) const;
  /// Emits `2^x` for an `x` whose result is a normal number.
  Expr emitNormalExp2(Expr x) const;
  /// Emits `expm1(r)` for `|r| <= log(2) / 2`.
  Expr emitReducedExpm1(Expr r) const;
  Expr emitExpm1(Expr x) const;

  LogReduction reduceLogArgument(Expr x) const;
  /// Emits `log(1 + fraction)` for the fraction of a `LogReduction`.
  Expr emitReducedLog1p(Expr fraction) const;
  Expr emitLog(Expr x) const;
  Expr emitLog2(Expr x) const;
  Expr emitLog1p(Expr x) const;
  /// Adds two floats with no rounding error (Fast2Sum). Requires `|larger| >= |smaller|`.
  static DoubleWord emitExactSum(Expr larger, Expr smaller);
  DoubleWord emitDoubleWordLog(Expr x) const;
  Expr emitPow(Expr x, Expr y) const;

  Expr emitTanh(Expr x) const;
  Expr emitErf(Expr x) const;
  Expr emitGelu(Expr x) const;
  Expr emitGeluTanh(Expr x) const;
  /// Emits `x / (1 + exp(exponent))`, which is 0 for an `x` of negative infinity.
  Expr emitSigmoidGate(Expr x, Expr exponent) const;

  const MathInstructions &instructions;
  const bool isF64;
  const int fractionBits, exponentBias;
  /// Adding this to a float of smaller magnitude rounds it to an integer, which is then in the low
  /// bits of the sum's fraction.
  const double roundingConstant;
  /// `log(2) = ln2High + ln2Low`. `ln2High` has so few bits that its product with an exponent is
  /// exact.
  const double ln2High, ln2Low;
  /// `exp(x)` is 0 or infinite if `|x|` is at least this.
  const double expLimit;
};

} // namespace tile
