// A tile or tensor in global or shared memory, and its loads and stores.

#pragma once

#include "Conversion/TileToTileGPU/RegisterTile.h"
#include "Dialect/Tile/Utils/View.h"

namespace tile::simt {

enum class AccessKind : uint8_t { Read, Write };

struct MemoryTile {
  View view;
  /// The row length in bytes of a swizzled buffer, or 0 for an unswizzled one. The 16-byte chunks
  /// of each row are XOR-permuted, so that eight consecutive rows of a column are in different
  /// banks. A swizzled buffer is zero-padded to `getSwizzledShape`, and is therefore read without
  /// masks.
  int64_t swizzledRowBytes = 0;
  /// True if the buffer's user emits the barriers, so that its accesses need no markers.
  bool hasExplicitBarriers = false;

  bool isSwizzled() const { return swizzledRowBytes != 0; }
  /// Returns an axis with stride 1, preferring one whose extent may exceed 1; -1 if there is none.
  int64_t findContiguousAxis() const;

  /// Returns this tile with its axes selected as by `View::broadcastInDims`.
  MemoryTile broadcastInDims(ArrayRef<int64_t> axes, const Exprs &extents) const;
  /// Returns the strided slice that a `tile.load` or `tile.store` with these operands accesses.
  /// Requires an unswizzled buffer.
  MemoryTile createSlice(ArrayRef<int64_t> dims, const Exprs &offsets, const Exprs &strides,
                         const Exprs &extents) const;

  /// Emits the offset in `view.buffer`, in elements, of each register of `registerTile`.
  Exprs emitOffsets(const RegisterTile &registerTile) const;
  /// Emits the marker from which `tile-insert-barriers` finds hazards. All threads must reach it.
  /// `origins` are those of the accessed register tile.
  void emitAccessMarker(AccessKind kind, const Exprs &origins = {}) const;

  /// Loads the elements of `registerTile`. Those that are out of bounds are zero.
  Exprs load(const RegisterTile &registerTile, Type elementType) const;
  /// Stores the elements of `registerTile` that are in bounds, one replica of each.
  void store(const RegisterTile &registerTile, const Exprs &elements) const;

  /// These access one element of an unswizzled buffer. The caller emits the access marker.
  Expr loadElement(ArrayRef<Expr> coordinates, Type elementType) const;
  void storeElement(ArrayRef<Expr> coordinates, Expr value) const;
};

} // namespace tile::simt
