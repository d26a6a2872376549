// Decomposes the indices of a gather in an accumulation loop into affine functions of the loop
// indices, from which tile-hoist-padding computes the box that the gather reads.
//
// ValueBoundsConstraintSet can bound the same indices, but it is much slower, and it does not
// provide the coefficients that determine whether a box is dense and whether two boxes can merge.

#pragma once

#include "Dialect/Tile/Utils/Emitter.h"

namespace tile {

/// `coefficient` times a `linalg.index`, an induction variable, or a loop-invariant value.
struct AffineTerm {
  /// The dimension of the `linalg.index`, if the variable is one.
  std::optional<uint64_t> genericAxis;
  /// The variable otherwise.
  Value value;
  int64_t coefficient;

  bool operator==(const AffineTerm &) const = default;
};

/// The set of indices `sum(terms) + c`, for every constant `c` in [`minConstant`, `maxConstant`].
struct AffineIndexRange {
  SmallVector<AffineTerm> terms;
  int64_t minConstant = 0, maxConstant = 0;

  /// Decomposes `index`, a value in the body of a linalg.generic within `loop`. Fails unless it is
  /// affine, with small coefficients.
  static std::optional<AffineIndexRange> decompose(Value index, scf::ForOp loop);

  /// Emits the smallest index in all iterations of `loop`, and the number of indices from there to
  /// the largest. `genericExtents` are the extents of the linalg.generic. The loops of `terms` must
  /// have step 1, bounds that are invariant in `loop`, and call-invariant bounds on their lengths.
  std::pair<Expr, Expr> emitStartAndSize(Emitter &emitter, scf::ForOp loop,
                                         ValueRange genericExtents) const;
};

/// Emits the upper bound minus the lower bound of `loop`, which may be negative.
Expr emitLoopLength(Emitter &emitter, scf::ForOp loop);

} // namespace tile
