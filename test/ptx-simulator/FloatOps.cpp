// Floating-point arithmetic. f32 and f64 use the host's; 16-bit formats use f64 and round once.

#include "Decoder.h"

#include <cfenv>
#include <cfloat>

namespace sim {
namespace {

/// The action is opaque here, so the compiler cannot move its arithmetic out of the changed mode.
Action withRounding(Rounding rounding, Action action) {
  if (rounding == Rounding::NearestEven)
    return action;
  int mode = rounding == Rounding::Up     ? FE_UPWARD
             : rounding == Rounding::Down ? FE_DOWNWARD
                                          : FE_TOWARDZERO;
  return [=](Warp &warp, Mask lanes) {
    std::fesetround(mode);
    action(warp, lanes);
    std::fesetround(FE_TONEAREST);
  };
}

template <size_t Arity, class Compute>
Action decodeHalfArithmetic(Decoder &decoder, Type type, Compute compute) {
  bool shouldFlush = decoder.has("ftz"), shouldSaturate = decoder.has("sat"),
       hasRelu = decoder.has("relu");
  decoder.has("rn");
  return createLanewiseAction<Arity>(decoder, [=](auto... words) {
    auto flush = [&](Word word) { return shouldFlush ? flushSubnormal(type, word) : word; };
    Word result = 0;
    for (unsigned shift = 0; shift < 16u * type.elements; shift += 16) {
      double value = compute(decodeFloat(type, flush(words >> shift))...);
      value = shouldSaturate ? saturate(value) : hasRelu && value <= 0 ? 0 : value;
      result |= flush(encodeFloat(type, value)) << shift;
    }
    return result;
  });
}

template <size_t Arity, class Compute>
Action decodeSingleArithmetic(Decoder &decoder, Compute compute) {
  // No magnitude is below zero, so without `.ftz` nothing is flushed.
  float threshold = decoder.has("ftz") ? FLT_MIN : 0;
  bool shouldSaturate = decoder.has("sat");
  return createLanewiseAction<Arity>(decoder, [=](auto... words) {
    auto flush = [&](float x) { return std::abs(x) < threshold ? std::copysign(0.f, x) : x; };
    float value = flush(compute(flush(asFloat(words))...));
    return toBits(shouldSaturate ? saturate(value) : value);
  });
}

template <size_t Arity, class Compute, class ComputeHalves>
Action decodeArithmetic(Decoder &decoder, Compute compute, ComputeHalves computeHalves) {
  Type type = decoder.type();
  if (type.bits == 16)
    return decodeHalfArithmetic<Arity>(decoder, type, computeHalves);
  Rounding rounding = decoder.rounding().value_or(Rounding::NearestEven);
  if (type == kF32)
    return withRounding(rounding, decodeSingleArithmetic<Arity>(decoder, compute));
  decoder.expect(type == kF64);
  bool shouldFlush = decoder.has("ftz");
  return withRounding(rounding, createLanewiseAction<Arity>(decoder, [=](auto... words) {
                        auto flush = [&](Word x) {
                          return shouldFlush ? flushSubnormal(kF64, x) : x;
                        };
                        return flush(toBits(compute(asDouble(flush(words))...)));
                      }));
}

template <size_t Arity, class Compute>
Action decodeArithmetic(Decoder &decoder, Compute compute = {}) {
  return decodeArithmetic<Arity>(decoder, compute, compute);
}

/// A sum rounded to odd remembers that it was inexact, so rounding it again does no harm. The
/// product of two 16-bit floats is exact in f64.
double fmaRoundedToOdd(double a, double b, double c) {
  double product = a * b, sum = product + c, roundedC = sum - product;
  double error = (product - (sum - roundedC)) + (c - roundedC);
  if (!std::isfinite(sum) || error == 0 || toBits(sum) & 1)
    return sum;
  return std::nextafter(sum, error > 0 ? HUGE_VAL : -HUGE_VAL);
}

Action fusedMultiplyAdd(Decoder &decoder) {
  return decodeArithmetic<3>(
      decoder, [](auto a, auto b, auto c) { return std::fma(a, b, c); }, fmaRoundedToOdd);
}

Action divideFloats(Decoder &decoder) {
  if (!decoder.has("approx")) {
    decoder.has("full");
    return decodeArithmetic<2, std::divides<>>(decoder);
  }
  // This form multiplies by a reciprocal, which underflows to zero for the largest divisors.
  decoder.expect(decoder.type() == kF32);
  return decodeSingleArithmetic<2>(decoder, [](float a, float b) {
    return std::abs(b) > 0x1p126f ? a * std::copysign(0.f, b) : a / b;
  });
}

template <bool IsMax> Action decodeMinMax(Decoder &decoder) {
  return decodeArithmetic<2>(decoder, [keepsNaN = decoder.has("NaN")](auto a, auto b) {
    if (a != a || b != b)
      return (a != a) == keepsNaN ? a : b;
    bool isLess = a == b ? std::signbit(a) : a < b;
    return isLess == IsMax ? b : a;
  });
}

/// Through a pointer, so that all these functions share one instantiation.
Action decodeApproximate(Decoder &decoder, double (*function)(double)) {
  decoder.expect(decoder.has("approx"));
  return decodeArithmetic<1>(decoder, [=](auto x) -> decltype(x) { return function(x); });
}

Action decodeReciprocal(Decoder &decoder) {
  decoder.has("approx");
  return decodeArithmetic<1>(decoder, [](auto x) { return 1 / x; });
}

Action decodeSquareRoot(Decoder &decoder) {
  decoder.has("approx");
  return decodeArithmetic<1>(decoder, [](auto x) { return std::sqrt(x); });
}

Action copySign(Decoder &decoder) {
  Word sign = decoder.type().topBit();
  return createLanewiseAction<2>(
      decoder, [=](Word from, Word onto) { return (from & sign) | (onto & ~sign); });
}

Action testClass(Decoder &decoder) {
  enum { Zero = 1, Subnormal = 2, Normal = 4, Infinite = 8, NaN = 16 };
  // PTX counts the zeros as normal.
  constexpr int kClasses[] = {
      Zero | Subnormal | Normal, Infinite, ~NaN, NaN, Zero | Normal, Subnormal};
  int requestedClasses = kClasses[decoder.takeOneOf(
      {"finite", "infinite", "number", "notanumber", "normal", "subnormal"})];
  Type type = decoder.type();
  return createLanewiseAction<1>(decoder, [=](Word word) -> Word {
    double x = decodeFloat(type, word);
    int actualClass = x != x                               ? NaN
                      : std::isinf(x)                      ? Infinite
                      : x == 0                             ? Zero
                      : flushSubnormal(type, word) == word ? Normal
                                                           : Subnormal;
    return (actualClass & requestedClasses) != 0;
  });
}

} // namespace

const OpcodeTable kFloatOps = {
    {"add", [](Decoder &decoder) { return decodeArithmetic<2, std::plus<>>(decoder); }},
    {"sub", [](Decoder &decoder) { return decodeArithmetic<2, std::minus<>>(decoder); }},
    {"mul", [](Decoder &decoder) { return decodeArithmetic<2, std::multiplies<>>(decoder); }},
    {"neg", [](Decoder &decoder) { return decodeArithmetic<1, std::negate<>>(decoder); }},
    {"abs",
     [](Decoder &decoder) {
       return decodeArithmetic<1>(decoder, [](auto x) { return std::abs(x); });
     }},
    {"fma", fusedMultiplyAdd},
    {"mad", fusedMultiplyAdd},
    {"div", divideFloats},
    {"min", decodeMinMax<false>},
    {"max", decodeMinMax<true>},
    {"rcp", decodeReciprocal},
    {"sqrt", decodeSquareRoot},
    {"rsqrt",
     [](Decoder &decoder) {
       return decodeApproximate(decoder, [](double x) { return 1 / std::sqrt(x); });
     }},
    {"ex2", [](Decoder &decoder) { return decodeApproximate(decoder, std::exp2); }},
    {"lg2", [](Decoder &decoder) { return decodeApproximate(decoder, std::log2); }},
    {"sin", [](Decoder &decoder) { return decodeApproximate(decoder, std::sin); }},
    {"cos", [](Decoder &decoder) { return decodeApproximate(decoder, std::cos); }},
    {"tanh", [](Decoder &decoder) { return decodeApproximate(decoder, std::tanh); }},
    {"copysign", copySign},
    {"testp", testClass},
};

} // namespace sim
