// Target-specific instructions that LLVM does not select from generic vector code.

#pragma once

#include "Dialect/Tile/Utils/Emitter.h"
#include "Target/Target.h"

namespace tile {

/// Emits `value * 2^exponent` with AVX-512's vscalef, where `exponent` is a float with an integer
/// value. Returns null if the target lacks the instruction, or `value` does not fill a register.
Expr emitScaleByPowerOfTwo(const CpuSubtarget &subtarget, Expr value, Expr exponent);

/// The number of f32 entries in a table for `emitTableLookup`, which fills one AVX-512 register.
inline constexpr int64_t kLookupTableSize = 16;

/// Emits `table[indices[i] % kLookupTableSize]` for each i32 lane `i`, with AVX-512's vpermps.
/// Returns null if the target lacks the instruction, or `indices` does not fill a register.
Expr emitTableLookup(const CpuSubtarget &subtarget, Expr table, Expr indices);

/// A dot-product instruction, which multiplies `groupSize` adjacent pairs of narrow elements and
/// sums the products into one 32-bit lane.
struct DotInstruction {
  int64_t groupSize;
  /// The operands' element type. For i8, `lhs` is unsigned and `rhs` is signed.
  Type elementType;
  std::string intrinsic;
  /// Whether the intrinsic takes the accumulator as its first operand.
  bool hasAccumulatorOperand = true;

  /// Returns `accumulator` plus the dot products of `lhs` and `rhs`, whose i32 lanes each contain
  /// one group of elements.
  Expr emitAccumulate(Expr accumulator, Expr lhs, Expr rhs) const;

  /// Returns the fastest instruction of `subtarget` for these element types, if there is one. Its
  /// `elementType` may be wider than the operands', which the caller must then extend.
  static std::optional<DotInstruction> find(const CpuSubtarget &subtarget, Type lhsType,
                                            Type rhsType, bool isUnsignedRhs, Type accumulatorType);
};

} // namespace tile
