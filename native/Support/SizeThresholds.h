// The extents at which the CPU passes switch to different code. A pass sees only the static upper
// bound of an extent, so the scheduler rounds each extent up to the next of these thresholds.

#pragma once

#include <cstdint>

namespace tile {

/// An axis of at most this many elements fills too few lanes, so another axis is vectorized.
inline constexpr int64_t kMaxUnvectorizedExtent = 4;

/// In a row of at most this many elements, the masked ends and the horizontal reduction cost more
/// than the main loop.
inline constexpr int64_t kMaxShortRowLength = 128;

/// A matmul with at most this many rows (M) reuses its right operand too little to amortize
/// packing.
inline constexpr int64_t kMaxSkinnyM = 16;

/// A matmul with at most this many rows (M) is memory-bound on its right operand.
inline constexpr int64_t kMaxMemoryBoundM = 128;

} // namespace tile
