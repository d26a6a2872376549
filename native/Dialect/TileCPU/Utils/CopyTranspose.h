// Vectorized copies between strided views, for stores, operand staging and matmul packing.

#pragma once

#include "Dialect/Tile/Utils/View.h"
#include "Target/Target.h"

namespace tile {

/// Emits the elementwise conversion of a loaded vector to the vector that is stored.
using ElementConverter = function_ref<Expr(Expr)>;

/// Copies `source` to `destination`, applying `convert` unless it is null. If the views are
/// contiguous along different axes, blocks are transposed in registers. The views must have equal
/// extents and must not overlap, because an element may be copied more than once.
void emitCopy(const CpuSubtarget &subtarget, const View &source, const View &destination,
              ElementConverter convert = {});

} // namespace tile
