# Each directory is one library. Its CMakeLists.txt lists the directories whose headers it may
# include, and scripts/layers.js checks the includes against those lists.

# Defines the library of the current directory from its .cpp files.
#   DEPENDS  other directories, relative to native/
#   MLIR     MLIR's libraries, with no prefix
#   LLVM     LLVM's components
#   TYPE     MODULE or EXECUTABLE for a linked output, which is named NAME; by default an archive
#   NO_PCH   omits the precompiled MLIR headers, which cost more than a library without MLIR does
function(add_tile_library)
  cmake_parse_arguments(PARSE_ARGV 0 arg "NO_PCH" "TYPE;NAME" "DEPENDS;MLIR;LLVM")
  cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY ${CMAKE_CURRENT_FUNCTION_LIST_DIR}
    OUTPUT_VARIABLE directory)
  string(REPLACE "/" "" target "Tile${directory}")
  if(arg_NAME)
    set(target ${arg_NAME})
  endif()
  list(TRANSFORM arg_DEPENDS REPLACE "/" "")
  list(TRANSFORM arg_DEPENDS PREPEND Tile)
  list(TRANSFORM arg_MLIR PREPEND MLIR)
  llvm_map_components_to_libnames(llvm_libraries ${arg_LLVM})
  set(libraries ${arg_DEPENDS} ${arg_MLIR} ${llvm_libraries})

  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  if(NOT sources)
    add_library(${target} INTERFACE)
    target_link_libraries(${target} INTERFACE ${libraries})
    return()
  elseif(arg_TYPE STREQUAL EXECUTABLE)
    add_executable(${target} EXCLUDE_FROM_ALL ${sources})
  elseif(arg_TYPE STREQUAL MODULE)
    add_library(${target} MODULE ${sources})
  else()
    add_library(${target} STATIC ${sources})
  endif()
  add_dependencies(${target} tablegen)
  target_link_libraries(${target} PUBLIC ${libraries})
  if(NOT arg_NO_PCH AND NOT arg_TYPE STREQUAL EXECUTABLE AND NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} REUSE_FROM PrecompiledHeader)
  endif()
endfunction()

file(CONFIGURE OUTPUT PrecompiledHeader.cpp CONTENT "")
add_library(PrecompiledHeader OBJECT ${CMAKE_CURRENT_BINARY_DIR}/PrecompiledHeader.cpp)
set_target_properties(PrecompiledHeader PROPERTIES UNITY_BUILD OFF)
target_precompile_headers(PrecompiledHeader PRIVATE Support/Precompiled.h)

file(GLOB_RECURSE library_files CONFIGURE_DEPENDS CMakeLists.txt)
list(REMOVE_ITEM library_files ${CMAKE_CURRENT_LIST_FILE})
foreach(library_file IN LISTS library_files)
  cmake_path(GET library_file PARENT_PATH directory)
  add_subdirectory(${directory})
endforeach()
