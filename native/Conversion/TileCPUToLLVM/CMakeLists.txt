add_tile_library(
  DEPENDS Conversion/LLVMCommon Dialect/TileCPU/Transforms Dialect/TileCPU/Utils Runtime/Abi
    Target)
