// Enumerates the program instances of a grid by their row-major program ID.

#pragma once

#include "Dialect/Tile/Utils/Emitter.h"

namespace tile {

class GridIterator {
public:
  /// Emits the trip counts of a grid whose axis `i` runs from `starts[i]` to `ends[i]` in
  /// increments of `steps[i]`. Axis 0 is the outermost, and there is at least one axis.
  GridIterator(Exprs starts, const Exprs &ends, Exprs steps);

  Expr getInstanceCount() const { return instanceCount; }

  /// Emits loops over the instances with program IDs in [`firstId`, `endId`), and calls `emitBody`
  /// once, in the innermost loop, with the instance's start index on each axis.
  void forEachInstance(Expr firstId, Expr endId, function_ref<void(const Exprs &)> emitBody) const;

private:
  Exprs starts, steps, tripCounts;
  Expr instanceCount;
};

} // namespace tile
