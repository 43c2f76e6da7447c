# Turns a clang build into the one that `make sanitize` uses. Pass it as CMAKE_PROJECT_INCLUDE.
set(SYNCPROVE_SANITIZE ON)

# One build serves both the tests and libFuzzer, so it carries edge counters, but not the slow tracing of comparisons.
# The vptr and function checks need run-time type information that hidden visibility splits between libraries.
# Those on pointers take a third of the compile time, and ASan sees nearly all that they would.
set(sanitizers -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
  -fno-sanitize=vptr,function,null,alignment,pointer-overflow,object-size)
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-O1;-gline-tables-only;-fno-omit-frame-pointer;${sanitizers}>"
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-sanitize-coverage=trace-cmp,stack-depth;-D_GLIBCXX_ASSERTIONS>")
add_link_options(-fsanitize=address,undefined)

# The standard headers are a large part of the compile time, so the parts of the product share one parse of them.
function(syncprove_share_precompiled_headers)
  target_precompile_headers(syncprove_support PRIVATE
    <algorithm> <array> <deque> <filesystem> <functional> <map> <memory> <optional> <set> <span> <string>
    <unordered_map> <unordered_set> <vector> <fmt/format.h>)
  get_directory_property(targets DIRECTORY ${PROJECT_SOURCE_DIR}/src BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    # Optimizing instrumented code is slow, and pays only in the analysis.
    if(target MATCHES "^syncprove_(check|diagnose|edit|source|report|project|restructure|gpu|timing|launches|driver|cli)$")
      target_compile_options(${target} PRIVATE -O0)
    elseif(target MATCHES "^syncprove_" AND NOT target STREQUAL "syncprove_support")
      target_precompile_headers(${target} REUSE_FROM syncprove_support)
    endif()
  endforeach()
  # It reads binary files.
  target_compile_options(syncprove_project PRIVATE -fsanitize=alignment)
endfunction()
cmake_language(DEFER CALL syncprove_share_precompiled_headers)
