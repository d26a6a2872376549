add_tile_library(
  MLIR ArithDialect ControlFlowDialect FuncDialect GPUDialect LLVMDialect LinalgDialect MathDialect
    MemRefDialect NVGPUDialect SCFDialect Transforms UBDialect VectorDialect)
