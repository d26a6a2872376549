// The blocking and packing parameters of a matmul `C += A @ B`, in the terms of BLIS:
//
//   - B is divided into KC x NC blocks, and each block into micro-panels of NR columns.
//   - A is divided into micro-panels of MR rows.
//   - The micro-kernel multiplies one micro-panel of each into an MR x NR register tile of C.
//
// With a dot-product instruction, each 32-bit word of a micro-panel contains a group of elements
// that are adjacent along K, and the micro-kernel iterates over words.
//
// The scheduler selects the algorithm and the tile sizes. The parameters here depend on the strides
// that bufferization gives the operands, so they are selected during the lowering.

#pragma once

#include "Dialect/TileCPU/Matmul/BufferMatmul.h"
#include "Dialect/TileCPU/Utils/Intrinsics.h"

namespace tile {

struct RegisterTileShape {
  int64_t rowCount, vectorCount;
};

enum class RhsPacking : uint8_t {
  /// The micro-kernel reads each micro-panel of B in place.
  None,
  /// The first micro-kernel to read a micro-panel of B also packs it into L1 for the others.
  OnFirstUse,
  /// A whole KC x NC block is packed into L2 before any micro-kernel reads it.
  WholeBlock,
};

struct MatmulTiling {
  Type accumulatorType;
  /// The type that the micro-kernel loads: i32 with `dotInstruction`, else `accumulatorType`.
  Type wordType;
  std::optional<DotInstruction> dotInstruction;
  /// The number of elements along K in one word.
  int64_t groupSize;
  /// Whether a signed i8 A is biased by 128, as the instruction requires an unsigned left operand.
  bool hasLhsBias;

  /// The lanes of one vector of the register tile.
  int64_t laneCount;
  /// The full register tile, which has MR rows and `nr` columns.
  RegisterTileShape registerTile;
  int64_t nr, kc, nc;

  RhsPacking rhsPacking;
  /// Whether the next block or micro-panel of B is prefetched while the current one is multiplied.
  bool shouldPrefetchRhs;
  /// Whether the micro-kernel prefetches its tile of C before its loop over K.
  bool shouldPrefetchAccumulator;
};

MatmulTiling selectMatmulTiling(const CpuSubtarget &subtarget, const BufferMatmul &matmul);

} // namespace tile
