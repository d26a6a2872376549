# An ODS file includes another by its path from this directory.
include_directories(${CMAKE_CURRENT_SOURCE_DIR})

# Generates ${name}.h.inc and ${name}.cpp.inc from `source` with the generators
# -gen-${generator}-decls and -gen-${generator}-defs. Further arguments are passed to mlir-tblgen.
macro(generate_cpp source name generator)
  set(LLVM_TARGET_DEFINITIONS ${source})
  mlir_tablegen(${name}.h.inc -gen-${generator}-decls ${ARGN})
  mlir_tablegen(${name}.cpp.inc -gen-${generator}-defs ${ARGN})
endmacro()

# Generates the classes of the dialect `dialect` from ${name}.td, and its passes from Passes.td.
macro(generate_dialect name dialect)
  generate_cpp(${name}.td ${name}Dialect dialect -dialect=${dialect})
  generate_cpp(${name}.td ${name}Attributes attrdef -attrdefs-dialect=${dialect})
  generate_cpp(${name}.td ${name}Ops op)
  set(LLVM_TARGET_DEFINITIONS Passes.td)
  mlir_tablegen(Passes.h.inc -gen-pass-decls -name ${name})
  add_public_tablegen_target(${name}IncGen)
endmacro()

add_subdirectory(Tile)
add_subdirectory(TileCPU)
add_subdirectory(TileGPU)

add_custom_target(tablegen DEPENDS TileIncGen TileCPUIncGen TileGPUIncGen)
