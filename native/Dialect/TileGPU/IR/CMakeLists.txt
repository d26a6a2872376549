add_tile_library(
  DEPENDS Dialect/Tile/IR Support)

# Without assertions, GCC cannot see that a generated `struct(params)` parser sets every parameter.
target_compile_options(TileDialectTileGPUIR PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
