// Explicit address computation, which both back ends use in place of multidimensional memrefs.

#pragma once

#include "Dialect/Tile/Utils/Emitter.h"

namespace tile {

/// A strided view of a flat buffer. Its element `(i, j)` is
/// `buffer[offset + i * strides[0] + j * strides[1]]`.
struct View {
  /// A memref of rank 1. Offsets into it may be negative, if a tensor has negative strides.
  Value buffer;
  Expr offset;
  Exprs extents, strides;

  /// Composes the subviews and casts that define `memref`.
  static View fromMemRef(Emitter &emitter, Value memref);
  /// Returns the row-major view of `buffer` with the shape `extents`.
  static View createContiguous(Emitter &emitter, Value buffer, const Exprs &extents);

  unsigned getRank() const { return extents.size(); }
  Type getElementType() const { return getElementTypeOrSelf(buffer); }
  /// Returns true if the kernel allocates the buffer, and false if it is one of the arguments.
  bool isScratch() const { return buffer.getDefiningOp<memref::AllocOp>(); }
  /// Emits a memref with the same elements, which `fromMemRef` converts back.
  Value toMemRef() const;

  /// Emits the offset in `buffer` of the element at `indices`. Omitted trailing indices are 0.
  Expr emitOffset(ArrayRef<Expr> indices) const;
  /// Returns the view with `newExtents` that starts at the element at `starts`.
  View createSubview(ArrayRef<Expr> starts, const Exprs &newExtents) const;
  /// Returns the view whose axis `i` is axis `axes[i]` of this one, or has stride 0 if `axes[i]` is
  /// -1.
  View broadcastInDims(ArrayRef<int64_t> axes, const Exprs &newExtents) const;

  /// These access one element of `buffer`, at an offset that `emitOffset` returned.
  Expr load(Expr elementOffset) const;
  void store(Expr value, Expr elementOffset) const;
};

/// Returns the kernel argument or the allocation that `memref` is a view of.
Value getUnderlyingBuffer(Value memref);

/// Emits the length to allocate for an axis of `extent`: a call-invariant upper bound. If there is
/// none, returns `extent`, which the pass that assigns memory then rejects.
Expr emitAllocationExtent(Expr extent);

/// Allocates a flat buffer with at least the product of `extents` elements, for any values that
/// they take during the call.
Value allocateFlatBuffer(Emitter &emitter, Type elementType, const Exprs &extents);

} // namespace tile
