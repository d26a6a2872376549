add_tile_library(
  DEPENDS Dialect/Tile/Utils
  MLIR ArithToLLVM ControlFlowToLLVM FuncToLLVM MathToLLVM MemRefToLLVM SCFToControlFlow UBToLLVM
    VectorToLLVM)
