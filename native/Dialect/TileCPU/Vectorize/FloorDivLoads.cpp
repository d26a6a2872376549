#include "Dialect/TileCPU/Vectorize/FloorDivLoads.h"

using namespace tile;

std::optional<FloorDivIndex> FloorDivIndex::match(const RowValues &values, Value value) {
  auto shiftOp = value.getDefiningOp<arith::ShRSIOp>();
  if (!shiftOp || !values.isLinear(shiftOp.getLhs()))
    return std::nullopt;
  LinearIndex dividend = values.getLinearIndex(shiftOp.getLhs());
  std::optional<int64_t> shift = getConstantIntValue(shiftOp.getRhs());
  if (!dividend.stride.isConstant(1) || !shift || *shift < 1 || *shift > kMaxShift)
    return std::nullopt;
  return FloorDivIndex{dividend.start, *shift};
}

/// The lanes `j`, `j + groupSize`, and so on read consecutive elements. This emits one short load
/// for each `j`, and interleaves the results.
static Expr emitInterleavedLoads(const StridedRow &row, FloorDivIndex index,
                                 const VectorSlice &slice) {
  int64_t groupSize = index.getGroupSize(), groupCount = slice.lanes / groupSize;
  Exprs loads;
  for (int64_t lane : llvm::seq(groupSize)) {
    Expr element = emitBinary<arith::ShRSIOp>(index.start + slice.index + lane, index.shift);
    loads.push_back(row.load({element, groupCount, {}}));
  }
  return concatenateVectors(loads).shuffle(
      slice.lanes, [&](int64_t lane) { return lane % groupSize * groupCount + lane / groupSize; });
}

/// Each sub-vector overlaps only a few groups. This broadcasts the element of its first lane, and
/// blends in the element of each later group.
static Expr emitBlendedBroadcasts(const StridedRow &row, FloorDivIndex index,
                                  const VectorSlice &slice, bool isAligned) {
  Emitter &emitter = row.offset.getEmitter();
  Type i32 = emitter.getI32Type();
  int64_t groupSize = index.getGroupSize();
  int64_t lanes = std::min(slice.lanes, FloorDivIndex::kSubVectorLanes);
  Exprs subVectors;
  for (int64_t firstLane = 0; firstLane < slice.lanes; firstLane += lanes) {
    Expr dividend = index.start + slice.index + firstLane;
    // The clamp keeps the load in bounds when the sub-vector does not reach the group.
    auto loadLaneElement = [&](int64_t lane) {
      return row.loadElement(
          emitBinary<arith::ShRSIOp>(dividend + std::min(lane, lanes - 1), index.shift));
    };
    // Each lane's distance from the start of the first lane's group.
    Expr firstDistance = (index.start + slice.index + firstLane % groupSize) & (groupSize - 1);
    Expr distances = emitter.emitIota(lanes, i32) + firstDistance.cast<arith::IndexCastOp>(i32);
    Expr subVector = loadLaneElement(0).broadcast(lanes);
    bool isSingleGroup = isAligned && groupSize >= lanes;
    int64_t maxDistance = isSingleGroup ? 0 : groupSize + lanes - 2;
    for (int64_t groupStart = groupSize; groupStart <= maxDistance; groupStart += groupSize)
      subVector = select(distances >= groupStart, loadLaneElement(groupStart), subVector);
    subVectors.push_back(subVector);
  }
  return concatenateVectors(subVectors);
}

Expr tile::emitFloorDivLoad(const StridedRow &row, FloorDivIndex index, const VectorSlice &slice,
                            bool isAligned) {
  assert(!slice.mask && "the elements of inactive lanes may be out of bounds");
  if (index.getGroupSize() <= std::min(FloorDivIndex::kMaxShuffledGroupSize, slice.lanes))
    return emitInterleavedLoads(row, index, slice);
  return emitBlendedBroadcasts(row, index, slice, isAligned);
}
