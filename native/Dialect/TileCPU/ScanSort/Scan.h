// Inclusive prefix sums and products. A long f32 sum keeps its running total in f64, because adding
// every element to one f32 total gives an error that grows with the length.

#pragma once

#include "Dialect/Tile/IR/Tile.h"
#include "Dialect/Tile/Utils/View.h"
#include "Target/Target.h"

namespace tile {

/// Replaces the elements of `buffer` by their inclusive scan along `axis`. `combiner` must be
/// addition or multiplication.
void emitScan(const CpuSubtarget &subtarget, Combiner combiner, const View &buffer, int64_t axis);

} // namespace tile
