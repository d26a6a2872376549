// Determines which inputs a scalar depends on, and so where it can be recomputed.

#pragma once

#include "Dialect/Tile/IR/Tile.h"

namespace tile {

/// Returns true if `op` has no regions, no memory effects and no tile operands or results, so that
/// a clone of it computes the same values at any program point.
bool isScalarArithmetic(Operation *op);

/// Returns true if scalar arithmetic alone computes `value` from constants, from values defined
/// outside `scope`, and from block arguments within `scope` that satisfy `isAvailable`.
bool isComputableFrom(Value value, Region &scope, function_ref<bool(BlockArgument)> isAvailable);

/// Returns true if scalar arithmetic alone computes `value` from the kernel's arguments, so that it
/// is the same throughout a call.
bool isCallInvariant(Value value);

} // namespace tile
