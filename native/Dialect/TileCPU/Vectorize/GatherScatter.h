// Vectorizes the `tile.gather` and `tile.scatter` ops of one row, with their padding, masks, bounds
// checks and atomic updates.
//
// The *interior* of the row is the range in which every uniform or linear index of a padded or
// checked access is in bounds. There, an access with only such indices is an ordinary strided load
// or store, and costs nothing extra.

#pragma once

#include "Dialect/Tile/IR/Tile.h"
#include "Dialect/TileCPU/Vectorize/FloorDivLoads.h"

namespace tile {

class GatherScatterLowering {
public:
  GatherScatterLowering(Emitter &emitter, RowValues &values, const ShiftedLoadGroups &shiftedLoads)
      : emitter(emitter), values(values), shiftedLoads(shiftedLoads) {}

  // Once per row.

  /// Emits the address computation of `op`, whose indices must be classified in `values`, and
  /// restricts the interior to where it is in bounds.
  void addAccess(GatherOp op);
  void addAccess(ScatterOp op);

  /// Returns the start and the end of the interior, after all accesses have been added. Both are
  /// null if no access restricts it. The range may be empty, or extend beyond the row.
  std::pair<Expr, Expr> emitInteriorBounds() const;

  /// Returns the row that `op` reads in the interior, if all its indices are uniform or linear.
  std::optional<StridedRow> getInteriorRow(GatherOp op) const;

  /// Returns the index of `op` that varies along the row, if there is just one and it has this
  /// form.
  std::optional<FloorDivIndex> getFloorDivIndex(GatherOp op) const {
    return accesses.at(op).floorDivIndex;
  }

  /// Records that `start + slice.index` is a multiple of `FloorDivIndex::kSubVectorLanes` for every
  /// unmasked slice.
  void setAlignedFloorDivStart(Expr start) { alignedFloorDivStart = start; }

  // Once per slice. `isInterior` guarantees that the current slice of `values` is in the interior.

  Expr emitLoad(GatherOp op, bool isInterior);
  void emitStore(ScatterOp op, bool isInterior);

private:
  struct Access {
    View tensor;
    ValueRange indices;
    std::optional<PaddingMode> paddingMode;
    /// The diagnostic ID of the bounds check of dimension 0, if the indices are checked.
    std::optional<uint64_t> checkId;
    /// The address that the uniform and linear indices select.
    StridedRow row = {};
    /// The dimensions whose indices `row` omits, because they need a vector.
    SmallVector<unsigned> varyingDims = {};
    std::optional<FloorDivIndex> floorDivIndex = {};
  };

  void analyzeIndices(Operation *op, Access access);
  void restrictInterior(LinearIndex index, Expr size);
  Expr getIndexOperand(Value index);
  Expr emitSliceMask(Value maskOperand);
  Expr emitBoundsChecks(const Access &access, Expr mask, bool isInterior);
  Expr emitLaneOffsets(const Access &access);
  Expr emitRemappedLoad(const Access &access);

  Emitter &emitter;
  RowValues &values;
  const ShiftedLoadGroups &shiftedLoads;
  DenseMap<Operation *, Access> accesses;
  /// The range in which the linear indices are in bounds, or null if there are none to test.
  Expr linearInBoundsStart, linearInBoundsEnd;
  /// Whether the uniform indices are in bounds, or null if there are none to test.
  Expr areUniformIndicesInBounds;
  Value alignedFloorDivStart;
};

} // namespace tile
