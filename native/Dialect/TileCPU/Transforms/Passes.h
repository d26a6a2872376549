// Declares the passes of tablegen/TileCPU/Passes.td.

#pragma once

#include "Dialect/Tile/Transforms/Passes.h"
#include "Dialect/TileCPU/IR/TileCPU.h"

namespace tile {

#define GEN_PASS_DECL
#include "tablegen/TileCPU/Passes.h.inc"

} // namespace tile
