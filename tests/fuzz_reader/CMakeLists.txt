# Every build compiles and lints these; only that of `make sanitize` has libFuzzer to link them to.
add_library(fuzz_reader_objects OBJECT mutator.cpp target.cpp)
target_link_libraries(fuzz_reader_objects PUBLIC syncprove_diagnose syncprove_ptx)

if(SYNCPROVE_SANITIZE)
  add_executable(fuzz_reader)
  target_link_libraries(fuzz_reader PRIVATE fuzz_reader_objects)
  target_link_options(fuzz_reader PRIVATE -fsanitize=fuzzer)
endif()
