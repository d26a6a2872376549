add_tile_library(NO_PCH)
