#include "Conversion/TileToTileGPU/LinearLayout.h"

#include <numeric>

using namespace tile;
using namespace tile::simt;

/// The coordinate bits of a dynamic axis: the most whose offsets fit in an int64_t.
static constexpr int64_t kUnboundedBits = 62;
/// Vectors per thread in one register tile of a larger tile. Four loads in flight hide most of the
/// memory latency, and keep the loop body small.
static constexpr int64_t kVectorsPerPartialTile = 4;

static bool isBitSet(int64_t bits, size_t bitIndex) { return (bits >> bitIndex) & 1; }

int64_t simt::countCoordinateBits(ArrayRef<int64_t> maxShape) {
  return BasisAllocator(maxShape).getRemainingBits();
}

SmallVector<int64_t> simt::invertAxes(ArrayRef<int64_t> axes, size_t rank) {
  SmallVector<int64_t> inverse(rank, -1);
  for (auto [index, axis] : llvm::enumerate(axes))
    if (axis >= 0)
      inverse[axis] = static_cast<int64_t>(index);
  return inverse;
}

BasisAllocator::BasisAllocator(ArrayRef<int64_t> maxShape) : assignedBits(maxShape.size()) {
  for (int64_t maxExtent : maxShape)
    totalBits.push_back(ShapedType::isStatic(maxExtent) ? countIndexBits(maxExtent)
                                                        : kUnboundedBits);
}

int64_t BasisAllocator::assignBits(Basis &basis, int64_t bitCount, ArrayRef<int64_t> axes) {
  for (int64_t axis : axes)
    for (; bitCount > 0 && assignedBits[axis] < totalBits[axis]; --bitCount)
      basis.push_back({axis, int64_t{1} << assignedBits[axis]++});
  return std::max<int64_t>(bitCount, 0);
}

void BasisAllocator::assignBitsOrReplicate(Basis &basis, int64_t bitCount, ArrayRef<int64_t> axes) {
  int64_t shortfall = assignBits(basis, bitCount, axes);
  basis.append(shortfall, BasisVector());
}

void BasisAllocator::assignOuterRegisterBits(Basis &registerBasis, bool coverShape,
                                             ArrayRef<int64_t> axes) {
  assignBits(registerBasis,
             coverShape ? getRemainingBits() : countIndexBits(kVectorsPerPartialTile), axes);
}

int64_t BasisAllocator::getRemainingBits() const {
  return std::reduce(totalBits.begin(), totalBits.end()) -
         std::reduce(assignedBits.begin(), assignedBits.end());
}

LinearLayout LinearLayout::createScalar(int64_t threadCount) {
  return {.threadBasis = Basis(countIndexBits(threadCount))};
}

LinearLayout LinearLayout::createBlocked(ArrayRef<int64_t> maxShape, int64_t contiguousAxis,
                                         int64_t vectorWidth, int64_t threadCount,
                                         int64_t maxRegisterCount) {
  assert(contiguousAxis >= 0 && contiguousAxis < std::ssize(maxShape) &&
         "contiguousAxis must be an axis of maxShape");
  // Both lists are ordered from the fastest-varying axis to the slowest.
  SmallVector<int64_t> axisOrder{contiguousAxis}, staticRowAxes;
  for (int64_t axis : llvm::reverse(llvm::seq<int64_t>(std::ssize(maxShape)))) {
    if (axis == contiguousAxis)
      continue;
    axisOrder.push_back(axis);
    if (ShapedType::isStatic(maxShape[axis]))
      staticRowAxes.push_back(axis);
  }

  LinearLayout layout{.rank = static_cast<unsigned>(maxShape.size())};
  BasisAllocator allocator(maxShape);
  int64_t registerBits = allocator.getRemainingBits() - countIndexBits(threadCount);
  allocator.assignBits(layout.registerBasis, std::min(countIndexBits(vectorWidth), registerBits),
                       contiguousAxis);
  allocator.assignBitsOrReplicate(layout.threadBasis, kLaneBits, axisOrder);
  // Warps split the rows first, so that a row reduction needs no shared memory.
  int64_t remainingWarpBits = allocator.assignBits(
      layout.threadBasis, countIndexBits(threadCount / kLaneCount), staticRowAxes);
  allocator.assignBitsOrReplicate(layout.threadBasis, remainingWarpBits, axisOrder);
  allocator.assignOuterRegisterBits(layout.registerBasis,
                                    registerBits <= countIndexBits(maxRegisterCount), axisOrder);
  return layout;
}

int64_t LinearLayout::getCoveredExtent(int64_t axis) const {
  int64_t maxCoordinate = 0;
  for (BasisVector vector : llvm::concat<const BasisVector>(registerBasis, threadBasis))
    if (vector.axis == axis)
      maxCoordinate |= vector.offset;
  return maxCoordinate + 1;
}

bool LinearLayout::coversShape(ArrayRef<int64_t> maxShape) const {
  assert(maxShape.size() == rank && "the shape and the layout must have the same rank");
  return llvm::all_of(llvm::seq(rank),
                      [&](unsigned axis) { return coversAxis(axis, maxShape[axis]); });
}

int64_t LinearLayout::getRegisterOffset(int64_t registerIndex, int64_t axis) const {
  int64_t offset = 0;
  for (auto [bitIndex, vector] : llvm::enumerate(registerBasis))
    if (vector.axis == axis && isBitSet(registerIndex, bitIndex))
      offset |= vector.offset;
  return offset;
}

int64_t LinearLayout::getRegisterMask(BasisVector vector) const {
  const BasisVector *match = llvm::find(registerBasis, vector);
  return match == registerBasis.end() ? 0 : int64_t{1} << (match - registerBasis.begin());
}

bool LinearLayout::isRegisterSupersetOf(const LinearLayout &other) const {
  auto isRegisterBit = [&](BasisVector vector) { return getRegisterMask(vector) != 0; };
  return threadBasis == other.threadBasis && llvm::all_of(other.registerBasis, isRegisterBit);
}

int64_t LinearLayout::mapRegisterFrom(const LinearLayout &subset, int64_t registerIndex) const {
  assert(isRegisterSupersetOf(subset) && "the element may belong to another thread");
  int64_t mappedIndex = 0;
  for (auto [bitIndex, vector] : llvm::enumerate(subset.registerBasis))
    if (isBitSet(registerIndex, bitIndex))
      mappedIndex |= getRegisterMask(vector);
  return mappedIndex;
}

LinearLayout LinearLayout::project(ArrayRef<int64_t> axes) const {
  SmallVector<int64_t> newAxes = invertAxes(axes, rank);
  auto projectVector = [&](BasisVector vector) {
    bool isKept = !vector.isZero() && newAxes[vector.axis] >= 0;
    return isKept ? BasisVector{newAxes[vector.axis], vector.offset} : BasisVector();
  };
  LinearLayout projection{.rank = static_cast<unsigned>(axes.size())};
  for (BasisVector vector : llvm::map_range(registerBasis, projectVector))
    if (!vector.isZero())
      projection.registerBasis.push_back(vector);
  llvm::append_range(projection.threadBasis, llvm::map_range(threadBasis, projectVector));
  return projection;
}

int64_t LinearLayout::projectRegister(ArrayRef<int64_t> axes, int64_t registerIndex) const {
  int64_t projectedIndex = 0, keptBitCount = 0;
  for (auto [bitIndex, vector] : llvm::enumerate(registerBasis))
    if (llvm::is_contained(axes, vector.axis))
      projectedIndex |= int64_t{isBitSet(registerIndex, bitIndex)} << keptBitCount++;
  return projectedIndex;
}
