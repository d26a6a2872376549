// Instructions that serve integers and floats alike: moves, selects, comparisons and conversions.

#include "Decoder.h"

#include <algorithm>

namespace sim {
namespace {

Action moveOrPack(Decoder &decoder) {
  unsigned bits = decoder.type().bits;
  std::vector<Row> results = decoder.rows(), sources = decoder.rows();
  decoder.expect(results.size() == 1 || sources.size() == 1);
  if (results.size() == sources.size())
    return [to = results[0], from = sources[0]](Warp &warp, Mask lanes) {
      warp.store(to, lanes, warp[from]);
    };
  unsigned width = bits / std::max(results.size(), sources.size());
  return [=](Warp &warp, Mask lanes) {
    Lanes whole = {};
    for (size_t i = 0; i < sources.size(); ++i)
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        whole[lane] = (whole[lane] & getLowBitMask(i * width)) | warp[sources[i]][lane]
                                                                     << i * width;
    for (size_t i = 0; i < results.size(); ++i)
      warp.assign(results[i], lanes, [&](unsigned lane) { return whole[lane] >> i * width; });
  };
}

Action selectByPredicate(Decoder &decoder) {
  decoder.type();
  return createLanewiseAction<3>(
      decoder, [](Word a, Word b, Word predicate) { return predicate & 1 ? a : b; });
}

/// A comparison is the set of outcomes for which it holds.
enum Outcome { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };

unsigned takeComparison(Decoder &decoder, Type type) {
  // Each list is in the order of the sets that its names stand for.
  if (auto index = decoder.tryTakeOneOf({"lt", "eq", "le", "gt", "ne", "ge"}))
    return *index + 1;
  if (type.isFloat())
    return decoder.takeOneOf({"num", "nan", "ltu", "equ", "leu", "gtu", "neu", "geu"}) +
           (Less | Equal | Greater);
  constexpr unsigned kUnsigned[] = {Less, Less | Equal, Greater, Greater | Equal};
  return kUnsigned[decoder.takeOneOf({"lo", "ls", "hi", "hs"})];
}

template <class T> Outcome compareValues(T a, T b) {
  return a < b ? Less : a == b ? Equal : a > b ? Greater : Unordered;
}

Action setPredicate(Decoder &decoder) {
  Type type = decoder.type();
  unsigned trueOutcomes = takeComparison(decoder, type);
  bool shouldFlush = decoder.has("ftz");
  std::optional<unsigned> logic = decoder.tryTakeOneOf({"and", "or", "xor"});
  std::vector<Row> results = decoder.rows();
  Row left = decoder.row(), right = decoder.row();
  Condition other = logic ? decoder.condition() : Condition{};

  auto compare = [=](Warp &warp, unsigned shift) {
    auto value = [&](Word x) {
      return decodeFloat(type, shouldFlush ? flushSubnormal(type, x) : x);
    };
    const Lanes &a = warp[left], &b = warp[right];
    Mask trueLanes = 0;
    if (type.isFloat())
      for (unsigned i = 0; i < kWarpSize; ++i)
        trueLanes |=
            Mask((compareValues(value(a[i] >> shift), value(b[i] >> shift)) & trueOutcomes) != 0)
            << i;
    else
      for (unsigned i = 0; i < kWarpSize; ++i)
        trueLanes |= Mask((compareValues(type.rank(a[i]), type.rank(b[i])) & trueOutcomes) != 0)
                     << i;
    return trueLanes;
  };
  return [=](Warp &warp, Mask lanes) {
    // A second result is the upper element's comparison, or else the complement of the first.
    Mask first = compare(warp, 0), second = type.elements == 2 ? compare(warp, 16) : ~first;
    Mask with = logic ? warp.getTrueLanes(other) : 0;
    for (size_t i = 0; i < results.size(); ++i) {
      Mask trueLanes = i == 0 ? first : second;
      trueLanes = logic == 0u   ? trueLanes & with
                  : logic == 1u ? trueLanes | with
                                : trueLanes ^ with;
      warp.assign(results[i], lanes, [&](unsigned lane) { return trueLanes >> lane & 1; });
    }
  };
}

double roundToInteger(double value, Rounding rounding) {
  switch (rounding) {
  case Rounding::TowardZero:
    return std::trunc(value);
  case Rounding::Down:
    return std::floor(value);
  case Rounding::Up:
    return std::ceil(value);
  case Rounding::NearestAway:
    return std::round(value);
  case Rounding::NearestEven:
    break;
  }
  return std::nearbyint(value);
}

Action convertIntegers(Decoder &decoder, Type to, Type from) {
  if (!decoder.has("sat"))
    return createLanewiseAction<1>(decoder, [=](Word a) { return to.extend(from.extend(a)); });
  return createLanewiseAction<1>(decoder, [=](Word a) -> Word {
    a = from.extend(a);
    if (from.isSigned() && int64_t(a) < 0)
      return std::max<int64_t>(a, to.lowest());
    return std::min(a, to.highest());
  });
}

Action convertIntegerToFloat(Decoder &decoder, Type to, Type from) {
  auto rounding = Rounding(decoder.takeOneOf({"rn", "rz", "rm", "rp"}));
  bool shouldSaturate = decoder.has("sat");
  decoder.has("ftz");
  return createLanewiseAction<1>(decoder, [=](Word a) {
    a = from.extend(a);
    bool negative = from.isSigned() && int64_t(a) < 0;
    if (shouldSaturate)
      return encodeFloat(to, !negative && a != 0);
    return encodeScaled(to, negative, negative ? -a : a, 0, rounding);
  });
}

Action convertFloatToInteger(Decoder &decoder, Type to, Type from) {
  auto rounding = Rounding(decoder.takeOneOf({"rni", "rzi", "rmi", "rpi"}));
  bool shouldFlush = decoder.has("ftz") && from == kF32;
  decoder.has("sat"); // This conversion saturates with or without it.
  return createLanewiseAction<1>(decoder, [=](Word a) -> Word {
    double x =
        roundToInteger(decodeFloat(from, shouldFlush ? flushSubnormal(from, a) : a), rounding);
    if (std::isnan(x))
      return from == kF64 || to.bits == 64 ? to.extend(to.topBit()) : 0;
    if (x >= double(to.highest()))
      return to.highest();
    if (x <= double(int64_t(to.lowest())))
      return to.lowest();
    return x < 0 ? Word(int64_t(x)) : Word(x);
  });
}

Action convertFloats(Decoder &decoder, Type to, Type from) {
  if (to == kTF32) {
    decoder.expect(from == kF32 && decoder.has("rna"));
    return createLanewiseAction<1>(decoder, [](Word a) {
      return (std::isnan(asFloat(a)) ? getLowBitMask(31) : a + (1 << 12)) & ~getLowBitMask(13);
    });
  }
  std::optional<unsigned> integral = decoder.tryTakeOneOf({"rni", "rzi", "rmi", "rpi"});
  std::optional<Rounding> rounding = decoder.rounding();
  decoder.expect(rounding || to.bits >= from.bits);
  bool shouldFlush = decoder.has("ftz"), shouldSaturate = decoder.has("sat"),
       hasRelu = decoder.has("relu");
  auto convert = [=](Word a) {
    double x = decodeFloat(from, shouldFlush && from == kF32 ? flushSubnormal(from, a) : a);
    x = integral ? roundToInteger(x, Rounding(*integral)) : x;
    x = shouldSaturate ? saturate(x) : hasRelu && x <= 0 ? 0 : x;
    Word result = encodeFloat(to, x, rounding.value_or(Rounding::NearestEven));
    return shouldFlush && to == kF32 ? flushSubnormal(to, result) : result;
  };
  if (to.elements == 1)
    return createLanewiseAction<1>(decoder, convert);
  return createLanewiseAction<2>(
      decoder, [=](Word upper, Word lower) { return convert(upper) << 16 | convert(lower); });
}

Action convertValue(Decoder &decoder) {
  Type to = decoder.type(), from = decoder.type();
  if (from.isFloat())
    return to.isFloat() ? convertFloats(decoder, to, from)
                        : convertFloatToInteger(decoder, to, from);
  return to.isFloat() ? convertIntegerToFloat(decoder, to, from)
                      : convertIntegers(decoder, to, from);
}

Action convertAddress(Decoder &decoder) {
  Word window = getWindowBase(decoder.space());
  Word shift = decoder.has("to") ? -window : window;
  decoder.expect(decoder.type().bits == 64);
  return createLanewiseAction<1>(decoder, [=](Word address) { return address + shift; });
}

} // namespace

const OpcodeTable kMoveOps = {
    {"mov", moveOrPack},   {"selp", selectByPredicate}, {"setp", setPredicate},
    {"cvt", convertValue}, {"cvta", convertAddress},
};

} // namespace sim
