// All the ops of the tile dialect.

include "Tile/ShapeOps.td"
include "Tile/MemoryOps.td"
include "Tile/ComputeOps.td"
include "Tile/ControlOps.td"
