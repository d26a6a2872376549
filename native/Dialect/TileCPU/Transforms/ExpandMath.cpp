// Expands the ops that LLVM would lower to scalar library calls or to slow sequences:
// transcendental functions, conversions of f16, bf16 and 4-bit integers, and NaN-propagating
// minimum and maximum.
//
//   %y = tile.elementwise exp %x   =>   %n = vector.fma %x, %log2e, %rounding_constant
//                                       ...

#include "Dialect/Tile/Transforms/Math.h"
#include "Dialect/TileCPU/Transforms/Passes.h"
#include "Dialect/TileCPU/Utils/Intrinsics.h"

namespace tile {
#define GEN_PASS_DEF_EXPANDMATH
#include "tablegen/TileCPU/Passes.h.inc"
} // namespace tile

using namespace tile;

/// A bf16 is an f32 without this many low bits.
static constexpr int64_t kBF16DroppedBits = 16;
/// The most significant fraction bit of an f32, which makes a NaN quiet.
static constexpr int64_t kF32QuietNaNBit = 1 << 22;
static constexpr int64_t kNibbleBits = 4, kNibbleMask = (1 << kNibbleBits) - 1;

static Expr emitBF16ToF32(Expr value) {
  Emitter &emitter = value.getEmitter();
  Expr bits = value.bitcastToInteger().cast<arith::ExtUIOp>(emitter.getI32Type());
  return (bits << kBF16DroppedBits).bitcast(emitter.getF32Type());
}

/// Rounds the f64 `value` to f32 toward zero, and sets the last bit if that is inexact. Rounding
/// this result to a narrower type is equivalent to rounding `value` directly.
static Expr emitRoundToOdd(Expr value) {
  Expr nearest = value.cast<arith::TruncFOp>(value.getEmitter().getF32Type());
  Expr bits = nearest.bitcastToInteger();
  Expr extended = nearest.cast<arith::ExtFOp>(value.getElementType());
  Expr isRoundedAway = extended.apply<math::AbsFOp>() > value.apply<math::AbsFOp>();
  Expr truncatedBits = select(isRoundedAway, bits - 1, bits);
  return select(emitEqual(extended, value), bits, truncatedBits | 1)
      .bitcast(nearest.getElementType());
}

/// Rounds an f32 or an f64 to the nearest f16 or bf16, with ties to even.
static Expr emitTruncationTo16Bits(Expr value, Type resultType) {
  assert((resultType.isF16() || resultType.isBF16()) && "expected a 16-bit float type");
  if (value.getBitWidth() == 64)
    value = emitRoundToOdd(value);
  if (resultType.isF16())
    return value.cast<arith::TruncFOp>(resultType);
  // Adding just under half a unit, plus the last retained bit, rounds ties to even. A NaN is not
  // rounded, since the carry or the truncation could turn it into an infinity.
  constexpr int64_t kRoundingBias = (1 << (kBF16DroppedBits - 1)) - 1;
  Expr bits = value.bitcastToInteger();
  Expr roundedBits = bits + kRoundingBias + ((bits >> kBF16DroppedBits) & 1);
  Expr resultBits = select(emitNotEqual(value, value), bits | kF32QuietNaNBit, roundedBits);
  return (resultBits >> kBF16DroppedBits)
      .cast<arith::TruncIOp>(value.getEmitter().getI16Type())
      .bitcast(resultType);
}

/// Emits a minimum or a maximum that is NaN if either operand is. `emitMinOrMax` returns its second
/// operand in that case, so only the first needs a test. Testing `term` keeps the test off the
/// loop-carried dependence of a reduction, and the test of a constant folds away.
static Expr emitPropagatingNaN(Expr (*emitMinOrMax)(Expr, Expr), Expr accumulator, Expr term) {
  if (matchPattern(Value(accumulator), m_Constant()))
    std::swap(accumulator, term);
  return select(emitNotEqual(term, term), NAN, emitMinOrMax(term, accumulator));
}

/// Returns the second operand of `op` if it is a constant or a splat of one. `op` may be null.
static std::optional<int64_t> getConstantRhs(Operation *op) {
  if (!op)
    return std::nullopt;
  Value rhs = op->getOperand(1);
  if (auto broadcast = rhs.getDefiningOp<vector::BroadcastOp>())
    rhs = broadcast.getSource();
  APInt constant;
  return matchPattern(rhs, m_ConstantInt(&constant)) ? constant.trySExtValue() : std::nullopt;
}

/// Converts the i32 `value` to f32 with a table lookup if it is a nibble plus a constant, as in
/// dequantizing 4-bit weights. Returns null otherwise, or if the target has no such lookup.
static Expr emitNibbleToF32(const CpuSubtarget &subtarget, Expr value) {
  Emitter &emitter = value.getEmitter();
  Value nibble = value;
  int64_t addend = 0;
  if (Operation *op = nibble.getDefiningOp(); isa_and_present<arith::AddIOp, arith::SubIOp>(op)) {
    if (auto constant = getConstantRhs(op); constant && llvm::isInt<16>(*constant)) {
      addend = isa<arith::AddIOp>(op) ? *constant : -*constant;
      nibble = op->getOperand(0);
    }
  }
  auto maskOp = nibble.getDefiningOp<arith::AndIOp>();
  auto shiftOp = nibble.getDefiningOp<arith::ShRSIOp>();
  auto extendOp = shiftOp ? shiftOp.getLhs().getDefiningOp<arith::ExtUIOp>() : nullptr;
  bool isLowNibble = getConstantRhs(maskOp) == kNibbleMask;
  bool isHighNibble = extendOp && getElementTypeOrSelf(extendOp.getIn()).isInteger(CHAR_BIT) &&
                      getConstantRhs(shiftOp) == kNibbleBits;
  if (!isLowNibble && !isHighNibble)
    return {};
  Expr integers = emitter.emitIota(kLookupTableSize, value.getElementType()) + addend;
  Expr table = integers.cast<arith::SIToFPOp>(emitter.getF32Type());
  // The lookup ignores the high bits of its indices, which makes the mask redundant.
  return emitTableLookup(subtarget, table, emitter(isLowNibble ? maskOp.getLhs() : nibble));
}

/// Emits the expansion of the arith op `op`, or returns null if LLVM lowers it well.
static Expr emitArithExpansion(Emitter &emitter, const CpuSubtarget &subtarget, Operation *op) {
  Expr operand = emitter(op->getOperand(0));
  Type resultType = getElementTypeOrSelf(op->getResult(0));
  if (isa<arith::ExtFOp>(op) && operand.getElementType().isBF16())
    return emitBF16ToF32(operand).cast<arith::ExtFOp>(resultType);
  if (isa<arith::TruncFOp>(op) && !resultType.isF32())
    return emitTruncationTo16Bits(operand, resultType);
  if (isa<arith::SIToFPOp>(op) && operand.getBitWidth() == 32 && resultType.isF32())
    return emitNibbleToF32(subtarget, operand);
  // NEON's fmin and fmax propagate NaN.
  if (isa<arith::MaximumFOp, arith::MinimumFOp>(op) && !subtarget.hasFeature("neon"))
    return emitPropagatingNaN(isa<arith::MaximumFOp>(op) ? tile::max : tile::min, operand,
                              emitter(op->getOperand(1)));
  return {};
}

namespace {
struct ExpandMath : tile::impl::ExpandMathBase<ExpandMath> {
  void runOnOperation() override {
    CpuSubtarget subtarget = CpuSubtarget::get(getOperation());
    getOperation().walk([&](Operation *op) {
      if (!isa<arith::ExtFOp, arith::TruncFOp, arith::SIToFPOp, arith::MaximumFOp,
               arith::MinimumFOp>(op))
        return;
      Emitter emitter(op);
      if (Expr expansion = emitArithExpansion(emitter, subtarget, op)) {
        op->getResult(0).replaceAllUsesWith(expansion);
        op->erase();
      }
    });
    MathInstructions instructions{[&](Expr value, Expr exponent) {
      return emitScaleByPowerOfTwo(subtarget, value, exponent);
    }};
    if (failed(expandMathFunctions(getOperation(), instructions)))
      signalPassFailure();
  }
};
} // namespace
