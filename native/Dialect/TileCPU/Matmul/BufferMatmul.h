// A matmul on buffers, as the code generator receives it.

#pragma once

#include "Dialect/Tile/Utils/View.h"

namespace tile {

/// `accumulator += lhs @ rhs`, or `C += A @ B`, on views of rank 2 with any strides and extents.
struct BufferMatmul {
  /// The rows of a padded `lhs` that contain no padding. They are read from the original tensor,
  /// and `lhs` leaves them uninitialized. Both have contiguous rows of the accumulator's type.
  struct Interior {
    /// The original tensor, indexed like `lhs`.
    View view;
    Expr firstRow, rowCount;
  };

  View lhs, rhs, accumulator;
  bool isUnsignedLhs = false, isUnsignedRhs = false;
  /// Whether `rhs` is a tensor that is stored as one contiguous micro-panel.
  bool isRhsPrepacked = false;
  /// Whether the schedule expects the tensors to come from beyond the L2 cache.
  bool exceedsL2Cache = false;
  /// An i1 that is true if the previous contents of `accumulator` count as zero.
  Expr overwriteAccumulator = {};
  /// If set, emits the epilogue for a subview of `accumulator`, under the condition `isComplete`.
  std::function<void(Expr isComplete, const Exprs &starts, const Exprs &extents)> emitEpilogue = {};
  std::optional<Interior> lhsInterior = {};

  Emitter &getEmitter() const { return accumulator.offset.getEmitter(); }
  Expr getM() const { return accumulator.extents[0]; }
  Expr getN() const { return accumulator.extents[1]; }
  Expr getK() const { return lhs.extents[1]; }
};

} // namespace tile
