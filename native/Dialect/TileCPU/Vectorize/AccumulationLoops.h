// Finds elementwise accumulation loops, such as the loops of a convolution over its filter taps:
//
//   scf.for %tap {
//     linalg.generic ins(%acc, %x[%tap]) outs(%acc)
//   }
//
// In such a loop, the computation of element `i` reads the updated tiles only at element `i`. The
// elements are independent, so the loop may be interchanged with the loops over the elements. This
// analysis establishes only that legality.

#pragma once

#include "Dialect/TileCPU/IR/TileCPU.h"

namespace tile {

/// An accumulation loop, and the memory accesses in it and in the loops that it contains.
struct AccumulationLoop {
  scf::ForOp loop;
  SmallVector<linalg::GenericOp> genericOps = {};
  /// The gathers in the bodies of `genericOps`.
  SmallVector<GatherOp> gathers = {};
  /// The memrefs that `genericOps` write. Each is either defined outside the loop, or is a
  /// temporary buffer that one iteration allocates.
  SetVector<Value> updatedTiles = {};
  /// The iteration space that all of `genericOps` have.
  SmallVector<Value> extents = {};
};

/// Calls `callback` on each outermost accumulation loop of `kernel`, after hoisting its
/// loop-invariant ops. `callback` may move or erase the loop. Does nothing if the schedule disables
/// fusion.
void forEachAccumulationLoop(func::FuncOp kernel, function_ref<void(AccumulationLoop &)> callback);

} // namespace tile
