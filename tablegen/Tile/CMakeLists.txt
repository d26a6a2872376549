generate_cpp(Enums.td TileEnums enum)
generate_cpp(Base.td TileTypes typedef -typedefs-dialect=tile)
generate_dialect(Tile tile)
