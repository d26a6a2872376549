// The pass pipeline from the tile dialect to the LLVM and NVVM dialects.

#pragma once

#include "Pipelines/Stage.h"

namespace tile {

/// Returns the MLIR stages that follow `tile`, in order.
ArrayRef<Stage> getGpuStages();

/// Loads the dialects that GPU modules use in addition to those of `loadDialects`.
void loadGpuDialects(MLIRContext &context);

} // namespace tile
