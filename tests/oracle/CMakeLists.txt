# Links to the parser alone: an oracle that shared the prover's reasoning would share its mistakes.
add_library(syncprove_oracle STATIC
  accesses.cpp arithmetic.cpp bulk_copies.cpp cluster.cpp collectives.cpp floating.cpp gpu.cpp instruction.cpp
  launch_control.cpp loops.cpp machine.cpp matrix_layout.cpp mbarriers.cpp memory.cpp memory_model.cpp oracle.cpp
  ordering.cpp origins.cpp program.cpp rendezvous.cpp schedule.cpp tensor_allocation.cpp tensor_operations.cpp
  wgmma.cpp)
syncprove_test_code(syncprove_oracle -O2)
target_include_directories(syncprove_oracle PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(syncprove_oracle PUBLIC syncprove_ptx ${CMAKE_DL_LIBS})

add_executable(oracle_tests
  blackwell_test.cpp gpu_test.cpp hopper_gpu_test.cpp hopper_test.cpp litmus_test.cpp oracle_test.cpp)
syncprove_test_code(oracle_tests -O0)
target_link_libraries(oracle_tests PRIVATE syncprove_oracle GTest::gtest_main)
include(GoogleTest)
gtest_discover_tests(oracle_tests TEST_PREFIX oracle. DISCOVERY_MODE PRE_TEST)
