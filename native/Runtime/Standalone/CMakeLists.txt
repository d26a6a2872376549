add_tile_library(NO_PCH
  DEPENDS Runtime/Cpu
  LLVM Support TargetParser)

# Exported objects contain the CPU runtime. Compile it to one bitcode file per architecture, which
# Bitcode.cpp embeds. The sources are freestanding, so cross-compiling them needs no sysroot.
find_program(TILEJIT_CLANG NAMES clang++ clang++-${LLVM_VERSION_MAJOR} NAMES_PER_DIR
  HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
set(runtime_sources Standalone/StandaloneLaunch Cpu/Launch Cpu/ThreadPool Platform/Linux)
set(runtime_flags -std=c++${CMAKE_CXX_STANDARD} -O2 -Wall -Wextra -Werror -ffreestanding -nostdlibinc
  -fno-exceptions -fno-rtti -fno-stack-protector -fno-ident -fPIC -fvisibility=hidden)
# Outlined atomics would add a dependency on libgcc.
set(runtime_flags_aarch64 -mno-outline-atomics)

foreach(arch IN ITEMS x86_64 aarch64)
  set(modules "")
  foreach(source IN LISTS runtime_sources)
    cmake_path(GET source FILENAME name)
    set(module ${CMAKE_CURRENT_BINARY_DIR}/${name}-${arch}.bc)
    set(source_path ${CMAKE_CURRENT_SOURCE_DIR}/../${source}.cpp)
    add_custom_command(OUTPUT ${module} DEPENDS ${source_path} DEPFILE ${module}.d
      COMMAND ${TILEJIT_CLANG} --target=${arch}-unknown-linux-gnu ${runtime_flags}
        ${runtime_flags_${arch}} -I${PROJECT_SOURCE_DIR}/native -MD -MF ${module}.d
        -emit-llvm -c ${source_path} -o ${module})
    list(APPEND modules ${module})
  endforeach()
  set(runtime ${CMAKE_CURRENT_BINARY_DIR}/runtime-${arch}.bc)
  add_custom_command(OUTPUT ${runtime} DEPENDS ${modules}
    COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-link ${modules} -o ${runtime})
  list(APPEND runtimes ${runtime})
endforeach()

add_custom_target(runtime-bitcode DEPENDS ${runtimes})
add_dependencies(TileRuntimeStandalone runtime-bitcode)
set_source_files_properties(StandaloneLaunch.cpp PROPERTIES HEADER_FILE_ONLY ON)
set_source_files_properties(Bitcode.cpp PROPERTIES OBJECT_DEPENDS "${runtimes}")
target_compile_options(TileRuntimeStandalone PRIVATE --embed-dir=${CMAKE_CURRENT_BINARY_DIR}
  $<$<CXX_COMPILER_ID:Clang>:-Wno-c23-extensions>)
