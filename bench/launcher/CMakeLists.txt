# A project that knows nothing of syncprove, for ../launcher.py to build with and without the launcher.
cmake_minimum_required(VERSION 3.22)
set(CMAKE_CUDA_ARCHITECTURES 80 90)
project(sample CUDA)
add_executable(sample main.cu reduce.cu scan.cu sort.cu multiply.cu)
target_include_directories(sample PRIVATE ../../tests/corpus)
