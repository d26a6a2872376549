add_tile_library(
  DEPENDS Analysis Dialect/Tile/Transforms Dialect/Tile/Utils Dialect/TileGPU/IR
    Dialect/TileGPU/Transforms Dialect/TileGPU/Utils)
