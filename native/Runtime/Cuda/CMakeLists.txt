add_tile_library(
  DEPENDS Runtime/Abi Support
  LLVM Support)
