// Emits the scalar body of a loop nest as vector code, for one row of its iteration space. The
// constructor emits the work that is invariant along the row (see RowValues.h), and each call of
// `emitSlice` or `emitOutputVectors` emits the work for one vector of elements.

#pragma once

#include "Dialect/TileCPU/Utils/VectorLoop.h"
#include "Dialect/TileCPU/Vectorize/GatherScatter.h"
#include "Dialect/TileCPU/Vectorize/LoopNest.h"

namespace tile {

class RowVectorizer {
public:
  /// Vectorizes the row of `nest` that starts at `indices` and runs along loop `axis`. The row must
  /// not be empty, since this emits its uniform loads.
  RowVectorizer(Emitter &emitter, const LoopNest &nest, const Exprs &indices, unsigned axis);
  RowVectorizer(const RowVectorizer &) = delete;

  /// The bounds of the row's interior (see GatherScatter.h), or null if it is the whole row.
  Expr interiorStart, interiorEnd;

  /// Returns the row that `op` reads in the interior, if all its indices are uniform or linear.
  std::optional<StridedRow> getInteriorRow(GatherOp op) const {
    return gatherScatter.getInteriorRow(op);
  }

  /// Groups the loads that read one row at small offsets, for slices longer than `lanes` (see
  /// ShiftedLoads.h). Returns true if there are any.
  bool groupShiftedLoads(int64_t lanes);

  /// Returns a loop over [`start`, `end`) whose unmasked slices are in the interior. Where that is
  /// profitable, they are aligned to the cache lines of an output or to a floor-divided index. The
  /// slices that are emitted afterward must come from this loop.
  VectorLoop createVectorLoop(Expr start, Expr end, int64_t lanes, int64_t unmaskedLanes);

  /// Emits the body for `slice`, and returns the vector for each of the nest's outputs without
  /// storing it. If `isInterior`, the slice must be in the interior, and needs no padding or bounds
  /// checks. The block arguments in `inputVectors` take those vectors instead of being loaded.
  Exprs emitOutputVectors(const VectorSlice &slice, bool isInterior,
                          DenseMap<Value, Expr> inputVectors);

  /// Emits the body for `slice`, and stores the outputs. For a reduction, returns the vector to
  /// combine into the accumulator; otherwise returns null.
  Expr emitSlice(const VectorSlice &slice, bool isInterior);

private:
  struct PrefetchStream {
    StridedRow row;
    /// The distance of the prefetches ahead of the loads, in elements.
    Expr distance;
  };

  void classifyBodyOp(Operation &op, const Exprs &indices, unsigned axis);
  void addGatherPrefetchStreams();
  void emitPrefetches(const VectorSlice &slice) const;

  Emitter &emitter;
  const LoopNest &nest;
  ShiftedLoadGroups shiftedLoads;
  RowValues values;
  GatherScatterLowering gatherScatter;
  /// The ops of the body that are emitted for each slice, in program order.
  SmallVector<Operation *> varyingOps;
  SmallVector<StridedRow> outputRows;
  /// The element of `outputRows` to which the loop is aligned for non-temporal stores, or null.
  const StridedRow *nonTemporalRow = nullptr;
  SmallVector<PrefetchStream> prefetchStreams;
};

} // namespace tile
