// Lowers `tile.matmul` with the algorithm that the scheduler has written on the op.

#pragma once

#include "Conversion/TileToTileGPU/TileStorage.h"

namespace tile::simt {

/// Fails with a diagnostic unless `op` specifies a GPU algorithm that supports its operands. The
/// other functions require this check to have succeeded.
LogicalResult verifyMatmulAlgorithm(MatmulOp op);

/// Returns the accumulator layout that the algorithm of `op` requires.
LinearLayout computeAccumulatorLayout(MatmulOp op);

void lowerMatmul(TileStorageMap &tiles, MatmulOp op);

} // namespace tile::simt
