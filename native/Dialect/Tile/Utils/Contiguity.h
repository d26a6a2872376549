// Finds the axes along which consecutive elements are adjacent in memory. Only strides that are
// known at compile time count.

#pragma once

#include "Dialect/Tile/Utils/View.h"

namespace tile {

/// Returns true if the type of `memref` has stride 1 in dimension `dim`.
bool isContiguousDim(Value memref, int64_t dim);

/// Returns the innermost axis of `view` that has stride 1, or -1 as well if `allowReversed`, and
/// whose extent satisfies `isEligible`. Returns -1 if there is no such axis.
int64_t findContiguousAxis(const View &view, function_ref<bool(Expr extent)> isEligible,
                           bool allowReversed = false);

} // namespace tile
