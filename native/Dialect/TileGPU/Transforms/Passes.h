// Declares the passes of tablegen/TileGPU/Passes.td.

#pragma once

#include "Dialect/Tile/Transforms/Passes.h"
#include "Dialect/TileGPU/IR/TileGPU.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace tile {

#define GEN_PASS_DECL
#include "tablegen/TileGPU/Passes.h.inc"

} // namespace tile
