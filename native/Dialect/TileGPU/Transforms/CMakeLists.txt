add_tile_library(
  DEPENDS Dialect/Tile/Transforms Dialect/Tile/Utils Dialect/TileGPU/IR Dialect/TileGPU/Utils)
