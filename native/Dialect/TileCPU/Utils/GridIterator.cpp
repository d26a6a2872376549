#include "Dialect/TileCPU/Utils/GridIterator.h"

using namespace tile;

GridIterator::GridIterator(Exprs axisStarts, const Exprs &ends, Exprs axisSteps)
    : starts(std::move(axisStarts)), steps(std::move(axisSteps)) {
  assert(!starts.empty() && "a grid must have at least one axis");
  instanceCount = starts[0].getEmitter().emitIndex(1);
  for (auto [start, end, step] : llvm::zip_equal(starts, ends, steps)) {
    tripCounts.push_back(emitTripCount(start, end, step));
    instanceCount = instanceCount * tripCounts.back();
  }
}

void GridIterator::forEachInstance(Expr firstId, Expr endId,
                                   function_ref<void(const Exprs &)> emitBody) const {
  Emitter &emitter = instanceCount.getEmitter();
  auto emitInstance = [&](Exprs coordinates) {
    for (auto [coordinate, start, step] : llvm::zip_equal(coordinates, starts, steps))
      coordinate = start + coordinate * step;
    emitBody(coordinates);
  };
  if (tripCounts.size() == 1)
    return emitter.emitFor(firstId, endId, 1, [&](Expr id) { emitInstance({id}); });

  // The innermost axis has a loop of its own. The divisions that delinearize a program ID, and all
  // other work that depends only on the outer axes, then run once per row of instances. They are
  // signed because LLVM sinks the users of an unsigned quotient into the innermost loops.
  auto *emitDivide = emitBinary<arith::DivSIOp>;
  Expr rowLength = max(tripCounts.back(), 1);
  Expr firstRow = emitDivide(firstId, rowLength);
  Expr endRow = emitDivide(endId + rowLength - 1, rowLength);
  emitter.emitFor(firstRow, endRow, 1, [&](Expr row) {
    Expr rowStartId = row * rowLength;
    Exprs coordinates(tripCounts.size(), row);
    for (size_t axis = tripCounts.size() - 2; axis > 0; --axis) {
      coordinates[axis - 1] = emitDivide(coordinates[axis], tripCounts[axis]);
      coordinates[axis] = coordinates[axis] - coordinates[axis - 1] * tripCounts[axis];
    }
    Expr firstColumn = max(firstId - rowStartId, 0);
    Expr endColumn = min(endId - rowStartId, rowLength);
    emitter.emitFor(firstColumn, endColumn, 1, [&](Expr column) {
      coordinates.back() = column;
      emitInstance(coordinates);
    });
  });
}
