add_tile_library(
  TYPE MODULE NAME tilejit
  DEPENDS Dialect/Tile/Utils Dialect/TileGPU/IR Pipelines Runtime/Abi Runtime/Cpu Runtime/Cuda
    Runtime/Jit Runtime/Platform Support Target
  MLIR LLVMIRTransforms)
set_target_properties(tilejit PROPERTIES PREFIX "" SUFFIX ".node" DEFINE_SYMBOL "")
target_include_directories(tilejit SYSTEM PRIVATE ${CMAKE_JS_INC})
# The pool's threads outlive any one Worker, so the addon must never be unloaded.
target_link_options(tilejit PRIVATE -Wl,-Bsymbolic,-z,nodelete,--wrap=arc4random)
