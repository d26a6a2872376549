add_tile_library(
  TYPE EXECUTABLE NAME tile-opt
  DEPENDS Dialect/TileCPU/Transforms Dialect/TileGPU/Transforms Pipelines
  MLIR OptLib)
