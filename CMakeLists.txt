cmake_minimum_required(VERSION 3.22)
project(syncprove VERSION 0.1.0 DESCRIPTION "Proves and trims the synchronization of GPU kernels" LANGUAGES CXX)

option(SYNCPROVE_TESTS "Build the tests and benchmarks" ON)
option(SYNCPROVE_PYTHON "Build the Python module; needs nanobind" OFF)
option(SYNCPROVE_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>"
  "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${SYNCPROVE_WERROR}>>:-Werror>")

include(GNUInstallDirs)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(hwy REQUIRED)

add_subdirectory(src)
add_subdirectory(include)
if(SYNCPROVE_PYTHON)
  add_subdirectory(python)
endif()

if(SYNCPROVE_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  add_subdirectory(tests)
endif()
