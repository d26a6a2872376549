add_tile_library(
  DEPENDS Dialect/Tile/IR Dialect/Tile/Utils Dialect/TileCPU/Utils)
