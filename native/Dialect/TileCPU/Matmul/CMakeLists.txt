add_tile_library(
  DEPENDS Dialect/Tile/Transforms Dialect/Tile/Utils Dialect/TileCPU/Utils
    Dialect/TileCPU/Vectorize Support Target)
