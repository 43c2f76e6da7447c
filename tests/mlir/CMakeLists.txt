if(NOT TARGET SyncproveMLIR)
  return()
endif()

add_executable(mlir_compare_ptx compare_ptx.cpp)
target_link_libraries(mlir_compare_ptx PRIVATE syncprove_oracle)

add_executable(mlir_library_user library_user.cpp)
target_link_libraries(mlir_library_user PRIVATE syncprove::mlir ${MLIR_LIBRARY} ${LLVM_LIBRARY})
target_compile_options(mlir_library_user PRIVATE -O0)

get_filename_component(tools ${MLIR_OPT} DIRECTORY)
find_program(LIT lit HINTS ${tools} REQUIRED)
add_test(NAME mlir.lit
  COMMAND ${LIT} -v --param build=${PROJECT_BINARY_DIR} --param tools=${tools} ${CMAKE_CURRENT_SOURCE_DIR})
