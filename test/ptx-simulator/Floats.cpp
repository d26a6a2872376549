#include "Floats.h"

#include <algorithm>

namespace sim {
namespace {

int getFractionBits(Type type) {
  if (type.bits == 16)
    return type.kind == Type::BrainFloat ? 7 : 10;
  return type.bits == 32 ? 23 : 52;
}

Word getInfinity(Type type) {
  return getLowBitMask(type.bits - 1) & ~getLowBitMask(getFractionBits(type));
}

float decodeHalf(Word word) {
  unsigned exponent = word >> 10 & 31, fraction = word & 1023;
  float magnitude = exponent == 0
                        ? fraction * 0x1p-24f
                        : asFloat((exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13);
  return asFloat(std::bit_cast<uint32_t>(magnitude) | (word & 0x8000) << 16);
}

} // namespace

double decodeFloat(Type type, Word word) {
  if (type.bits == 16)
    return type.kind == Type::BrainFloat ? asFloat(word << 16) : decodeHalf(word);
  if (type.bits == 32)
    return asFloat(type == kTF32 ? word & ~getLowBitMask(13) : word);
  return asDouble(word);
}

Word encodeFloat(Type type, double value, Rounding rounding) {
  if (type == kF64)
    return toBits(value);
  if (std::isnan(value))
    return getLowBitMask(type.bits - 1);
  if (std::isinf(value))
    return getInfinity(type) | (value < 0 ? type.topBit() : 0);
  Word word = toBits(value);
  int field = word >> 52 & 2047;
  return encodeScaled(type, word >> 63, (word & getLowBitMask(52)) | Word(field != 0) << 52,
                      std::max(field, 1) - 1075, rounding);
}

Word encodeScaled(Type type, bool negative, uint64_t significand, int exponent, Rounding rounding) {
  Word sign = negative ? type.topBit() : 0;
  if (significand == 0)
    return sign;
  int fraction = getFractionBits(type);
  int bias = (1 << (type.bits - fraction - 2)) - 1;
  int binade = std::max(exponent + int(std::bit_width(significand)) - 1, 1 - bias);

  // The upper half counts units in the result's last place, and the lower is what is rounded off.
  int shift = 64 + exponent - (binade - fraction);
  __uint128_t fixed = shift >= 0 ? __uint128_t(significand) << shift : 1;
  Word kept = fixed >> 64, rest = fixed, half = Word(1) << 63;

  bool nearest = rounding == Rounding::NearestEven || rounding == Rounding::NearestAway;
  bool outward = rounding == (negative ? Rounding::Down : Rounding::Up);
  if (nearest)
    kept += rest > half || (rest == half && (rounding == Rounding::NearestAway || kept & 1));
  else
    kept += outward && rest;

  // The leading one, and any carry out of the fraction, add themselves to the exponent field.
  Word magnitude = (Word(binade + bias - 1) << fraction) + kept;
  return sign | std::min(magnitude, getInfinity(type) - !(nearest || outward));
}

Word flushSubnormal(Type type, Word word) {
  return word & getInfinity(type) ? word : word & type.topBit();
}

} // namespace sim
