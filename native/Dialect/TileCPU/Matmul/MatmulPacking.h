// Packs the operands of a matmul into the micro-panels that the micro-kernel reads.

#pragma once

#include "Dialect/TileCPU/Matmul/MatmulTiling.h"
#include "Dialect/TileCPU/Utils/VectorMemoryOps.h"

namespace tile {

/// A sequence of micro-panels of B. Word `k` of column `j` of the micro-panel that starts at column
/// `n` is `buffer[offset + n * columnStride + k * wordStride + j]`.
struct RhsPanels {
  Value buffer;
  Expr offset, wordStride, columnStride;

  /// Returns the micro-panels of `rhs` in place. Its rows must be contiguous.
  static RhsPanels fromView(const View &rhs);
};

class MatmulPacker {
public:
  MatmulPacker(const CpuSubtarget &subtarget, const BufferMatmul &matmul,
               const MatmulTiling &tiling)
      : emitter(matmul.getEmitter()), subtarget(subtarget), matmul(matmul), tiling(tiling) {}

  /// Returns true if A is contiguous along M, so that packing it is a transposition.
  bool isLhsTransposed() const;
  /// Copies `lhs`, a subview of A, into rows of contiguous words. Returns nothing if the
  /// micro-kernel can read A in place.
  std::optional<View> packLhsIfNeeded(const View &lhs) const;

  /// Allocates the micro-panels for `rhs`, a subview of B.
  RhsPanels allocatePanels(const View &rhs) const;
  /// Copies `rhs` into `panels`, which `allocatePanels` must have returned for it.
  void packRhs(const View &rhs, const RhsPanels &panels) const;
  /// Packs `rhs`, unless at run time its rows are so close together that packing would not pay.
  RhsPanels packRhsIfNeeded(const View &rhs) const;

  /// Loads the columns `slice` of row `word` of the packed form of `rhs`, directly from `rhs`.
  Expr loadRhsWords(const View &rhs, Expr word, const VectorSlice &slice) const;
  /// Emits the number of words that contain `k` elements along K.
  Expr emitWordCount(Expr k) const { return (k + (tiling.groupSize - 1)) / tiling.groupSize; }
  /// Emits the offset in `panels.buffer` of word 0 of `column`.
  Expr emitColumnOffset(const RhsPanels &panels, Expr column) const;
  /// Converts elements of an operand to the type that the micro-kernel multiplies.
  Expr widenElements(Expr elements, bool isUnsigned) const;

private:
  View packRowsIntoWords(const View &source, bool isUnsigned, int64_t xorMask) const;
  void packColumnMajorRhs(const View &rhs, const RhsPanels &panels) const;
  void packRowMajorRhs(const View &rhs, const RhsPanels &panels) const;
  void storeBiasCorrections(const View &rhs, const RhsPanels &panels) const;

  Emitter &emitter;
  const CpuSubtarget &subtarget;
  const BufferMatmul &matmul;
  const MatmulTiling &tiling;
};

} // namespace tile
