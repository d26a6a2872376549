add_tile_library(
  DEPENDS Conversion/TileCPUToLLVM Conversion/TileGPUToNVVM Conversion/TileToTileGPU
    Dialect/TileCPU/Transforms Dialect/TileGPU/Transforms Support
  MLIR ReconcileUnrealizedCasts)
