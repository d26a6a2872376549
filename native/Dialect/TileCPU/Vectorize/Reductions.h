// Vectorizes a loop nest with reduction loops.
//
// Floating-point sums use blocked summation: an f32 accumulator receives a bounded number of terms,
// and is then added to an f64 total. The rounding error therefore does not grow with the length.

#pragma once

#include "Dialect/TileCPU/Vectorize/LoopNest.h"
#include "Target/Target.h"

namespace tile {

/// Emits the reduction `nest`, which overwrites its output. `identity` is the scalar identity
/// element of the combiner.
void vectorizeReduction(const CpuSubtarget &subtarget, LoopNest nest, Expr identity);

} // namespace tile
