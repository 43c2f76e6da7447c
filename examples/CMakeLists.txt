# Builds as part of the tests, or alone: cmake -S examples -B build/examples
cmake_minimum_required(VERSION 3.22)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(syncprove_examples LANGUAGES CUDA)
  enable_testing()
  add_subdirectory(../include include)
endif()

set(SYNCPROVE_CUDA_ARCH 90a CACHE STRING "The GPU that the CUDA examples and tests are built for: 75, 80, 86, 89, 90a")
find_path(SYNCPROVE_CUTLASS_INCLUDE cute/tensor.hpp DOC "CUTLASS's include folder")

# One architecture, by flag: older CMake does not know the suffix of sm_90a.
function(syncprove_cuda_program name)
  add_executable(${name} ${ARGN} ${name}.cu)
  set_target_properties(${name} PROPERTIES CUDA_ARCHITECTURES OFF)
  target_compile_options(${name} PRIVATE -gencode=arch=compute_${SYNCPROVE_CUDA_ARCH},code=sm_${SYNCPROVE_CUDA_ARCH})
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  target_link_libraries(${name} PRIVATE syncprove::async_copy)
endfunction()

# Each program checks its own results.
function(syncprove_gpu_test name)
  syncprove_cuda_program(${name})
  add_test(NAME gpu.${name} COMMAND ${name})
  set_tests_properties(gpu.${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

function(syncprove_use_cutlass name)
  target_include_directories(${name} SYSTEM PRIVATE ${SYNCPROVE_CUTLASS_INCLUDE})
  target_compile_options(${name} PRIVATE --expt-relaxed-constexpr)
endfunction()

syncprove_gpu_test(row_sums)
syncprove_gpu_test(transpose)
syncprove_gpu_test(unaligned_gemm)
if(SYNCPROVE_CUTLASS_INCLUDE)
  foreach(name cute_copy cutlass_pipeline)
    syncprove_gpu_test(${name})
    syncprove_use_cutlass(${name})
  endforeach()
else()
  message(STATUS "Skipping the CUTLASS examples and the GEMM benchmark: set SYNCPROVE_CUTLASS_INCLUDE")
endif()
