add_library(fake_cuda SHARED fake_driver.cpp)
syncprove_test_code(fake_cuda -O0)
target_link_libraries(fake_cuda PRIVATE syncprove_oracle)
set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
