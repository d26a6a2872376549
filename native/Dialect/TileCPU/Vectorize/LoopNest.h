// The vectorizer's representation of a linalg.generic: an iteration space, a scalar body, and one
// strided view per operand.

#pragma once

#include "Dialect/Tile/Utils/View.h"

namespace tile {

/// Each operand's view has one axis per loop, with stride 0 along the loops that do not index it.
struct LoopNest {
  struct Input {
    View view;
    /// Whether to prefetch the tile of this tensor that is expected to be read next.
    bool shouldPrefetch = false;
  };

  struct Output {
    View view;
    /// The value of `body` that is stored or, for a reduction, combined into the output.
    Value result;
    /// Whether stores bypass the caches.
    bool isNonTemporal = false;
  };

  /// The scalar computation. Its leading arguments are the elements of `inputs`.
  Block *body;
  /// The trip count of each loop. There is at least one loop.
  Exprs extents;
  /// The value of `linalg.index` in the first iteration of each loop.
  Exprs starts;
  SmallVector<Input> inputs = {};
  /// The outputs that receive one element per iteration.
  SmallVector<Output> outputs = {};

  /// For a reduction: its loops, its output, and the op of `body` that updates the accumulator.
  SmallVector<int64_t> reductionAxes = {};
  std::optional<Output> reductionOutput = {};
  Operation *combiner = nullptr;

  /// Whether to prefetch ahead in the rows that the gathers of `body` read.
  bool shouldPrefetchGathers = false;

  /// Describes `op`, emitting the address computations of its operands. The indexing maps must
  /// consist of loop indices and zeros. If `op` is a reduction, its last output is the accumulator.
  static LoopNest fromGeneric(Emitter &emitter, linalg::GenericOp op);

  /// Returns the nest restricted to the box of `subExtents` iterations that starts at `subStarts`.
  LoopNest createSubNest(const Exprs &subStarts, const Exprs &subExtents) const;

  /// Merges outer loops into the innermost one where consecutive rows are adjacent in every
  /// operand. The merged loops remain, with an extent of 1.
  void collapseAxes();

  /// Applies `combiner` to two scalars or vectors.
  Expr emitCombiner(Expr lhs, Expr rhs) const;

  Emitter &getEmitter() const { return extents.front().getEmitter(); }
  int64_t getRank() const { return std::ssize(extents); }
  int64_t getMaxExtent(int64_t axis) const { return extents[axis].getStaticUpperBound(); }
  bool isReductionAxis(int64_t axis) const { return llvm::is_contained(reductionAxes, axis); }

  /// Returns true if the loops provably have the extents `otherExtents`.
  bool hasExtents(ArrayRef<Value> otherExtents) const;

  /// Returns true if `view` is broadcast along a long loop, so each element is read many times.
  bool isReused(const View &view) const;
  bool areAllInputsReused() const;
};

} // namespace tile
