// Expands transcendental functions with the same polynomials as on a CPU, except that f32 `exp2`
// uses the hardware instruction. A device kernel links no math library, so the cases that the CPU
// back end delegates to libm are expanded too: argument reduction of large angles, and `fmod`.
//
//   %y = tile.elementwise exp2 %x     =>   %y = llvm.call_intrinsic "llvm.nvvm.ex2.approx"(%x)
//   %r = arith.remf %a, %b                 %r = scf.while ...

#include "Dialect/Tile/Transforms/Math.h"
#include "Dialect/TileGPU/Transforms/Passes.h"

#include <numbers>

namespace tile {
#define GEN_PASS_DEF_EXPANDDEVICEMATH
#include "tablegen/TileGPU/Passes.h.inc"
} // namespace tile

using namespace tile;

static Expr emitExp2Instruction(Expr x) {
  Emitter &emitter = x.getEmitter();
  auto call = LLVM::CallIntrinsicOp::create(
      emitter, x.getType(), emitter.getStringAttr("llvm.nvvm.ex2.approx"), ValueRange{x});
  return emitter(call.getResult(0));
}

/// The binary expansion of `1 / (2 * pi)` in 64-bit words, most significant first. Word 0 is the
/// integer part.
// clang-format off
static constexpr uint64_t kInverseTwoPiWords[] = {
    0x0000000000000000, 0x28be60db9391054a, 0x7f09d5f47d4d3770, 0x36d8a5664f10e410,
    0x7f9458eaf7aef158, 0x6dc91b8e909374b8, 0x01924bba82746487, 0x3f877ac72c4a69cf,
    0xba208d7d4baed121, 0x3a671c09ad17df90, 0x4e64758e60d4ce7d, 0x272117e2ef7e4a0e,
    0xc7fe25fff7816603, 0xfbcbc462d6829b47, 0xdb4d9fb3c9f2c26d, 0xd3d18fd9a797fa8b,
    0x5d49eeb1faf97c5e, 0xcf41ce7de294a4ba, 0x9afed7ec47e35742, 0x1580cc11bf1edaea};
// clang-format on

/// The number of words at which the window can start, given the largest exponent of each type.
static constexpr size_t kF32WindowStartCount = 3, kF64WindowStartCount = 17;

static constexpr int64_t kF64MantissaBits = 52, kF64ExponentMask = 0x7ff, kF64ExponentBias = 1023;

/// Emits the Payne-Hanek argument reduction of `x`. With `|x| = mantissa * 2^exponent`, the first
/// `exponent` fraction bits of `1 / (2 * pi)` contribute only whole revolutions. The angle in
/// revolutions is therefore the fraction of `mantissa` times the 192-bit window after those bits.
static Angle emitLargeAngleReduction(Expr x) {
  Emitter &emitter = x.getEmitter();
  Type f64 = emitter.getF64Type(), i64 = emitter.getI64Type();
  constexpr int64_t kImplicitBit = int64_t{1} << kF64MantissaBits;
  Expr bits = x.cast<arith::ExtFOp>(f64).bitcastToInteger();
  Expr mantissa = (bits & (kImplicitBit - 1)) | kImplicitBit;
  Expr exponent =
      ((bits >> kF64MantissaBits) & kF64ExponentMask) - (kF64ExponentBias + kF64MantissaBits);
  Expr windowStart = exponent + 64;
  Expr startWord = windowStart >> 6, startBit = windowStart & 63;

  // The table is indexed with a chain of selects, so that it needs no memory.
  auto emitTableLookup = [&](size_t wordOffset) {
    Expr word = mantissa.withSameType(0);
    for (size_t index :
         llvm::seq(x.getBitWidth() == 64 ? kF64WindowStartCount : kF32WindowStartCount))
      word = select(emitEqual(startWord, index), kInverseTwoPiWords[index + wordOffset], word);
    return word;
  };
  // Returns the low and high halves of `mantissa` times word `wordOffset` of the window.
  auto emitPartialProduct = [&](size_t wordOffset) {
    Expr highBits = emitTableLookup(wordOffset) << startBit;
    // Two shifts are needed, since a shift by 64 is poison.
    Expr lowBits = emitTableLookup(wordOffset + 1) >> 1 >> (63 - startBit);
    auto product = arith::MulUIExtendedOp::create(emitter, mantissa, highBits | lowBits);
    return std::pair(emitter(product.getLow()), emitter(product.getHigh()));
  };
  Expr low0 = emitPartialProduct(0).first;
  auto [low1, high1] = emitPartialProduct(1);
  Expr high2 = emitPartialProduct(2).second;
  // `high:low` is the angle as a 128-bit fraction of a revolution.
  Expr low = low1 + high2, highWithoutCarry = low0 + high1;
  Expr high = highWithoutCarry + emitUnsignedLess(low, low1).cast<arith::ExtUIOp>(i64);

  // The top two bits, rounded to nearest, are the quadrant. The other bits, read as a signed
  // number, are the distance from that quadrant.
  Expr quadrant = (high + (int64_t{1} << 61)) >> 62;
  Expr shiftedHigh = high << 2;
  Expr distanceHigh = shiftedHigh | (low >> 62), distanceLow = low << 2;
  Expr lowAsFloat = distanceLow.cast<arith::UIToFPOp>(f64);
  Expr distance = fma(lowAsFloat, 0x1p-64, distanceHigh.cast<arith::SIToFPOp>(f64));
  // For a tiny negative distance those two terms cancel, so the low word is negated as an integer.
  Expr isTinyNegative = emitEqual(distanceHigh, -1);
  distance = select(isTinyNegative, (-distanceLow).cast<arith::UIToFPOp>(f64) * -0x1p-64, distance);

  // Adding `x - x` makes the result NaN if `x` is infinite or NaN.
  Expr radians = (distance * (std::numbers::pi * 0x1p-65)).cast<arith::TruncFOp>(x.getType());
  radians = radians + (x - x);
  quadrant = quadrant.cast<arith::TruncIOp>(emitter.getIntegerType(x.getBitWidth()));
  Expr isNegative = x < 0;
  return {select(isNegative, -radians, radians), select(isNegative, -quadrant, quadrant)};
}

/// Emits an scf.while that starts from `inits`, and returns its results.
static Exprs emitWhileLoop(const Exprs &inits, function_ref<Expr(const Exprs &)> emitCondition,
                           function_ref<Exprs(const Exprs &)> emitBody) {
  Emitter &emitter = inits.front().getEmitter();
  SmallVector<Value> operands = toValues(inits);
  auto loop =
      scf::WhileOp::create(emitter, ValueRange(operands).getTypes(), operands, nullptr, nullptr);
  OpBuilder::InsertionGuard guard(emitter);
  emitter.setInsertionPointToStart(loop.getBeforeBody());
  scf::ConditionOp::create(emitter, emitCondition(emitter.wrapValues(loop.getBeforeArguments())),
                           loop.getBeforeArguments());
  emitter.setInsertionPointToStart(loop.getAfterBody());
  scf::YieldOp::create(emitter, toValues(emitBody(emitter.wrapValues(loop.getAfterArguments()))));
  return emitter.wrapValues(loop.getResults());
}

/// Emits C's `fmod(lhs, rhs)` as a binary long division, in which every subtraction is exact.
static Expr emitExactRemainder(Expr lhs, Expr rhs) {
  Expr dividend = lhs.apply<math::AbsFOp>(), divisor = rhs.apply<math::AbsFOp>();
  // A NaN dividend makes both loop conditions false, and becomes the result.
  Expr isFinite = dividend < HUGE_VAL;
  Expr isDefined = isFinite & (divisor > 0);
  dividend = select(isDefined, dividend, NAN);

  Expr maxScaledDivisor = emitWhileLoop(
      {divisor}, [&](const Exprs &iterArgs) { return 2 * iterArgs[0] <= dividend; },
      [&](const Exprs &iterArgs) { return Exprs{2 * iterArgs[0]}; })[0];
  auto emitDivisionIteration = [&](const Exprs &iterArgs) {
    Expr remainder = iterArgs[0], scaledDivisor = iterArgs[1];
    Expr canSubtract = remainder >= scaledDivisor;
    return Exprs{select(canSubtract, remainder - scaledDivisor, remainder), scaledDivisor * 0.5};
  };
  Expr remainder = emitWhileLoop(
      {dividend, maxScaledDivisor}, [&](const Exprs &iterArgs) { return iterArgs[0] >= divisor; },
      emitDivisionIteration)[0];
  return emitBinary<math::CopySignOp>(remainder, lhs);
}

namespace {
struct ExpandDeviceMath : tile::impl::ExpandDeviceMathBase<ExpandDeviceMath> {
  void runOnOperation() override {
    MathInstructions instructions;
    instructions.exp2 = emitExp2Instruction;
    instructions.reduceLargeAngle = emitLargeAngleReduction;
    if (failed(expandMathFunctions(getOperation(), instructions)))
      return signalPassFailure();
    getOperation().walk([](arith::RemFOp op) {
      Emitter emitter(op);
      op.getResult().replaceAllUsesWith(
          emitExactRemainder(emitter(op.getLhs()), emitter(op.getRhs())));
      op.erase();
    });
  }
};
} // namespace
