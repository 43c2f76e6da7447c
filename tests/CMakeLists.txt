
add_subdirectory(oracle)
add_subdirectory(fuzz)
add_subdirectory(speed)
add_subdirectory(device)
add_subdirectory(unit)
add_subdirectory(fuzz_reader)
add_subdirectory(mlir)
