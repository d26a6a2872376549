add_tile_library(
  DEPENDS Analysis Dialect/Tile/IR Dialect/Tile/Transforms Dialect/Tile/Utils
    Dialect/TileCPU/Bufferize Dialect/TileCPU/IR
    Dialect/TileCPU/Matmul Dialect/TileCPU/ScanSort Dialect/TileCPU/Utils
    Dialect/TileCPU/Vectorize Support Target)
