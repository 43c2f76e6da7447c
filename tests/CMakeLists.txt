
# Most test code takes longer to optimize than to run.
function(syncprove_test_code target level)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${SYNCPROVE_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${target} PRIVATE ${level})
endfunction()

add_subdirectory(oracle)
add_subdirectory(fuzz)
add_subdirectory(speed)
add_subdirectory(device)
add_subdirectory(unit)
add_subdirectory(fuzz_reader)
add_subdirectory(mlir)
