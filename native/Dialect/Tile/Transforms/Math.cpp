#include "Dialect/Tile/Transforms/MathExpander.h"
#include "Dialect/Tile/Transforms/Polynomials.h"

#include <numbers>

using namespace tile;
using std::numbers::pi;

MathExpander::MathExpander(Type elementType, const MathInstructions &instructions)
    : instructions(instructions), isF64(elementType.isF64()), fractionBits(isF64 ? 52 : 23),
      exponentBias(isF64 ? 1023 : 127), roundingConstant(std::ldexp(1.5, fractionBits)),
      ln2High(isF64 ? 0x1.62e42feep-1 : 0x1.62e4p-1),
      ln2Low(isF64 ? 0x1.a39ef35793c76p-33 : 0x1.7f7d1cp-20), expLimit(isF64 ? 750 : 105) {
  assert((elementType.isF32() || elementType.isF64()) && "expected f32 or f64");
}

Expr MathExpander::emitPolynomial(const Polynomial &polynomial, Expr x) const {
  ArrayRef<double> coefficients = isF64 ? polynomial.f64 : polynomial.f32;
  Expr result = coefficients.back();
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    result = fma(result, x, coefficient);
  return result;
}

/// Returns `fastResult`, except in the lanes where `isSlow` is true. The code of `emitSlowResult`
/// runs only if there is such a lane.
static Expr emitWithSlowPath(Expr isSlow, Expr fastResult, function_ref<Expr()> emitSlowResult) {
  return fastResult.getEmitter().emitIfElse(
      emitAnyLane(isSlow), [&] { return Exprs{select(isSlow, emitSlowResult(), fastResult)}; },
      [&] { return Exprs{fastResult}; })[0];
}

template <typename LibraryOp> Expr MathExpander::emitSine(Expr x, int quadrantOffset) const {
  // Cody-Waite reduction: pi / 2 is a sum of three floats, which is accurate up to the limit below.
  static constexpr double kHalfPiParts[2][3] = {
      {0x1.921fb6p0, -0x1.777a5cp-25, -0x1.ee59dap-50},
      {0x1.921fb54442d18p0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110}};
  double maxReducibleAngle = isF64 ? 0x1p40 : 0x1p17;
  Expr biasedQuadrant = fma(x, 2 / pi, roundingConstant), reducedArgument = x;
  for (double part : kHalfPiParts[isF64])
    reducedArgument = fma(biasedQuadrant - roundingConstant, -part, reducedArgument);

  auto emitReducedSine = [&](Angle angle) {
    Expr quadrant = angle.quadrant + quadrantOffset, r = angle.reducedArgument, square = r * r;
    Expr value =
        select(emitEqual(quadrant & 1, 0), fma(emitPolynomial(kSin, square) * square, r, r),
               fma(emitPolynomial(kCos, square), square, 1));
    return select(emitEqual(quadrant & 2, 0), value, -value);
  };
  auto emitLargeSine = [&] {
    return instructions.reduceLargeAngle ? emitReducedSine(instructions.reduceLargeAngle(x))
                                         : x.apply<LibraryOp>();
  };
  return emitWithSlowPath(emitAbs(x) > maxReducibleAngle,
                          emitReducedSine({reducedArgument, biasedQuadrant.bitcastToInteger()}),
                          emitLargeSine);
}

/// Evaluates atan on a ratio in [0, 1], and reflects the result into the octant of `(x, y)`.
Expr MathExpander::emitAtan2(Expr y, Expr x) const {
  Expr absY = emitAbs(y), absX = emitAbs(x), isSwapped = absY > absX;
  Expr ratio = select(isSwapped, absX, absY) / select(isSwapped, absY, absX);
  // The division gives NaN for two zeros or two infinities.
  ratio = select(emitEqual(absY, absX), select(absY > 0, 1, absY), ratio);
  Expr square = ratio * ratio;
  Expr angle = fma(emitPolynomial(kAtan, square) * square, ratio, ratio);
  angle = select(isSwapped, pi / 2 - angle, angle);
  return emitCopySign(select(x.bitcastToInteger() < 0, pi - angle, angle), y);
}

static Expr emitSignsDiffer(Expr lhs, Expr rhs) { return (lhs < 0) ^ (rhs < 0); }

Expr MathExpander::emitTruncatedRemainder(Expr dividend, Expr divisor) const {
  // The fma is exact while the quotient is a small integer. That may be 1 too large after rounding.
  Expr quotient = (dividend / divisor).apply<math::TruncOp>();
  Expr remainder = fma(-quotient, divisor, dividend);
  remainder = select(emitNotEqual(remainder, 0) & emitSignsDiffer(remainder, dividend),
                     remainder + emitCopySign(divisor, dividend), remainder);
  Expr isInexact = (emitAbs(quotient) >= std::ldexp(1.0, fractionBits - 1)) |
                   emitEqual(emitAbs(divisor), HUGE_VAL);
  return emitWithSlowPath(isInexact, remainder,
                          [&] { return emitBinary<arith::RemFOp>(dividend, divisor); });
}

Expr MathExpander::emitMod(Expr dividend, Expr divisor) const {
  Expr remainder = emitTruncatedRemainder(dividend, divisor);
  return select(emitEqual(remainder, 0), emitCopySign(dividend.withSameType(0), divisor),
                select(emitSignsDiffer(remainder, divisor), remainder + divisor, remainder));
}

Expr MathExpander::emitFloorDiv(Expr dividend, Expr divisor) const {
  Expr remainder = emitTruncatedRemainder(dividend, divisor);
  Expr quotient = ((dividend - remainder) / divisor).apply<math::RoundEvenOp>();
  quotient = select(emitNotEqual(remainder, 0) & emitSignsDiffer(remainder, divisor), quotient - 1,
                    quotient);
  return select(
      emitEqual(divisor, 0), dividend / divisor,
      select(emitEqual(quotient, 0), emitCopySign(quotient, dividend / divisor), quotient));
}

Expr MathExpander::emitFunction(ElementwiseKind kind, const Exprs &inputs) const {
  assert(inputs.size() == getArity(kind) && "wrong number of operands");
  Expr x = inputs[0];
  using enum ElementwiseKind;
  switch (kind) {
  case Exp:
    return emitExp(x);
  case Exp2:
    return emitExp2(x);
  case Expm1:
    return emitExpm1(x);
  case Log:
    return emitLog(x);
  case Log2:
    return emitLog2(x);
  case Log1p:
    return emitLog1p(x);
  case Pow:
    return emitPow(x, inputs[1]);
  case Sin:
    // The select preserves the sign of a zero.
    return select(emitEqual(x, 0), x, emitSine<math::SinOp>(x, /*quadrantOffset=*/0));
  case Cos:
    return emitSine<math::CosOp>(x, /*quadrantOffset=*/1);
  case Atan2:
    return emitAtan2(x, inputs[1]);
  case Tanh:
    return emitTanh(x);
  case Erf:
    return emitErf(x);
  case Sigmoid:
    return 1 / (1 + emitExp(-x));
  case Silu:
    return emitSigmoidGate(x, -x);
  case Gelu:
    return emitGelu(x);
  case GeluTanh:
    return emitGeluTanh(x);
  case Mod:
    return emitMod(x, inputs[1]);
  case FloorDiv:
    return emitFloorDiv(x, inputs[1]);
  case CeilDiv:
    return -emitFloorDiv(-x, inputs[1]);
  default:
    return {};
  }
}

LogicalResult tile::expandMathFunctions(func::FuncOp kernel, const MathInstructions &instructions) {
  WalkResult result = kernel.walk([&](ElementwiseOp op) -> WalkResult {
    Emitter emitter(op);
    Type elementType = getElementTypeOrSelf(op.getOperand(0));
    Expr expansion;
    if (elementType.isF32() || elementType.isF64())
      expansion = MathExpander(elementType, instructions)
                      .emitFunction(op.getKind(), emitter.wrapValues(op.getInputs()));
    if (!expansion)
      return op.emitOpError() << "has no expansion for '" << stringifyElementwiseKind(op.getKind())
                              << "' on " << elementType;
    op.getResult().replaceAllUsesWith(expansion);
    op.erase();
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}
