add_tile_library(
  DEPENDS Support)
