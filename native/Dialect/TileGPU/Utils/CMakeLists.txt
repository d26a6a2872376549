add_tile_library(
  DEPENDS Analysis Dialect/Tile/Utils Dialect/TileGPU/IR Runtime/Abi)
