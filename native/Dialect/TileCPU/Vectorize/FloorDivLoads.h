// Loads `x[i / 2^k]` without a gather, as upsampling and per-group quantization scales require.

#pragma once

#include "Dialect/TileCPU/Vectorize/RowValues.h"

namespace tile {

/// The quasi-affine index `(start + i) >> shift`, which is constant in groups of `2^shift` lanes.
struct FloorDivIndex {
  Expr start;
  int64_t shift;

  /// Bounds `shift`, so that a lane's index within its group fits an i32, and so that a size of up
  /// to `kMaxSize` can be shifted left without overflow.
  static constexpr int64_t kMaxShift = 20;
  static constexpr int64_t kMaxSize = 1LL << 40;
  /// The largest group, in lanes, for which shuffling contiguous loads is faster than broadcasts.
  static constexpr int64_t kMaxShuffledGroupSize = 4;
  /// Larger groups are loaded in sub-vectors of up to this many lanes, one AVX-512 register of f32.
  static constexpr int64_t kSubVectorLanes = 16;

  int64_t getGroupSize() const { return 1LL << shift; }

  /// Matches a right shift, by a constant, of a linear value with stride 1.
  static std::optional<FloorDivIndex> match(const RowValues &values, Value value);
};

/// Loads element `index` of `row` for each lane of `slice`, which must be unmasked and in bounds.
/// `isAligned` guarantees that `index.start + slice.index` is a multiple of `kSubVectorLanes`.
Expr emitFloorDivLoad(const StridedRow &row, FloorDivIndex index, const VectorSlice &slice,
                      bool isAligned);

} // namespace tile
