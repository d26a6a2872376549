// This does not use MLIR's ValueBoundsConstraintSet, which has no model for `arith.minsi`. It also
// builds a constraint system for each query, which takes about 100 times as long as this traversal,
// and the code generators query the bound of every loop that they emit.

#include "Analysis/Bounds.h"

using namespace tile;

/// Returns true if both operands of `op` are upper bounds of its result.
static bool isBoundedByOperands(Operation *op) {
  return isa_and_present<AssumeUpperBoundOp, arith::MinSIOp>(op);
}

int64_t tile::getStaticUpperBound(Value value) {
  if (APInt constant; matchPattern(value, m_ConstantInt(&constant)))
    return constant.getSExtValue();
  Operation *op = value.getDefiningOp();
  if (!isBoundedByOperands(op))
    return INT64_MAX;
  return std::min(getStaticUpperBound(op->getOperand(0)), getStaticUpperBound(op->getOperand(1)));
}

Value tile::stripUpperBounds(Value value) {
  while (auto assumption = value.getDefiningOp<AssumeUpperBoundOp>())
    value = assumption.getValue();
  return value;
}

Value tile::buildInvariantUpperBound(ImplicitLocOpBuilder &builder, Value extent,
                                     function_ref<bool(Value)> isInvariant) {
  if (isInvariant(extent))
    return extent;
  // Collapsing two dimensions of a loop nest creates selects and products of extents.
  Operation *op = extent.getDefiningOp();
  if (!isBoundedByOperands(op) && !isa_and_present<arith::SelectOp, arith::MulIOp>(op))
    return {};

  ValueRange operands = op->getOperands().take_back(2);
  Value lhs = buildInvariantUpperBound(builder, operands[0], isInvariant);
  Value rhs = buildInvariantUpperBound(builder, operands[1], isInvariant);
  if (isBoundedByOperands(op)) {
    if (lhs && rhs)
      return builder.createOrFold<arith::MinSIOp>(lhs, rhs);
    return lhs ? lhs : rhs;
  }
  if (!lhs || !rhs)
    return {};
  if (isa<arith::SelectOp>(op))
    return builder.createOrFold<arith::MaxSIOp>(lhs, rhs);
  return builder.createOrFold<arith::MulIOp>(lhs, rhs);
}
