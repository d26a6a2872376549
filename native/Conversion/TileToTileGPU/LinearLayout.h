// Linear layouts: the mapping from (thread ID, register index) to the coordinates of a tile
// element.
//
// These are Triton's linear layouts restricted to bit permutations: each bit of the input sets at
// most one bit of one coordinate, so no XOR is needed to combine them.

#pragma once

#include "Dialect/TileGPU/Utils/Hardware.h"

namespace tile::simt {

/// Returns the number of bits that index `count` items: ceil(log2(count)), or 0 if `count` <= 1.
inline int64_t countIndexBits(int64_t count) {
  return llvm::Log2_64_Ceil(std::max<int64_t>(count, 1));
}

/// Returns the total number of coordinate bits of `maxShape`. A dynamic axis counts as more bits
/// than any layout can cover.
int64_t countCoordinateBits(ArrayRef<int64_t> maxShape);

/// Returns, for each of `rank` axes, its index in `axes`, or -1 if `axes` does not contain it.
SmallVector<int64_t> invertAxes(ArrayRef<int64_t> axes, size_t rank);

/// The contribution of one bit of a thread ID or register index: it adds `offset`, a power of two,
/// to the coordinate on `axis`. The default value is the zero vector.
struct BasisVector {
  int64_t axis = -1;
  int64_t offset = 0;

  bool operator==(const BasisVector &) const = default;

  /// Returns true for the zero vector. Threads whose IDs differ only in such bits have replicas of
  /// the same elements.
  bool isZero() const { return axis < 0; }
};

using Basis = SmallVector<BasisVector, 8>;

/// Bit `i` of a register index contributes `registerBasis[i]` to an element's coordinates, and bit
/// `i` of a thread ID contributes `threadBasis[i]`. The first `kLaneBits` thread bits select the
/// lane, and the others the warp.
///
/// A layout covers a power-of-two extent on each axis. A larger tile is stored in memory and
/// processed one `RegisterTile` at a time.
struct LinearLayout {
  /// Default register budget of one blocked tile, in elements per thread. It is a quarter of the
  /// register file, since several tiles are usually live together.
  static constexpr int64_t kDefaultMaxRegisterCount = 64;

  unsigned rank = 0;
  Basis registerBasis = {};
  Basis threadBasis = {};

  bool operator==(const LinearLayout &) const = default;

  /// Returns the rank-0 layout, in which every thread has a replica of the one element.
  static LinearLayout createScalar(int64_t threadCount);

  /// Returns a layout for coalesced accesses: each thread has `vectorWidth` adjacent elements along
  /// `contiguousAxis`, adjacent lanes have adjacent vectors, and different warps have different
  /// rows if there are enough. It covers `maxShape` if that takes at most `maxRegisterCount`
  /// registers.
  static LinearLayout createBlocked(ArrayRef<int64_t> maxShape, int64_t contiguousAxis,
                                    int64_t vectorWidth, int64_t threadCount,
                                    int64_t maxRegisterCount = kDefaultMaxRegisterCount);

  /// Returns the number of elements per thread.
  int64_t getRegisterCount() const { return int64_t{1} << registerBasis.size(); }
  ArrayRef<BasisVector> getLaneBasis() const { return ArrayRef(threadBasis).take_front(kLaneBits); }
  ArrayRef<BasisVector> getWarpBasis() const { return ArrayRef(threadBasis).drop_front(kLaneBits); }

  /// Returns the extent of `axis` that the registers of all threads cover together.
  int64_t getCoveredExtent(int64_t axis) const;
  bool coversAxis(int64_t axis, int64_t maxExtent) const {
    return ShapedType::isStatic(maxExtent) && maxExtent <= getCoveredExtent(axis);
  }
  bool coversShape(ArrayRef<int64_t> maxShape) const;

  /// Returns the offset along `axis` of register `registerIndex` from the thread's register 0.
  int64_t getRegisterOffset(int64_t registerIndex, int64_t axis) const;
  /// Returns the mask of the register-index bit that contributes `vector`, or 0 if there is none.
  int64_t getRegisterMask(BasisVector vector) const;

  /// Returns true if each thread has every element that it has in `other`, so that converting to
  /// `other` needs no communication between threads.
  bool isRegisterSupersetOf(const LinearLayout &other) const;
  /// Returns the register of this layout with the same element as `registerIndex` of `subset`.
  /// Requires `isRegisterSupersetOf(subset)`.
  int64_t mapRegisterFrom(const LinearLayout &subset, int64_t registerIndex) const;

  /// Returns the layout whose axis `i` is axis `axes[i]` of this one, or has extent 1 if `axes[i]`
  /// is -1. The register bits of omitted axes are removed, and their thread bits become zero
  /// vectors.
  LinearLayout project(ArrayRef<int64_t> axes) const;
  /// Returns the register of `project(axes)` that `registerIndex` is projected to.
  int64_t projectRegister(ArrayRef<int64_t> axes, int64_t registerIndex) const;
};

/// Builds the bases of a layout by assigning each coordinate bit of a shape once, lowest first.
class BasisAllocator {
public:
  explicit BasisAllocator(ArrayRef<int64_t> maxShape);

  /// Appends up to `bitCount` unassigned bits to `basis`, exhausting each of `axes` in order.
  /// Returns the shortfall: `bitCount` minus the number of bits appended.
  int64_t assignBits(Basis &basis, int64_t bitCount, ArrayRef<int64_t> axes);
  /// Like `assignBits`, but appends a zero vector for each bit of the shortfall.
  void assignBitsOrReplicate(Basis &basis, int64_t bitCount, ArrayRef<int64_t> axes);
  /// Completes `registerBasis`. If `coverShape` is true, it assigns all remaining bits. Otherwise
  /// it assigns only enough for the loads of one register tile to overlap.
  void assignOuterRegisterBits(Basis &registerBasis, bool coverShape, ArrayRef<int64_t> axes);

  int64_t getRemainingBits() const;

private:
  /// Bit counts, per axis.
  SmallVector<int64_t> assignedBits, totalBits;
};

} // namespace tile::simt
