// Vector loads and stores at any stride, with optional masks.

#pragma once

#include "Dialect/TileCPU/Utils/TileBuffers.h"

namespace tile {

/// The `lanes` consecutive elements of a row that one vector contains, starting at element `index`.
struct VectorSlice {
  Expr index;
  int64_t lanes;
  /// The active lanes, or null if all lanes are active.
  Expr mask;
};

/// A one-dimensional sequence of elements, whose element `i` is `buffer[offset + i * stride]`.
struct StridedRow {
  Value buffer;
  Expr offset, stride;

  /// Returns the row of `view` that starts at `indices` and runs along `axis`. Missing trailing
  /// indices are zero.
  static StridedRow fromView(const View &view, ArrayRef<Expr> indices, unsigned axis);

  /// Returns the parallel row that starts `distance` elements later in `buffer`.
  StridedRow shiftBy(Expr distance) const { return {buffer, offset + distance, stride}; }

  Expr loadElement(Expr index) const;

  /// Loads `slice` with the cheapest instructions for the stride. Inactive lanes do not access
  /// memory, and are zero in the result.
  Expr load(const VectorSlice &slice) const;

  /// Stores the active lanes of `value` to `slice`. A scalar `value` is broadcast.
  void store(Expr value, const VectorSlice &slice) const;

  /// Stores `vector` at element `index`, bypassing the caches. The row must be contiguous, and the
  /// address must be aligned to the smaller of the vector and a cache line.
  void storeNonTemporal(Expr vector, Expr index) const;

  /// Returns the address of element `index` divided by the element size, for alignment tests. The
  /// row must be contiguous.
  Expr emitAddressInElements(Expr index) const;
};

/// Prefetches `buffer[offset]` into the L2 cache. `offset` may be out of bounds.
void emitPrefetch(Value buffer, Expr offset);

/// Loads `buffer[offset + laneOffsets[i]]` into each lane `i` of `mask`, and zero into the others.
/// A null `mask` selects all lanes.
Expr emitGather(Value buffer, Expr offset, Expr laneOffsets, Expr mask);

/// Stores each lane `i` of `mask` to `buffer[offset + laneOffsets[i]]`. A null `mask` selects all
/// lanes.
void emitScatter(Expr vector, Value buffer, Expr offset, Expr laneOffsets, Expr mask);

/// Returns the mask of the first `activeCount` of `lanes` lanes, or null if `activeCount` is a
/// constant that covers all lanes. `activeCount` may be negative, or exceed `lanes`.
Expr emitPrefixMask(Expr activeCount, int64_t lanes);

/// Returns `mask`, or an all-true mask of `lanes` lanes if `mask` is null.
Expr materializeMask(Emitter &emitter, Expr mask, int64_t lanes);

} // namespace tile
