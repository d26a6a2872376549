// Upper bounds of extents. They originate in constants, in `tile.assume_upper_bound`, and in the
// `arith.minsi` that clamps a tile to the end of its loop.

#pragma once

#include "Dialect/Tile/IR/Tile.h"

namespace tile {

/// Returns a constant upper bound of the signed integer `value`, or INT64_MAX if none is known.
int64_t getStaticUpperBound(Value value);

/// Returns the value that a chain of `tile.assume_upper_bound` ops forwards to `value`.
Value stripUpperBounds(Value value);

/// Returns an upper bound of the non-negative `extent` that is computed only from values that
/// satisfy `isInvariant`, or null if none is known. The result is `extent` itself if it is
/// invariant. Otherwise any new ops are created with `builder`.
Value buildInvariantUpperBound(ImplicitLocOpBuilder &builder, Value extent,
                               function_ref<bool(Value)> isInvariant);

} // namespace tile
