# The MLIR front end, built only where MLIR 22 is found. MLIR_ROOT may name its prefix.
option(SYNCPROVE_MLIR "Build the MLIR passes if MLIR 22 is found" ON)
# Exists either way, so that the Makefile can always ask for it.
add_custom_target(mlir-plugin)
if(NOT SYNCPROVE_MLIR)
  return()
endif()

# MLIR's own CMake package would enable C and probe for a dozen libraries, for the sake of these four paths.
set(hints ${MLIR_ROOT} $ENV{MLIR_ROOT} /usr/lib/llvm-22)
find_path(MLIR_INCLUDE_DIR mlir/Tools/Plugins/PassPlugin.h HINTS ${hints} PATH_SUFFIXES include)
find_path(LLVM_INCLUDE_DIR llvm/Config/llvm-config.h HINTS ${hints} PATH_SUFFIXES include NO_DEFAULT_PATH)
find_library(MLIR_LIBRARY MLIR HINTS ${hints} PATH_SUFFIXES lib)
find_library(LLVM_LIBRARY LLVM HINTS ${hints} PATH_SUFFIXES lib NO_DEFAULT_PATH)
find_program(MLIR_OPT mlir-opt HINTS ${hints} PATH_SUFFIXES bin)
if(LLVM_INCLUDE_DIR)
  file(STRINGS ${LLVM_INCLUDE_DIR}/llvm/Config/llvm-config.h is_llvm_22 REGEX "define LLVM_VERSION_MAJOR 22$")
endif()
if(NOT is_llvm_22 OR NOT MLIR_INCLUDE_DIR OR NOT MLIR_LIBRARY OR NOT LLVM_LIBRARY)
  message(STATUS "MLIR 22 was not found, so its passes are not built")
  # Another version's paths must not outlive the installation of this one.
  foreach(path MLIR_INCLUDE_DIR LLVM_INCLUDE_DIR MLIR_LIBRARY LLVM_LIBRARY MLIR_OPT)
    unset(${path} CACHE)
  endforeach()
  return()
endif()

# For compilers to link. It leaves them the choice between MLIR's shared library and its archives.
add_library(syncprove_mlir STATIC unity.cpp)
add_library(syncprove::mlir ALIAS syncprove_mlir)
target_include_directories(syncprove_mlir PUBLIC include)
target_include_directories(syncprove_mlir SYSTEM PUBLIC ${MLIR_INCLUDE_DIR} ${LLVM_INCLUDE_DIR})
target_link_libraries(syncprove_mlir PRIVATE syncprove_cli)
# The time goes to the engine, so optimizing MLIR's templates any harder would only slow the build.
target_compile_options(syncprove_mlir PRIVATE -Og)

add_library(SyncproveMLIR MODULE plugin.cpp)
target_compile_definitions(SyncproveMLIR PRIVATE SYNCPROVE_VERSION="${PROJECT_VERSION}")
target_link_libraries(SyncproveMLIR PRIVATE syncprove_mlir syncprove_cli ${MLIR_LIBRARY} ${LLVM_LIBRARY})
set_target_properties(SyncproveMLIR PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(mlir-plugin SyncproveMLIR)
if(MLIR_OPT)
  set_source_files_properties(../cli/mlir_input.cpp TARGET_DIRECTORY syncprove_cli
    PROPERTIES COMPILE_DEFINITIONS SYNCPROVE_MLIR_OPT="${MLIR_OPT}")
endif()
install(TARGETS SyncproveMLIR LIBRARY DESTINATION lib OPTIONAL)
