// Code motion, for passes that require a value earlier than it is defined.

#pragma once

#include "Dialect/Tile/Utils/Emitter.h"

namespace tile {

/// Returns the operands of `op`, and the values that its regions capture.
SetVector<Value> collectUsedValues(Operation *op);

/// Makes `values` available before `point`, by moving the ops of its block that compute them. Fails
/// without changing the IR if they depend on `point` or on a write, or if a load would move above a
/// write or a run-time check.
LogicalResult hoistDefinitionsAbove(ValueRange values, Operation *point);

/// Clones the ops within `scope` that compute `value` to the insertion point of `emitter`, and
/// returns the copy of `value`. `isComputableFrom` must accept `value` for `scope`. `mapping`
/// substitutes block arguments, and records the clones so that later calls reuse them.
Expr rematerialize(Emitter &emitter, Value value, Region &scope, IRMapping &mapping);

} // namespace tile
