// The pass pipeline from the tile dialect to the LLVM dialect, for CPU targets.

#pragma once

#include "Pipelines/Stage.h"

namespace tile {

/// Returns the MLIR stages that follow `tile`, in order.
ArrayRef<Stage> getCpuStages();

/// Loads every dialect that the input or the output of a CPU stage may contain.
void loadDialects(MLIRContext &context);

} // namespace tile
