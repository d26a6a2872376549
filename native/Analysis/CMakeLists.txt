add_tile_library(
  DEPENDS Dialect/Tile/IR Support)
