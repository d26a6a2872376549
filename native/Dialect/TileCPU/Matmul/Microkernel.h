// The micro-kernel: the loop over K that keeps one register tile of C in vector registers.

#pragma once

#include "Dialect/TileCPU/Matmul/MatmulPacking.h"

namespace tile {

/// The product of one micro-panel of A with one or more micro-panels of B.
struct PanelProduct {
  /// The coordinates in A at which its micro-panel starts.
  Expr firstRow, firstK;
  /// The length of the micro-panels along K.
  Expr wordCount;
  /// The micro-panel of A, if A is packed.
  std::optional<View> packedLhs;
  RhsPanels rhs;
  /// The subview of C, which has at most MR rows.
  View accumulator;
  /// An i1 that is true if the previous contents of `accumulator` count as zero.
  Expr overwriteAccumulator;
  /// If set, the subview of B that the micro-kernel reads in place of `rhs`, and packs into `rhs`.
  std::optional<View> unpackedRhs = {};
  /// If set, the subview of B that is used next, which the micro-kernel prefetches.
  std::optional<View> nextRhsPanel = {};
};

class MicrokernelEmitter {
public:
  MicrokernelEmitter(const BufferMatmul &matmul, const MatmulTiling &tiling,
                     const MatmulPacker &packer)
      : emitter(matmul.getEmitter()), matmul(matmul), tiling(tiling), packer(packer) {}

  /// Emits the micro-kernel for the register tile of `shape` at `row` and `column` of
  /// `product.accumulator`. Rows past the last one repeat it. If `isMasked` is true, the last
  /// vector may extend past the last column.
  void emitRegisterTile(const PanelProduct &product, RegisterTileShape shape, Expr row, Expr column,
                        bool isMasked) const;

private:
  StridedRow emitLhsRow(const PanelProduct &product, Expr row) const;
  Exprs loadRhsRow(const PanelProduct &product, Expr panelOffset, Expr word,
                   ArrayRef<VectorSlice> slices) const;
  SmallVector<StridedRow> emitPrefetchColumns(const PanelProduct &product) const;
  void prefetchAccumulator(ArrayRef<StridedRow> rows) const;

  Emitter &emitter;
  const BufferMatmul &matmul;
  const MatmulTiling &tiling;
  const MatmulPacker &packer;
};

} // namespace tile
