generate_dialect(TileGPU tile_gpu)
