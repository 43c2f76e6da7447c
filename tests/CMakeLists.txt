
add_subdirectory(oracle)
add_subdirectory(fuzz)
