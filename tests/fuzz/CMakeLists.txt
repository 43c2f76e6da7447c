find_program(SYNCPROVE_NVCC nvcc)
set(nvcc "")
set(nvcc_flags "")
if(SYNCPROVE_NVCC)
  set(nvcc ${SYNCPROVE_NVCC})
  set(nvcc_flags --nvcc ${SYNCPROVE_NVCC})
endif()

add_library(syncprove_fuzzing STATIC
  agreement_idioms.cpp counting_sort.cpp slot_idioms.cpp
  campaign.cpp choices.cpp collective_idioms.cpp compaction.cpp cuda_printer.cpp free_form.cpp generator.cpp idioms.cpp
  judge.cpp kernel.cpp launches.cpp loop_idioms.cpp mistakes.cpp process.cpp properties.cpp prover.cpp ptx_division.cpp
  ptx_printer.cpp ptx_values.cpp shrink.cpp signal_idioms.cpp trial.cpp wrapping_idioms.cpp
  blackwell/builder.cpp blackwell/generator.cpp blackwell/pipeline.cpp blackwell/rounds.cpp blackwell/tensor_memory.cpp
  blackwell/tiles.cpp
  grid/builder.cpp grid/condition.cpp grid/generator.cpp grid/launches.cpp grid/layouts.cpp grid/ownership.cpp
  grid/protocols.cpp grid/trial.cpp
  hopper/builder.cpp hopper/exchange.cpp hopper/generator.cpp hopper/lockstep.cpp hopper/ring.cpp hopper/rotation.cpp
  hopper/specialised.cpp hopper/target.cpp)
syncprove_test_code(syncprove_fuzzing -O0)
# The two printers mirror each other name for name.
set_source_files_properties(cuda_printer.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(syncprove_fuzzing PUBLIC syncprove_oracle PRIVATE nlohmann_json::nlohmann_json)

add_executable(syncprove_fuzz main.cpp)
syncprove_test_code(syncprove_fuzz -O0)
target_link_libraries(syncprove_fuzz PRIVATE syncprove_fuzzing CLI11::CLI11)

add_executable(fuzz_tests
  blackwell/generator_test.cpp generator_test.cpp grid/generator_test.cpp grid/trial_test.cpp hopper/generator_test.cpp
  hopper/gpu_test.cpp properties_test.cpp)
syncprove_test_code(fuzz_tests -O0)
target_compile_definitions(fuzz_tests PRIVATE SYNCPROVE_NVCC="${nvcc}")
target_link_libraries(fuzz_tests PRIVATE syncprove_fuzzing GTest::gtest_main)
include(GoogleTest)
gtest_discover_tests(fuzz_tests TEST_PREFIX fuzz. DISCOVERY_MODE PRE_TEST)

set(SYNCPROVE_FUZZ_ARGS "--modules;1000" CACHE STRING "Arguments of the long differential run")
set(harness syncprove_fuzz $<TARGET_FILE:syncprove> ${nvcc_flags})
add_test(NAME fuzz.quick COMMAND ${harness} --modules 10 --kernels 25 --parts 1 --skip-after 1)
add_test(NAME fuzz.hopper COMMAND ${harness} --hopper --seed 2003 --modules 4 --kernels 3)
add_test(NAME fuzz.blackwell COMMAND ${harness} --blackwell --seed 21 --modules 4 --kernels 10 --skip-after 0.3)
add_test(NAME fuzz.grid COMMAND ${harness} --grid --seed 1 --modules 5 --kernels 25)
file(GLOB regressions CONFIGURE_DEPENDS regressions/*.ptx)
if(regressions)
  add_test(NAME fuzz.regressions COMMAND ${harness} --replay ${regressions})
endif()
add_custom_target(fuzz COMMAND ${harness} ${SYNCPROVE_FUZZ_ARGS} USES_TERMINAL)

# plant_bugs.py writes planted.cpp, a patched copy of one library. The linker then has no use for the original.
set(planted ${CMAKE_CURRENT_BINARY_DIR}/planted.cpp)
file(TOUCH ${planted})
add_executable(syncprove_planted EXCLUDE_FROM_ALL ${planted} $<TARGET_OBJECTS:syncprove>)
target_link_libraries(syncprove_planted PRIVATE $<TARGET_PROPERTY:syncprove,LINK_LIBRARIES>)
target_compile_options(syncprove_planted PRIVATE -w)
add_dependencies(syncprove_planted syncprove)
