// Assigns a layout to each tile. Every assignment is correct; a good one needs few conversions.

#pragma once

#include "Conversion/TileToTileGPU/LinearLayout.h"

namespace tile::simt {

/// Returns the layout of each tile of `deviceKernel`. Matmuls are the first anchors, with the
/// layouts that their instructions require. The largest remaining tile is then repeatedly made an
/// anchor with a coalesced layout. Each anchor's layout is propagated to the unassigned tiles
/// connected to it.
DenseMap<Value, LinearLayout> assignLayouts(func::FuncOp deviceKernel);

/// Returns the tile in whose layout `map` is computed: its result if it has one, or else an input.
Value getLayoutAnchor(MapOp map);

} // namespace tile::simt
