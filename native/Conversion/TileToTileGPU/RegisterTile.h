// The sub-tile that a thread block has in its registers at one time, and its bounds masks.

#pragma once

#include "Conversion/TileToTileGPU/LinearLayout.h"

namespace tile::simt {

/// The position of a sub-tile within its tile. The element values are passed separately, as `Exprs`
/// indexed by register. In every mask that this class returns, null means true.
class RegisterTile {
public:
  /// Emits the calling thread's coordinates. `extents` is the run-time shape of the whole tile, and
  /// `origins` the coordinates of the sub-tile's first element. An axis with a null or missing
  /// extent is never masked. An axis with a null or missing origin starts at 0, and `layout` must
  /// cover it.
  RegisterTile(Emitter &emitter, LinearLayout layout, Exprs extents = {}, Exprs origins = {});

  Emitter &emitter;
  LinearLayout layout;
  Exprs extents, origins;

  int64_t getRegisterCount() const { return layout.getRegisterCount(); }
  /// Returns true if this sub-tile is the whole tile.
  bool isWholeTile() const;

  /// Emits the tile coordinate on `axis` of the calling thread's register 0, as an index.
  Expr emitBaseCoordinate(int64_t axis) const;
  Expr emitCoordinate(int64_t registerIndex, int64_t axis) const {
    return emitBaseCoordinate(axis) + layout.getRegisterOffset(registerIndex, axis);
  }

  /// Emits the mask that is true if the element in `registerIndex` is within `extents`.
  Expr emitInBoundsMask(int64_t registerIndex) const;
  /// Like the overload above, but tests only `axis`.
  Expr emitInBoundsMask(int64_t registerIndex, int64_t axis) const;
  /// Emits the mask that selects one thread among those with replicas of the same elements.
  Expr emitOwnerMask() const;

  /// Returns this sub-tile with its axes selected as by `LinearLayout::project`.
  RegisterTile project(ArrayRef<int64_t> axes) const;
  /// Returns this sub-tile with no bounds masks.
  RegisterTile dropMasks() const { return {emitter, layout, {}, origins}; }

private:
  /// Per axis, the coordinate of the thread's register 0 within the sub-tile, as an i32.
  Exprs threadCoordinates;
  /// Per axis, the distance from that coordinate to the extent, as an i32; null if it is unmasked.
  Exprs remainingExtents;
  /// Per axis, a power of two that divides the extent. An aligned group of this many elements is
  /// entirely in or out of bounds, so it shares one comparison.
  SmallVector<int64_t> maskGranularities;
};

/// Emits loops over the sub-tiles that `layout` covers, and calls `emitBody` in the innermost loop.
/// `maxShape` is the tile's static upper bound, and `extents` its run-time shape.
void forEachRegisterTile(Emitter &emitter, const LinearLayout &layout, ArrayRef<int64_t> maxShape,
                         const Exprs &extents, function_ref<void(const RegisterTile &)> emitBody);

/// Emits `emitBody` inside an scf.if on `predicate`, or unconditionally if `predicate` is null.
void emitPredicated(Expr predicate, function_ref<void()> emitBody);
/// Like the overload above, but returns the result of `emitValue`, or `falseValue` where
/// `predicate` is false.
Expr emitPredicated(Expr predicate, function_ref<Expr()> emitValue, Expr falseValue);

} // namespace tile::simt
