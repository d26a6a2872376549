// Lowers the ops that process each element independently: maps, gathers and scatters.

#pragma once

#include "Conversion/TileToTileGPU/TileStorage.h"

namespace tile::simt {

/// Emits the body of `map` once per register of `registerTile`, and returns the yielded values.
/// They are null if `map` has no result.
Exprs emitMapElements(TileStorageMap &tiles, MapOp map, const RegisterTile &registerTile);

/// Lowers a scalar `tile.gather` or `tile.scatter` that is outside any map. Every thread executes a
/// gather, and one thread a scatter. Returns the gathered value, or null for a scatter.
Expr lowerScalarGatherOrScatter(TileStorageMap &tiles, Operation *op);

} // namespace tile::simt
