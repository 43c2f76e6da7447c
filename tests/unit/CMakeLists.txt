add_executable(unit_tests
  arithmetic_test.cpp divisions_test.cpp files_test.cpp lanes_test.cpp protocol_test.cpp ptx_test.cpp
  range_test.cpp sameness_test.cpp selection_test.cpp solver_test.cpp verdict_test.cpp)
syncprove_test_code(unit_tests -O1)
target_link_libraries(unit_tests PRIVATE syncprove_restructure GTest::gtest_main)
include(GoogleTest)
gtest_discover_tests(unit_tests TEST_PREFIX unit. DISCOVERY_MODE PRE_TEST)
