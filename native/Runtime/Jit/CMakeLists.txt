add_tile_library(
  DEPENDS Runtime/Abi Runtime/Cpu Runtime/Platform Target
  LLVM OrcJIT)
