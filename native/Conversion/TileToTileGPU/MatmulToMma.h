// The `mma` matmul algorithm: fully unrolled `mma.sync` instructions on tensor cores.
//
// The fragments of `mma.sync.m16n8k16` are linear layouts. With Mi, Ni and Ki denoting bit i of
// each coordinate, their bases are:
//
//                    registers      lanes
//   A (16-bit)       K0 M3 K3       K1 K2 M0 M1 M2
//   B (16-bit)       K0 K3          K1 K2 N0 N1 N2
//   accumulator      N0 M3          N1 N2 M0 M1 M2
//
// If no warp bit is on N, the accumulator layout of one matmul is therefore the A layout of the
// next, and chained matmuls pass their intermediate result in registers.

#pragma once

#include "Conversion/TileToTileGPU/TileStorage.h"

namespace tile::simt {

/// Fails with a diagnostic unless the operands of `op` are statically shaped matrices whose element
/// types `mma.sync` supports.
LogicalResult verifyMmaOperands(MatmulOp op);

/// Returns the accumulator layout of `op`, which covers its whole result. The warps split M first
/// if `op` is chained, and otherwise have nearly square sub-tiles.
LinearLayout computeMmaLayout(MatmulOp op, int64_t threadCount);

/// Emits `accumulators + lhs @ rhs`. `resultLayout` must be the layout from `computeMmaLayout`.
Exprs emitMmaMatmul(TileStorageMap &tiles, MatmulOp op, const LinearLayout &resultLayout,
                    const Exprs &accumulators);

} // namespace tile::simt
