// The exponentials and logarithms of MathExpander, and the functions that derive from them.

#include "Dialect/Tile/Transforms/MathExpander.h"
#include "Dialect/Tile/Transforms/Polynomials.h"

#include <numbers>

using namespace tile;
using std::numbers::log2e;

static Expr emitSymmetricClamp(Expr x, double limit) { return min(limit, max(-limit, x)); }

Expr MathExpander::emitSmallInteger(Expr x) const {
  return (x + roundingConstant).bitcastToInteger() -
         x.withSameType(roundingConstant).bitcastToInteger();
}

Expr MathExpander::emitPowerOfTwo(Expr n) const {
  Emitter &emitter = n.getEmitter();
  return ((n + exponentBias) << fractionBits)
      .bitcast(isF64 ? emitter.getF64Type() : emitter.getF32Type());
}

Expr MathExpander::emitScale(Expr x, Expr n) const {
  if (Expr scaled = instructions.scale ? instructions.scale(x, n) : Expr())
    return scaled;
  // Each of the two factors is a normal number, even where `2^n` is not.
  Expr exponent = emitSmallInteger(n), halfExponent = emitBinary<arith::ShRSIOp>(exponent, 1);
  return x * emitPowerOfTwo(halfExponent) * emitPowerOfTwo(exponent - halfExponent);
}

MathExpander::ExpReduction MathExpander::reduceExpArgument(Expr x) const {
  Expr n = fma(x, log2e, roundingConstant) - roundingConstant;
  return {n, fma(n, -ln2Low, fma(n, -ln2High, x))};
}

Expr MathExpander::emitExp(Expr x) const {
  Expr clamped = emitSymmetricClamp(x, expLimit);
  if (hasNativeExp2()) {
    // The last factor corrects for the rounding of `exponent`, whose effect grows with `x`.
    Expr exponent = clamped * log2e;
    Expr roundingError = fma(exponent, -ln2Low, fma(exponent, -ln2High, clamped));
    Expr estimate = instructions.exp2(exponent);
    return estimate * (1 + roundingError);
  }
  auto [n, r] = reduceExpArgument(clamped);
  return emitScale(fma(emitPolynomial(kExp, r), r, 1), n);
}

Expr MathExpander::emitExp2(Expr x) const {
  return emitClampedExp2(emitSymmetricClamp(x, expLimit * log2e));
}

Expr MathExpander::emitClampedExp2(Expr x) const {
  if (hasNativeExp2())
    return instructions.exp2(x);
  Expr n = (x + roundingConstant) - roundingConstant, r = x - n;
  return emitScale(fma(emitPolynomial(kExp2, r), r, 1), n);
}

Expr MathExpander::emitNormalExp2(Expr x) const {
  Expr biasedN = x + roundingConstant, n = biasedN - roundingConstant, r = x - n;
  // The call to `scale` tests whether the target has that instruction. Its result is dead code.
  if (hasNativeExp2() || (instructions.scale && instructions.scale(r, n)))
    return emitClampedExp2(x);
  // The result is normal, so `n` can be added directly to its exponent field.
  return (fma(emitPolynomial(kExp2, r), r, 1).bitcastToInteger() +
          (biasedN.bitcastToInteger() << fractionBits))
      .bitcast(x.getElementType());
}

Expr MathExpander::emitReducedExpm1(Expr r) const {
  return fma(emitPolynomial(kExpm1, r) * r, r, r);
}

Expr MathExpander::emitExpm1(Expr x) const {
  // The result rounds to -1 below the minimum, and overflows at the maximum.
  int minArgument = -40, maxArgument = isF64 ? 710 : 89;
  auto [n, r] = reduceExpArgument(min(maxArgument, max(minArgument, x)));
  Expr reduced = emitReducedExpm1(r);
  // `2^n` may overflow where the result does not, so the scaling uses half of it.
  Expr halfScale = emitPowerOfTwo(emitSmallInteger(n) - 1);
  return select(emitEqual(x, 0), x,
                select(emitEqual(n, 0), reduced, 2 * fma(halfScale, reduced, halfScale - 0.5)));
}

MathExpander::LogReduction MathExpander::reduceLogArgument(Expr x) const {
  // Multiplying by 2^64 normalizes a subnormal of either type.
  constexpr int kSubnormalShift = 64;
  Expr isSubnormal = x < std::ldexp(1.0, 1 - exponentBias);
  Expr bits = select(isSubnormal, x * std::ldexp(1.0, kSubnormalShift), x).bitcastToInteger();
  Expr integerExponent = emitBinary<arith::ShRSIOp>(
      bits - x.withSameType(std::numbers::sqrt2 / 2).bitcastToInteger(), fractionBits);
  Expr exponent = integerExponent.cast<arith::TruncIOp>(x.getEmitter().getI32Type())
                      .cast<arith::SIToFPOp>(x.getElementType());
  return {select(isSubnormal, exponent - kSubnormalShift, exponent),
          (bits - (integerExponent << fractionBits)).bitcast(x.getElementType()) - 1};
}

/// `log(1 + f) = 2 * atanh(s)`, where `s = f / (2 + f)` and so `2 * s = f - s * f`.
Expr MathExpander::emitReducedLog1p(Expr fraction) const {
  Expr s = fraction / (fraction + 2), square = s * s;
  return fma(s, fma(2 * square, fma(emitPolynomial(kAtanh, square), square, 1.0 / 3), -fraction),
             fraction);
}

/// Returns `finiteResult` where `x` is positive and finite, and the logarithm of `x` elsewhere.
static Expr emitLogSpecialCases(Expr x, Expr finiteResult) {
  return select((x > 0) & (x < HUGE_VAL), finiteResult,
                select(emitEqual(x, 0), -HUGE_VAL, select(x < 0, NAN, x)));
}

Expr MathExpander::emitLog(Expr x) const {
  auto [exponent, fraction] = reduceLogArgument(x);
  return emitLogSpecialCases(
      x, fma(exponent, ln2High, fma(exponent, ln2Low, emitReducedLog1p(fraction))));
}

Expr MathExpander::emitLog2(Expr x) const {
  auto [exponent, fraction] = reduceLogArgument(x);
  return emitLogSpecialCases(x, fma(emitReducedLog1p(fraction), log2e, exponent));
}

Expr MathExpander::emitLog1p(Expr x) const {
  Expr sum = x + 1, roundingCorrection = (x - (sum - 1)) / sum;
  return select(emitEqual(sum, 1), x, emitLogSpecialCases(sum, emitLog(sum) + roundingCorrection));
}

MathExpander::DoubleWord MathExpander::emitExactSum(Expr larger, Expr smaller) {
  Expr sum = larger + smaller;
  return {sum, smaller - (sum - larger)};
}

/// Evaluates the series of `emitReducedLog1p`, with its first two terms as double words.
MathExpander::DoubleWord MathExpander::emitDoubleWordLog(Expr x) const {
  auto [exponent, fraction] = reduceLogArgument(x);
  DoubleWord divisor = emitExactSum(fraction.withSameType(2), fraction);
  Expr s = fraction / divisor.high;
  Expr sLow = fma(-s, divisor.low, fma(-s, divisor.high, fraction)) / divisor.high;
  Expr square = s * s, squareLow = fma(2 * s, sLow, fma(s, s, -square));
  Expr cube = square * s, cubeLow = fma(square, sLow, fma(squareLow, s, fma(square, s, -cube)));
  // This is the error of rounding 2/3 to the element type.
  double twoThirdsLow = isF64 ? 0x1p-53 / 3 : -0x1p-24 / 3;
  Expr cubicTerm = cube * (2.0 / 3);
  Expr cubicTermLow =
      fma(cubeLow, 2.0 / 3, fma(cube, twoThirdsLow, fma(cube, 2.0 / 3, -cubicTerm)));
  Expr tail = fma(2 * cube * square, emitPolynomial(kAtanh, square), fma(sLow, 2, cubicTermLow));
  DoubleWord series = emitExactSum(2 * s, cubicTerm);
  DoubleWord total = emitExactSum(exponent * ln2High, series.high);
  return emitExactSum(total.high, fma(exponent, ln2Low, tail + series.low + total.low));
}

/// Emits `x^y` without a logarithm if `y` is the constant 2, 3, 4 or -1. Otherwise returns null.
static Expr emitSmallConstantPower(Expr x, Expr y) {
  APFloat constant(0.0);
  if (!matchPattern(Value(y), m_ConstantFloat(&constant)))
    return {};
  double exponent = constant.convertToDouble();
  if (exponent == 2)
    return x * x;
  if (exponent == 3)
    return x * x * x;
  if (exponent == 4)
    return (x * x) * (x * x);
  return exponent == -1 ? 1 / x : Expr();
}

/// Computes `exp(y * log|x|)`, with a double-word logarithm because `exp` amplifies its error.
Expr MathExpander::emitPow(Expr x, Expr y) const {
  if (Expr product = emitSmallConstantPower(x, y))
    return product;
  Expr magnitude = emitAbs(x);
  auto [logHigh, logLow] = emitDoubleWordLog(magnitude);
  logHigh = emitLogSpecialCases(magnitude, logHigh);
  Expr exponent = y * logHigh;
  auto [n, r] = reduceExpArgument(emitSymmetricClamp(exponent, expLimit));
  r = r + select(emitAbs(exponent) < expLimit, fma(y, logLow, fma(y, logHigh, -exponent)), 0);
  Expr result = emitScale(emitReducedExpm1(r) + 1, n);

  // The special cases are those of C's `pow`.
  auto emitIsInteger = [](Expr value) { return emitEqual(value.apply<math::FloorOp>(), value); };
  result = select(emitIsInteger(y) & ~emitIsInteger(y * 0.5), emitCopySign(result, x), result);
  result = select((x < 0) & (magnitude < HUGE_VAL) & ~emitIsInteger(y), NAN, result);
  Expr isOne = emitEqual(y, 0) | emitEqual(x, 1) |
               (emitEqual(magnitude, 1) & emitEqual(emitAbs(y), HUGE_VAL));
  return select(isOne, 1, result);
}

/// `tanh(x) = t / (t + 2)`, where `t = expm1(2 * x)`.
Expr MathExpander::emitTanh(Expr x) const {
  // From this argument on, the result rounds to 1 in both types.
  constexpr int kSaturationLimit = 20;
  Expr t = emitExpm1(2 * min(kSaturationLimit, emitAbs(x)));
  return emitCopySign(t / (t + 2), x);
}

/// Uses an odd polynomial for `|x| < 1`, and a polynomial for `log2(erfc|x|)` beyond that.
Expr MathExpander::emitErf(Expr x) const {
  // From this argument on, the result rounds to 1.
  int saturationLimit = isF64 ? 6 : 4;
  Expr magnitude = emitAbs(x);
  Expr largeResult = 1 - emitNormalExp2(emitPolynomial(kErfLarge, magnitude - 1));
  Expr smallResult = fma(emitPolynomial(kErfSmall, x * x), x, x);
  return select(magnitude >= 1,
                emitCopySign(select(magnitude < saturationLimit, largeResult, 1), x), smallResult);
}

/// `x * Phi(x) = relu(x) - |x| * Phi(-|x|)`, where the logarithm of the tail `Phi(-|x|)` is nearly
/// quadratic.
Expr MathExpander::emitGelu(Expr x) const {
  // From this argument on, the correction is below 2e-18.
  constexpr int kTailLimit = 9;
  Expr magnitude = emitAbs(x), relu = max(0, x);
  return select(magnitude < kTailLimit,
                fma(-magnitude, emitNormalExp2(emitPolynomial(kNormalTail, magnitude)), relu),
                relu);
}

/// `x * (1 + tanh(u)) / 2 = x * sigmoid(2 * u)`, where `u = sqrt(2 / pi) * (x + 0.044715 * x^3)`.
Expr MathExpander::emitGeluTanh(Expr x) const {
  double factor = -2 * std::sqrt(2 / std::numbers::pi);
  return emitSigmoidGate(x, x * fma(x * x, 0.044715 * factor, factor));
}

Expr MathExpander::emitSigmoidGate(Expr x, Expr exponent) const {
  // A finite numerator avoids the NaN of infinity divided by infinity.
  return max(-0x1p127, x) / (1 + emitExp(exponent));
}
