// Integer arithmetic, logic and bit manipulation. Every width is computed in 64 bits.

#include "Decoder.h"

#include <algorithm>

namespace sim {
namespace {

/// An operation whose low bits depend only on the low bits of its operands.
template <size_t Arity, class Compute>
Action decodeWidthAgnostic(Decoder &decoder, Compute compute = {}) {
  decoder.type();
  return createLanewiseAction<Arity>(decoder, compute);
}

/// An operation that needs to know its type.
template <size_t Arity, class Compute> Action decodeTyped(Decoder &decoder, Compute compute) {
  return createLanewiseAction<Arity>(
      decoder, [=, type = decoder.type()](auto... x) -> Word { return compute(type, x...); });
}

template <bool Subtracts> Action addWithCarry(Decoder &decoder, bool readsCarry, bool writesCarry) {
  Word mask = decoder.type().mask();
  Row result = decoder.row(), left = decoder.row(), right = decoder.row();
  return [=](Warp &warp, Mask lanes) {
    forEachLane(lanes, [&](unsigned lane) {
      __uint128_t a = warp[left][lane] & mask, b = warp[right][lane] & mask;
      b += readsCarry && warp.carries >> lane & 1;
      __uint128_t total = Subtracts ? a - b : a + b;
      warp[result][lane] = total;
      if (writesCarry)
        warp.carries = (warp.carries & ~(Mask(1) << lane)) | Mask(total > mask) << lane;
    });
  };
}

template <bool Subtracts> Action addIntegers(Decoder &decoder) {
  if (decoder.has("cc"))
    return addWithCarry<Subtracts>(decoder, false, true);
  auto add = [](Word a, Word b) { return Subtracts ? a - b : a + b; };
  if (!decoder.has("sat"))
    return decodeWidthAgnostic<2>(decoder, add);
  decoder.expect(decoder.type() == kS32);
  return createLanewiseAction<2>(decoder, [=](Word a, Word b) -> Word {
    return std::clamp<int64_t>(add(kS32.extend(a), kS32.extend(b)), INT32_MIN, INT32_MAX);
  });
}

Word multiplyHigh(Type type, Word a, Word b) {
  auto widen = [&](Word x) -> __uint128_t {
    return type.isSigned() ? __int128_t(int64_t(type.extend(x))) : __int128_t(type.extend(x));
  };
  return widen(a) * widen(b) >> type.bits;
}

/// `mul` has two sources, and `mad` a third to add.
template <size_t Arity> Action multiplyIntegers(Decoder &decoder) {
  if (decoder.has("lo"))
    return decodeWidthAgnostic<Arity>(
        decoder, [](Word a, Word b, auto... c) { return ((a * b) + ... + c); });
  if (decoder.has("hi"))
    return decodeTyped<Arity>(decoder, [](Type t, Word a, Word b, auto... c) {
      return (multiplyHigh(t, a, b) + ... + c);
    });
  decoder.expect(decoder.has("wide"));
  return decodeTyped<Arity>(decoder, [](Type t, Word a, Word b, auto... c) {
    return ((t.extend(a) * t.extend(b)) + ... + c);
  });
}

/// Division by zero does not trap on the device, and its result is unspecified.
Word computeQuotient(Type type, Word a, Word b) {
  a = type.extend(a), b = type.extend(b);
  if (b == 0)
    return kPoison;
  if (!type.isSigned())
    return a / b;
  return int64_t(b) == -1 ? -a : int64_t(a) / int64_t(b);
}

Word computeRemainder(Type type, Word a, Word b) {
  return type.extend(b) == 0 ? kPoison : a - computeQuotient(type, a, b) * b;
}

Word shiftRight(Type type, Word value, uint32_t count) {
  if (type.isSigned())
    return int64_t(type.extend(value)) >> std::min(count, 63u);
  return count < 64 ? (value & type.mask()) >> count : 0;
}

Word extractField(Type type, Word value, uint8_t start, uint8_t length) {
  if (length == 0)
    return 0;
  Word field = shiftRight(type, value, start);
  bool isNegative = type.isSigned() && field >> std::min(length - 1, 63) & 1;
  return isNegative ? field | ~getLowBitMask(length) : field & getLowBitMask(length);
}

Word insertField(Word field, Word value, uint8_t start, uint8_t length) {
  if (start >= 64)
    return value;
  Word mask = getLowBitMask(length) << start;
  return (value & ~mask) | (field << start & mask);
}

Word reverseBits(Type type, Word value) {
  Word reversed = 0;
  for (unsigned bit = 0; bit < type.bits; ++bit)
    reversed = reversed << 1 | (value >> bit & 1);
  return reversed;
}

Word concatenateWords(Word low, Word high) { return high << 32 | uint32_t(low); }

Word permuteBytes(Word low, Word high, Word selectors) {
  Word result = 0;
  for (unsigned i = 0; i < 4; ++i, selectors >>= 4) {
    int8_t byte = concatenateWords(low, high) >> 8 * (selectors & 7);
    result |= Word(uint8_t(selectors & 8 ? byte >> 7 : byte)) << 8 * i;
  }
  return result;
}

Word lookUpBits(Word a, Word b, Word c, Word table) {
  Word result = 0;
  for (unsigned i = 0; i < 8; ++i)
    result |= -(table >> i & 1) & (i & 4 ? a : ~a) & (i & 2 ? b : ~b) & (i & 1 ? c : ~c);
  return result;
}

Action funnelShift(Decoder &decoder) {
  bool isLeft = decoder.takeOneOf({"r", "l"}), shouldClamp = decoder.takeOneOf({"wrap", "clamp"});
  return decodeWidthAgnostic<3>(decoder, [=](Word low, Word high, uint32_t count) {
    count = shouldClamp ? std::min(count, 32u) : count & 31;
    return concatenateWords(low, high) >> (isLeft ? 32 - count : count);
  });
}

Action findTopBit(Decoder &decoder) {
  return decodeTyped<1>(decoder, [asShift = decoder.has("shiftamt")](Type type, Word a) {
    a = type.extend(a);
    int width = std::bit_width(type.isSigned() && int64_t(a) < 0 ? ~a : a);
    return asShift && width ? type.bits - width : width - 1;
  });
}

Action dotBytes(Decoder &decoder) {
  Type left{decoder.type().kind, 8}, right{decoder.type().kind, 8};
  return createLanewiseAction<3>(decoder, [=](Word a, Word b, Word total) {
    for (unsigned shift = 0; shift < 32; shift += 8)
      total += left.extend(a >> shift) * right.extend(b >> shift);
    return total;
  });
}

} // namespace

// clang-format off
const OpcodeTable kIntegerOps = {
    {"add", addIntegers<false>},
    {"sub", addIntegers<true>},
    {"addc", [](Decoder &decoder) { return addWithCarry<false>(decoder, true, decoder.has("cc")); }},
    {"subc", [](Decoder &decoder) { return addWithCarry<true>(decoder, true, decoder.has("cc")); }},
    {"mul", multiplyIntegers<2>},
    {"mad", multiplyIntegers<3>},
    {"dp4a", dotBytes},
    {"div", [](Decoder &decoder) { return decodeTyped<2>(decoder, computeQuotient); }},
    {"rem", [](Decoder &decoder) { return decodeTyped<2>(decoder, computeRemainder); }},
    {"neg", [](Decoder &decoder) { return decodeWidthAgnostic<1, std::negate<>>(decoder); }},
    {"abs", [](Decoder &decoder) {
       return decodeTyped<1>(decoder, [](Type t, Word a) { return a & t.topBit() ? -a : a; }); }},
    {"min", [](Decoder &decoder) {
       return decodeTyped<2>(decoder, [](Type t, Word a, Word b) { return t.rank(a) < t.rank(b) ? a : b; }); }},
    {"max", [](Decoder &decoder) {
       return decodeTyped<2>(decoder, [](Type t, Word a, Word b) { return t.rank(a) > t.rank(b) ? a : b; }); }},

    {"and", [](Decoder &decoder) { return decodeWidthAgnostic<2, std::bit_and<>>(decoder); }},
    {"or", [](Decoder &decoder) { return decodeWidthAgnostic<2, std::bit_or<>>(decoder); }},
    {"xor", [](Decoder &decoder) { return decodeWidthAgnostic<2, std::bit_xor<>>(decoder); }},
    {"not", [](Decoder &decoder) { return decodeWidthAgnostic<1, std::bit_not<>>(decoder); }},
    {"cnot", [](Decoder &decoder) { return decodeTyped<1>(decoder, [](Type t, Word a) { return !t.extend(a); }); }},
    {"lop3", [](Decoder &decoder) { return decodeWidthAgnostic<4>(decoder, lookUpBits); }},

    {"shl", [](Decoder &decoder) {
       return decodeWidthAgnostic<2>(decoder, [](Word a, uint32_t by) { return by < 64 ? a << by : 0; }); }},
    {"shr", [](Decoder &decoder) {
       return decodeTyped<2>(decoder, [](Type t, Word a, Word count) { return shiftRight(t, a, count); }); }},
    {"shf", funnelShift},
    {"bfe", [](Decoder &decoder) { return decodeTyped<3>(decoder, extractField); }},
    {"bfi", [](Decoder &decoder) { return decodeWidthAgnostic<4>(decoder, insertField); }},
    {"prmt", [](Decoder &decoder) { return decodeWidthAgnostic<3>(decoder, permuteBytes); }},
    {"bfind", findTopBit},
    {"popc", [](Decoder &decoder) {
       return decodeTyped<1>(decoder, [](Type t, Word a) { return std::popcount(a & t.mask()); }); }},
    {"clz", [](Decoder &decoder) {
       return decodeTyped<1>(decoder, [](Type t, Word a) { return t.bits - std::bit_width(a & t.mask()); }); }},
    {"brev", [](Decoder &decoder) { return decodeTyped<1>(decoder, reverseBits); }},
};
// clang-format on

} // namespace sim
