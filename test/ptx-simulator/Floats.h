// Conversions between the host's numbers and the bits of each floating-point format.

#pragma once

#include "Type.h"

#include <bit>
#include <cmath>

namespace sim {

enum class Rounding { NearestEven, TowardZero, Down, Up, NearestAway };

inline float asFloat(Word word) { return std::bit_cast<float>(uint32_t(word)); }
inline double asDouble(Word word) { return std::bit_cast<double>(word); }
inline Word toBits(double value) { return std::bit_cast<Word>(value); }

/// The device returns one NaN for every f32 result, whatever the operands' payloads were.
inline Word toBits(float value) {
  return value != value ? 0x7FFFFFFF : std::bit_cast<uint32_t>(value);
}

/// The exact value of the lowest element in `word`.
double decodeFloat(Type type, Word word);

Word encodeFloat(Type type, double value, Rounding rounding = Rounding::NearestEven);

/// Rounds `significand` times 2 to the `exponent`, once.
Word encodeScaled(Type type, bool negative, uint64_t significand, int exponent, Rounding rounding);

/// Replaces a subnormal number with a zero of its sign.
Word flushSubnormal(Type type, Word word);

/// What `.sat` does: clamps to [0, 1], and turns NaN into 0.
template <class T> T saturate(T value) { return value > 0 ? (value < 1 ? value : T(1)) : T(0); }

} // namespace sim
