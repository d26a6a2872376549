add_tile_library(
  DEPENDS Dialect/Tile/IR Dialect/Tile/Utils
  MLIR SCFUtils)
