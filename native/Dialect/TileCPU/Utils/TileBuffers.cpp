#include "Dialect/TileCPU/Utils/TileBuffers.h"
#include "Dialect/Tile/Utils/Contiguity.h"

using namespace tile;

int64_t tile::getMaxUnvectorizedExtent(func::FuncOp kernel) {
  return getCpuSchedule(kernel).getMaxUnvectorizedExtent().value_or(kMaxUnvectorizedExtent);
}

int64_t tile::findLongContiguousAxis(const View &view) {
  return findContiguousAxis(view, std::not_fn(isShortExtent), /*allowReversed=*/true);
}

int64_t tile::findShortContiguousAxis(const View &view) {
  return findContiguousAxis(view, [](Expr extent) {
    return isShortExtent(extent) && extent.getStaticUpperBound() > kMaxUnvectorizedExtent;
  });
}

/// Returns the distance between rows of `rowLength` elements. A row that fits a cache line is
/// padded to a power of two, so that it never straddles two lines. A longer row is padded to an odd
/// number of lines, so that the elements of a column map to all sets of the cache.
static Expr emitRowPitch(Expr rowLength, Type elementType) {
  int64_t maxLength = rowLength.getStaticUpperBound();
  int64_t lineLength = getElementsPerCacheLine(elementType);
  if (maxLength <= kMaxUnvectorizedExtent)
    return rowLength;
  if (maxLength <= lineLength)
    return rowLength.getEmitter().emitIndex(llvm::PowerOf2Ceil(maxLength));
  Expr lineCount = (rowLength + (lineLength - 1)) / lineLength;
  return (lineCount | 1) * lineLength;
}

View tile::allocateTileBuffer(Emitter &emitter, Type elementType, const Exprs &extents) {
  auto axisOrder = llvm::to_vector(llvm::seq(extents.size()));
  std::ranges::stable_partition(axisOrder,
                                [&](size_t axis) { return isShortExtent(extents[axis]); });
  Exprs strides(extents.size());
  Expr elementCount = emitter.emitIndex(1);
  for (size_t axis : llvm::reverse(axisOrder)) {
    strides[axis] = elementCount;
    elementCount = elementCount * emitAllocationExtent(extents[axis]);
    if (axis == axisOrder.back() && axisOrder.size() > 1)
      elementCount = emitRowPitch(elementCount, elementType);
  }
  Value buffer = allocateFlatBuffer(emitter, elementType, {elementCount});
  return {buffer, emitter.emitIndex(0), extents, strides};
}
