cmake_minimum_required(VERSION 4.4)
project(tilejit C CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/Release)
# GCC instantiates the precompiled header's templates again in each translation unit, which takes
# longer than compiling a typical file. So names with internal linkage must differ within a directory.
option(CMAKE_UNITY_BUILD "Compile each directory as one translation unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

option(TILEJIT_ASSERTIONS "Compile in assertions, including those in MLIR's and LLVM's headers" ON)
set(TILEJIT_SANITIZERS "" CACHE STRING "The value of -fsanitize, if any")

set(ZLIB_USE_STATIC_LIBS ON)
find_package(MLIR 22.1 REQUIRED CONFIG)
list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)

# Debian's MLIR archives name the shared libLLVM and libMLIR. Link LLVM's archives instead.
get_property(mlir_libraries GLOBAL PROPERTY MLIR_ALL_LIBS)
foreach(library IN LISTS mlir_libraries)
  get_target_property(links ${library} INTERFACE_LINK_LIBRARIES)
  if(links)
    list(REMOVE_ITEM links LLVM MLIR)
    set_target_properties(${library} PROPERTIES INTERFACE_LINK_LIBRARIES "${links}")
  endif()
endforeach()
get_target_property(links LLVMSupport INTERFACE_LINK_LIBRARIES)
list(TRANSFORM links REPLACE "libzstd_shared" "libzstd_static")
set_target_properties(LLVMSupport PROPERTIES INTERFACE_LINK_LIBRARIES "${links}")

include_directories(native)
include_directories(SYSTEM ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR})
add_compile_options(-Wall -Wextra -Wno-unused-parameter -Werror -ffunction-sections -fdata-sections)
# GCC reports the unreachable path of SmallVector's move constructor as out of bounds.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-array-bounds$<SEMICOLON>-Wno-stringop-overread>)
# GCC finds lld through -B. The build ID identifies the addon in the keys of the disk cache.
add_link_options(-B${LLVM_TOOLS_BINARY_DIR} -fuse-ld=lld
  -Wl,--gc-sections,--icf=all,--as-needed,--exclude-libs,ALL,--build-id=sha1)

if(NOT TILEJIT_ASSERTIONS)
  add_compile_definitions(NDEBUG)
endif()
if(TILEJIT_SANITIZERS)
  # scripts/sanitize.js preloads the sanitizer's runtime, which intercepts the shared libstdc++.
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1 -fno-omit-frame-pointer")
  # V8's objects have no type information. GCC prints undefined behaviour without logging it, so
  # that must end the process to fail a test.
  add_compile_options(-fsanitize=${TILEJIT_SANITIZERS} -fno-sanitize=vptr
    -fno-sanitize-recover=undefined -Wno-error)
else()
  add_link_options(-static-libstdc++ -static-libgcc)
endif()

add_subdirectory(tablegen)
add_subdirectory(native)
