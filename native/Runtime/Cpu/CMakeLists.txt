add_tile_library(NO_PCH
  DEPENDS Runtime/Abi Runtime/Platform)
