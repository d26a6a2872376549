generate_cpp(Enums.td TileCPUEnums enum)
generate_dialect(TileCPU tile_cpu)
