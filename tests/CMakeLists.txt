
add_subdirectory(oracle)
add_subdirectory(fuzz)
add_subdirectory(device)
