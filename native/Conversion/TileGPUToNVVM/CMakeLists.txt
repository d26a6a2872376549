add_tile_library(
  DEPENDS Conversion/LLVMCommon Dialect/TileGPU/IR Dialect/TileGPU/Transforms Dialect/TileGPU/Utils
    Runtime/Abi Target
  MLIR NVGPUToNVVM)
