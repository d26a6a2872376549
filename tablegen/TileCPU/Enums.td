// The enumerations of the tile_cpu dialect.

#ifndef TILE_CPU_ENUMS
#define TILE_CPU_ENUMS

include "Tile/EnumBase.td"

def CachePolicy : TileEnum<"CachePolicy", "the treatment of tensors that exceed the L2 cache", [
  I32EnumCase<"Cached", 0, "cached">,
  I32EnumCase<"Prefetch", 1, "prefetch">,
  I32EnumCase<"NonTemporal", 2, "non_temporal">,
]>;

#endif // TILE_CPU_ENUMS
