add_tile_library(
  LLVM Support)
