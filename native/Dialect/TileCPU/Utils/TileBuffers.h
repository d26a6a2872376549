// The layout of tiles in CPU memory, and the axes of a layout that are worth vectorizing.

#pragma once

#include "Dialect/Tile/Utils/View.h"
#include "Dialect/TileCPU/IR/TileCPU.h"
#include "Support/SizeThresholds.h"

namespace tile {

/// The size of a cache line on every supported CPU.
inline constexpr int64_t kCacheLineBytes = 64;

inline int64_t getElementsPerCacheLine(Type elementType) {
  return kCacheLineBytes * CHAR_BIT / elementType.getIntOrFloatBitWidth();
}

/// Returns true if integers of `type` wrap exactly as addresses do, so that an offset computed in
/// that type may be reassociated.
inline bool hasAddressWidth(Type type) { return type.isIndex() || type.isInteger(64); }

/// Returns the largest extent that `kernel` does not vectorize. It is `kMaxUnvectorizedExtent`,
/// unless the schedule raises it so that short rows are reduced with one row per lane.
int64_t getMaxUnvectorizedExtent(func::FuncOp kernel);

/// Returns true if the static upper bound of `extent` is too small to vectorize its axis.
inline bool isShortExtent(Expr extent) {
  return extent.getStaticUpperBound() <= getMaxUnvectorizedExtent(extent.getEmitter().kernel);
}

/// Returns the innermost axis of `view` that has stride 1 or -1 and is not short, or -1 if there is
/// none. Vectors along that axis need no gather.
int64_t findLongContiguousAxis(const View &view);

/// Returns the innermost axis of `view` that has stride 1 and is short, yet longer than
/// `kMaxUnvectorizedExtent`, or -1 if there is none. The other axes of such a view have strides too
/// large for shuffled loads, so vectorizing one of them requires a transpose.
int64_t findShortContiguousAxis(const View &view);

/// Allocates a buffer that fits a tile with any run-time values of `extents`. Short axes are laid
/// out outermost, and rows are padded to avoid cache conflicts.
View allocateTileBuffer(Emitter &emitter, Type elementType, const Exprs &extents);

} // namespace tile
