#include "Dialect/TileCPU/Utils/Intrinsics.h"

using namespace tile;

static constexpr int64_t kAvx512RegisterBits = 512;
/// The number of 32-bit lanes in an AVX2 register.
static constexpr int64_t kAvx2Lanes = 8;
/// _MM_FROUND_CUR_DIRECTION: the rounding operand that selects the mode in MXCSR.
static constexpr int64_t kCurrentRoundingMode = 4;

static Expr emitIntrinsicCall(StringRef name, Type resultType, const Exprs &arguments) {
  Emitter &emitter = arguments[0].getEmitter();
  auto call = LLVM::CallIntrinsicOp::create(emitter, resultType, emitter.getStringAttr(name),
                                            toValues(arguments));
  return emitter(call.getResult(0));
}

Expr tile::emitScaleByPowerOfTwo(const CpuSubtarget &subtarget, Expr value, Expr exponent) {
  int64_t registerLanes = kAvx512RegisterBits / value.getBitWidth();
  if (!subtarget.hasFeature("avx512f") || value.getLaneCount() < registerLanes)
    return {};
  Emitter &emitter = value.getEmitter();
  Expr allLanes = emitter.materialize(-1, emitter.getIntegerType(registerLanes));
  Expr roundingMode = emitter.materialize(kCurrentRoundingMode, emitter.getI32Type());
  StringRef name = value.getBitWidth() == 32 ? "llvm.x86.avx512.mask.scalef.ps.512"
                                             : "llvm.x86.avx512.mask.scalef.pd.512";
  Exprs results;
  for (int64_t start = 0; start < value.getLaneCount(); start += registerLanes) {
    Expr part = value.slice(start, registerLanes);
    results.push_back(emitIntrinsicCall(
        name, part.getType(),
        {part, exponent.slice(start, registerLanes), part, allLanes, roundingMode}));
  }
  return concatenateVectors(results);
}

Expr tile::emitTableLookup(const CpuSubtarget &subtarget, Expr table, Expr indices) {
  assert(table.getLaneCount() == kLookupTableSize && table.getElementType().isF32() &&
         "the table must fill one register with f32");
  if (!subtarget.hasFeature("avx512f") || indices.getLaneCount() < kLookupTableSize)
    return {};
  Exprs results;
  for (int64_t start = 0; start < indices.getLaneCount(); start += kLookupTableSize)
    results.push_back(emitIntrinsicCall("llvm.x86.avx512.permvar.sf.512", table.getType(),
                                        {table, indices.slice(start, kLookupTableSize)}));
  return concatenateVectors(results);
}

Expr DotInstruction::emitAccumulate(Expr accumulator, Expr lhs, Expr rhs) const {
  Emitter &emitter = accumulator.getEmitter();
  auto operandType = VectorType::get(accumulator.getLaneCount() * groupSize, elementType);
  Expr lhsElements = emitter(LLVM::BitcastOp::create(emitter, operandType, lhs).getResult());
  Expr rhsElements = emitter(LLVM::BitcastOp::create(emitter, operandType, rhs).getResult());
  Type type = accumulator.getType();
  if (hasAccumulatorOperand)
    return emitIntrinsicCall(intrinsic, type, {accumulator, lhsElements, rhsElements});
  return accumulator + emitIntrinsicCall(intrinsic, type, {lhsElements, rhsElements});
}

std::optional<DotInstruction> DotInstruction::find(const CpuSubtarget &subtarget, Type lhsType,
                                                   Type rhsType, bool isUnsignedRhs,
                                                   Type accumulatorType) {
  if (!subtarget.hasFeature("avx2") || subtarget.vectorLanes < kAvx2Lanes)
    return std::nullopt;
  bool isAvx2Width = subtarget.vectorLanes == kAvx2Lanes;
  std::string vectorBits = std::to_string(subtarget.vectorLanes * 32);
  if (lhsType.isBF16() && rhsType.isBF16() && accumulatorType.isF32() &&
      subtarget.hasFeature("avx512bf16"))
    return DotInstruction{2, lhsType, "llvm.x86.avx512bf16.dpbf16ps." + vectorBits};
  if (!lhsType.isInteger(8) || !rhsType.isInteger(8) || !accumulatorType.isInteger(32))
    return std::nullopt;
  bool hasVnni =
      subtarget.hasFeature("avx512vnni") || (subtarget.hasFeature("avxvnni") && isAvx2Width);
  if (hasVnni && !isUnsignedRhs)
    return DotInstruction{4, lhsType, "llvm.x86.avx512.vpdpbusd." + vectorBits};
  // Bytes of either signedness fit the signed 16-bit operands of pmaddwd.
  return DotInstruction{2, IntegerType::get(accumulatorType.getContext(), 16),
                        isAvx2Width ? "llvm.x86.avx2.pmadd.wd" : "llvm.x86.avx512.pmaddw.d.512",
                        /*hasAccumulatorOperand=*/false};
}
