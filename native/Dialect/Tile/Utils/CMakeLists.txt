add_tile_library(
  DEPENDS Analysis Dialect/Tile/IR Support)
