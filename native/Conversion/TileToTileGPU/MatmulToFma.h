// The `fma` matmul algorithm: a loop over K in which each thread accumulates outer products into
// its own register block. It supports every element type, batch dimensions and dynamic shapes.

#pragma once

#include "Conversion/TileToTileGPU/TileStorage.h"

namespace tile::simt {

/// Returns an accumulator layout in which each thread's block is nearly square, which minimizes the
/// operand loads per FMA.
LinearLayout computeFmaLayout(MatmulOp op, int64_t threadCount);

/// Emits `accumulators + lhs @ rhs` for the elements of `resultTile`.
Exprs emitFmaMatmul(TileStorageMap &tiles, MatmulOp op, const RegisterTile &resultTile,
                    const Exprs &accumulators);

} // namespace tile::simt
