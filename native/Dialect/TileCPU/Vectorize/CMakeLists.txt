add_tile_library(
  DEPENDS Dialect/Tile/IR Dialect/Tile/Transforms Dialect/TileCPU/IR Dialect/TileCPU/Matmul
    Dialect/TileCPU/Utils)
