// Checks that the verifiers of the tile, tile_cpu and tile_gpu dialects share.

#pragma once

#include "Dialect/Tile/IR/Tile.h"

namespace tile {

/// Verifies that `axes` are axes of `type`, in strictly increasing order.
LogicalResult verifyAxes(Operation *op, ArrayRef<int64_t> axes, Type type);

/// Verifies that the scan lowerings support `combiner`.
LogicalResult verifyScanCombiner(Operation *op, Combiner combiner);

/// Verifies that a sort's `usedRange` is empty, or consists of a start and an end.
LogicalResult verifyUsedRange(Operation *op, ValueRange usedRange);

/// Associates a discardable attribute, given by the helper class that ODS generates for it, with
/// the op that it may be attached to.
template <typename Helper, typename Owner> struct AttributeOn {
  static constexpr StringLiteral kName = Helper::getNameStr();

  static LogicalResult verify(Operation *op) {
    if (!isa<Owner>(op))
      return op->emitOpError() << "has the attribute '" << kName << "', which is valid only on '"
                               << Owner::getOperationName() << "'";
    if (!Helper(op->getContext()).isAttrPresent(op))
      return op->emitOpError() << "has a value of the wrong type for '" << kName
                               << "': " << op->getAttr(kName);
    return success();
  }
};

/// Verifies that `attribute` of `op` matches one of `Rules`, each of which is an `AttributeOn`. A
/// pass would treat a misspelled or mistyped attribute as absent.
template <typename... Rules>
LogicalResult verifyDiscardableAttribute(Operation *op, NamedAttribute attribute) {
  for (auto [name, verify] : {std::pair(Rules::kName, &Rules::verify)...})
    if (attribute.getName() == name)
      return verify(op);
  return op->emitOpError() << "has the unknown attribute " << attribute.getName();
}

} // namespace tile
