// Vectorizes a loop nest without reduction loops.

#pragma once

#include "Dialect/TileCPU/Vectorize/LoopNest.h"
#include "Target/Target.h"

namespace tile {

/// Emits `nest` as scalar loops around one vector loop. `nest` must not be a reduction.
void vectorizeElementwise(const CpuSubtarget &subtarget, LoopNest nest);

} // namespace tile
