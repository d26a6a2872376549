#include "Dialect/Tile/Utils/Hoisting.h"
#include "Analysis/Invariance.h"

using namespace tile;

SetVector<Value> tile::collectUsedValues(Operation *op) {
  SetVector<Value> values(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), values);
  return values;
}

static bool mayWrite(Operation *op) {
  auto effects = getEffectsRecursively(op);
  return !effects || llvm::any_of(*effects, [](const MemoryEffects::EffectInstance &effect) {
    return isa<MemoryEffects::Write>(effect.getEffect());
  });
}

// `mlir::moveValueDefinitions` does not apply, because it rejects every op that has a memory
// effect, and the operands of a matmul's epilogue are loads.
LogicalResult tile::hoistDefinitionsAbove(ValueRange values, Operation *point) {
  SetVector<Operation *> slice;
  SmallVector<Value> worklist(values);
  while (!worklist.empty()) {
    Operation *op = worklist.pop_back_val().getDefiningOp();
    if (!op || op->getBlock() != point->getBlock() || op->isBeforeInBlock(point) ||
        !slice.insert(op))
      continue;
    if (op == point || mayWrite(op))
      return failure();
    // A load from a tile has no memory effect, but may depend on a preceding bounds check.
    if (containsOp<LoadOp, GatherOp>(op) && (mayWrite(point) || hasOpBetween(point, op, mayWrite)))
      return failure();
    llvm::append_range(worklist, collectUsedValues(op));
  }
  SmallVector<Operation *> ops(slice.takeVector());
  llvm::sort(ops, [](Operation *lhs, Operation *rhs) { return lhs->isBeforeInBlock(rhs); });
  for (Operation *op : ops)
    op->moveBefore(point);
  return success();
}

Expr tile::rematerialize(Emitter &emitter, Value value, Region &scope, IRMapping &mapping) {
  Operation *op = value.getDefiningOp();
  if (op && !mapping.contains(value) && scope.isAncestor(op->getParentRegion())) {
    assert(isScalarArithmetic(op) && "only scalar arithmetic can be rematerialized");
    for (Value operand : op->getOperands())
      rematerialize(emitter, operand, scope, mapping);
    emitter.clone(*op, mapping);
  }
  return emitter(mapping.lookupOrDefault(value));
}
