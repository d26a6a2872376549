// Divisibility analysis of integer values, which proves the alignment of vector accesses.

#pragma once

#include "Dialect/Tile/IR/Tile.h"

namespace tile {

/// Returns a power of two that divides every run-time value of the integer `value`; 1 if none is
/// known. The facts come from constants and from the kernel's `tile.divisibility` attribute.
int64_t getKnownDivisor(Value value);

} // namespace tile
