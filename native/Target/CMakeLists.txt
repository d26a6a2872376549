add_tile_library(
  DEPENDS Dialect/Tile/IR Dialect/TileCPU/IR Runtime/Abi Runtime/Standalone Support
  MLIR BuiltinToLLVMIRTranslation LLVMToLLVMIRTranslation NVVMToLLVMIRTranslation
  LLVM BitReader CodeGen IPO Linker Passes FrontendOpenMP X86CodeGen X86Desc X86Info AArch64CodeGen
    AArch64Desc AArch64Info NVPTXCodeGen NVPTXDesc NVPTXInfo)
