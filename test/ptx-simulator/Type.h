// PTX's fundamental types.

#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

namespace sim {

/// The contents of a register. Bits above its width are arbitrary, so whoever reads it truncates.
using Word = uint64_t;

constexpr Word getLowBitMask(unsigned count) {
  return count >= 64 ? ~Word(0) : (Word(1) << count) - 1;
}

constexpr size_t alignUp(size_t size, size_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

struct Type {
  enum Kind : uint8_t { Predicate, Bits, Unsigned, Signed, Float, BrainFloat, TensorFloat };
  Kind kind;
  uint8_t bits; ///< Of one element.
  uint8_t elements = 1;

  bool operator==(const Type &) const = default;
  bool isFloat() const { return kind >= Float; }
  bool isSigned() const { return kind == Signed; }
  unsigned bytes() const { return bits * elements / 8; }
  Word mask() const { return getLowBitMask(bits); }
  Word topBit() const { return Word(1) << (bits - 1); }
  Word lowest() const { return isSigned() ? -topBit() : 0; }
  Word highest() const { return getLowBitMask(bits - isSigned()); }

  /// The value in 64 bits, by sign or zero extension.
  Word extend(Word word) const {
    Word sign = isSigned() ? topBit() : 0;
    return ((word & mask()) ^ sign) - sign;
  }

  /// A key that orders the integers of this type when it is compared as unsigned.
  Word rank(Word word) const { return (word & mask()) ^ (isSigned() ? topBit() : 0); }
};

inline constexpr Type kF16{Type::Float, 16}, kF32{Type::Float, 32}, kF64{Type::Float, 64},
    kBF16{Type::BrainFloat, 16}, kTF32{Type::TensorFloat, 32}, kS32{Type::Signed, 32};

inline std::optional<Type> parseTypeName(std::string_view name) {
  static constexpr std::pair<std::string_view, Type> kTypes[] = {
      {"pred", {Type::Predicate, 1}},
      {"b8", {Type::Bits, 8}},
      {"b16", {Type::Bits, 16}},
      {"b32", {Type::Bits, 32}},
      {"b64", {Type::Bits, 64}},
      {"u8", {Type::Unsigned, 8}},
      {"u16", {Type::Unsigned, 16}},
      {"u32", {Type::Unsigned, 32}},
      {"u64", {Type::Unsigned, 64}},
      {"s8", {Type::Signed, 8}},
      {"s16", {Type::Signed, 16}},
      {"s32", kS32},
      {"s64", {Type::Signed, 64}},
      {"f16", kF16},
      {"f32", kF32},
      {"f64", kF64},
      {"bf16", kBF16},
      {"tf32", kTF32},
      {"f16x2", {Type::Float, 16, 2}},
      {"bf16x2", {Type::BrainFloat, 16, 2}},
  };
  for (auto [candidate, type] : kTypes)
    if (candidate == name)
      return type;
  return std::nullopt;
}

} // namespace sim
