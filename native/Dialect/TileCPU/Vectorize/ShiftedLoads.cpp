#include "Dialect/TileCPU/Vectorize/ShiftedLoads.h"

#include <numeric>

using namespace tile;

/// The depth, in ops, to which two offsets are compared. It bounds compile time, and exceeds the
/// depth of a stencil's address computation.
static constexpr int kMaxOffsetExprDepth = 14;

/// Splits `value` into a value and a 32-bit constant that sum to it. The value is null if `value`
/// is itself such a constant.
static std::pair<Value, int64_t> splitConstantTerm(Value value) {
  auto add = value.getDefiningOp<arith::AddIOp>();
  std::optional<int64_t> constant = getConstantIntValue(add ? add.getRhs() : value);
  if (!constant || !llvm::isInt<32>(*constant))
    return {value, 0};
  return {add ? add.getLhs() : Value(), *constant};
}

/// Returns true if `lhs` and `rhs` are the same result of the same pure op, on any operands.
static bool haveSameOperator(Value lhs, Value rhs) {
  auto lhsResult = dyn_cast<OpResult>(lhs), rhsResult = dyn_cast<OpResult>(rhs);
  if (!lhsResult || !rhsResult)
    return false;
  Operation *lhsOp = lhsResult.getOwner(), *rhsOp = rhsResult.getOwner();
  return lhsOp->getName() == rhsOp->getName() && !lhsOp->getNumRegions() &&
         isMemoryEffectFree(lhsOp) && lhsResult.getResultNumber() == rhsResult.getResultNumber() &&
         lhs.getType() == rhs.getType() && lhsOp->getAttrDictionary() == rhsOp->getAttrDictionary();
}

/// Returns `lhs - rhs` if the two expressions differ only in the constants that they add.
///
/// ValueBoundsConstraintSet::computeConstantDelta does not prove these differences. The offsets
/// contain products with run-time strides, clamps and casts through i64, which it treats as opaque,
/// and each row has its own copy of those ops until CSE runs.
static std::optional<int64_t> computeConstantDifference(Value lhs, Value rhs,
                                                        int maxDepth = kMaxOffsetExprDepth) {
  if (lhs == rhs)
    return 0;
  auto [lhsBase, lhsConstant] = splitConstantTerm(lhs);
  auto [rhsBase, rhsConstant] = splitConstantTerm(rhs);
  if (!lhsBase || !rhsBase)
    return lhsBase == rhsBase ? std::optional(lhsConstant - rhsConstant) : std::nullopt;
  if (lhsBase != lhs || rhsBase != rhs)
    return computeConstantDifference(lhsBase, rhsBase, maxDepth).transform([&](int64_t difference) {
      return difference + lhsConstant - rhsConstant;
    });
  if (maxDepth == 0 || !haveSameOperator(lhs, rhs))
    return std::nullopt;

  // Differences propagate through 64-bit additions and casts. Other ops need equal operands.
  Operation *lhsOp = lhs.getDefiningOp(), *rhsOp = rhs.getDefiningOp();
  bool isAdditive = isa<arith::AddIOp, arith::IndexCastOp>(lhsOp) &&
                    hasAddressWidth(lhs.getType()) &&
                    hasAddressWidth(lhsOp->getOperand(0).getType());
  int64_t totalDifference = 0;
  for (auto [lhsOperand, rhsOperand] : llvm::zip(lhsOp->getOperands(), rhsOp->getOperands())) {
    auto difference = computeConstantDifference(lhsOperand, rhsOperand, maxDepth - 1);
    if (!difference || (*difference != 0 && !isAdditive))
      return std::nullopt;
    totalDifference += *difference;
  }
  return totalDifference;
}

void ShiftedLoadGroups::addRow(const StridedRow &row, int64_t lanes) {
  if (!row.stride.isConstant(1) ||
      lanes != getElementsPerCacheLine(getElementTypeOrSelf(row.buffer)))
    return;
  for (auto [groupIndex, group] : llvm::enumerate(groups)) {
    if (getUnderlyingBuffer(group.baseRow.buffer) != getUnderlyingBuffer(row.buffer))
      continue;
    std::optional<int64_t> shift = computeConstantDifference(row.offset, group.baseRow.offset);
    if (!shift || std::max(group.maxShift, *shift) - std::min(group.minShift, *shift) > lanes)
      continue;
    group.minShift = std::min(group.minShift, *shift);
    group.maxShift = std::max(group.maxShift, *shift);
    members[{row.buffer, row.offset}] = {groupIndex, *shift};
    return;
  }
  members[{row.buffer, row.offset}] = {groups.size(), 0};
  groups.push_back({row, lanes});
}

bool ShiftedLoadGroups::hasShiftedRows() const {
  return llvm::any_of(groups, [](const Group &group) { return group.minShift != group.maxShift; });
}

/// A group needs three loads: the slice at its middle shift, and one register at each end of its
/// range. Each member emits the loads that it uses, and CSE removes the duplicates.
///
///   minShift   middleShift                            maxShift + slice.lanes
///   |          |------------- middle -------------|          |
///   |----- left edge -----|              |---- right edge ---|
Expr ShiftedLoadGroups::load(const StridedRow &row, const VectorSlice &slice) const {
  auto member = members.find({row.buffer, row.offset});
  if (member == members.end() || slice.mask)
    return row.load(slice);
  auto [baseRow, lanes, minShift, maxShift] = groups[member->second.groupIndex];
  if (minShift == maxShift || slice.lanes <= lanes)
    return row.load(slice);

  int64_t shift = member->second.shift, middleShift = std::midpoint(minShift, maxShift);
  Expr middle = baseRow.load({slice.index + middleShift, slice.lanes, {}});
  if (shift == middleShift)
    return middle;
  int64_t edgeStart = shift < middleShift ? minShift : maxShift + slice.lanes - lanes;
  Expr edge = baseRow.load({slice.index + edgeStart, lanes, {}});
  auto getSourceLane = [&](int64_t lane) {
    int64_t element = shift + lane;
    bool isInMiddle = element >= middleShift && element < middleShift + slice.lanes;
    // For the outermost rows, the edge is one whole register of the result, and needs no shuffle.
    bool isWholeEdge =
        (shift == minShift && lane < lanes) || (shift == maxShift && element >= edgeStart);
    return isInMiddle && !isWholeEdge ? element - middleShift : slice.lanes + element - edgeStart;
  };
  return middle.shuffle(slice.lanes, getSourceLane, edge);
}
