add_tile_library(
  DEPENDS Dialect/Tile/IR Dialect/Tile/Transforms Dialect/Tile/Utils Dialect/TileCPU/Utils Target)
