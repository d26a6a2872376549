// Lowers a reduction in three phases, which each remove bits of the reduced axes from the layout:
// register bits by arithmetic, lane bits by butterfly shuffles, and warp bits through shared
// memory.

#pragma once

#include "Conversion/TileToTileGPU/TileStorage.h"

namespace tile::simt {

/// Returns a scalar result, of which every thread has a replica. A tile result is instead bound in
/// `tiles`, and the return value is null.
Expr lowerReduce(TileStorageMap &tiles, ReduceOp op);

} // namespace tile::simt
