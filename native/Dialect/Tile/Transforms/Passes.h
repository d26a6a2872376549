// The passes of tablegen/Tile/Passes.td, which both back ends run.

#pragma once

#include "Dialect/Tile/IR/Tile.h"

namespace tile {

#define GEN_PASS_DECL
#include "tablegen/Tile/Passes.h.inc"

/// Erases the ops nested in `root` that have no side effects and whose results are unused.
void eraseDeadOps(Operation *root);

/// Returns the names of the elementwise functions in `map`, separated by commas.
std::string formatFusedFunctions(MapOp map);

/// Reports which functions `map` fuses, and whether its result is stored. A back end calls this
/// once no later pass can absorb the map.
void emitMapFusionRemark(MapOp map);

} // namespace tile
