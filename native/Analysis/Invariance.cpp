#include "Analysis/Invariance.h"

using namespace tile;

bool tile::isScalarArithmetic(Operation *op) {
  return !op->getNumRegions() && isMemoryEffectFree(op) &&
         llvm::none_of(op->getOperands(), isTile) && llvm::none_of(op->getResults(), isTile);
}

/// Returns true if every use-def path from `value` passes only through scalar arithmetic, until it
/// ends at a constant or at a value that satisfies `isInput`.
static bool isScalarFunctionOfInputs(Value value, function_ref<bool(Value)> isInput) {
  llvm::SmallSetVector<Value, 16> worklist;
  worklist.insert(value);
  for (size_t index = 0; index < worklist.size(); ++index) {
    if (isInput(worklist[index]))
      continue;
    Operation *op = worklist[index].getDefiningOp();
    if (!op || !isScalarArithmetic(op))
      return false;
    worklist.insert_range(op->getOperands());
  }
  return true;
}

bool tile::isComputableFrom(Value value, Region &scope,
                            function_ref<bool(BlockArgument)> isAvailable) {
  return isScalarFunctionOfInputs(value, [&](Value input) {
    auto argument = dyn_cast<BlockArgument>(input);
    return !scope.isAncestor(input.getParentRegion()) || (argument && isAvailable(argument));
  });
}

// This does not use the kernel as a scope, because `value` may be in a region that is still
// detached while it is being built.
bool tile::isCallInvariant(Value value) {
  return isScalarFunctionOfInputs(value, [](Value input) {
    auto argument = dyn_cast<BlockArgument>(input);
    return argument && isa_and_present<func::FuncOp>(argument.getOwner()->getParentOp());
  });
}
