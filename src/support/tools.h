#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace syncprove {

/// The program or shared library that holds this code.
std::filesystem::path own_file();

/// A program of the CUDA toolkit, such as `nvcc`: on PATH, beside nvcc, or in NVIDIA's wheels where those are installed
/// beside ours. Empty if there is none.
std::string find_cuda_tool(const std::string& name);

/// The toolkit's libraries whose names match a pattern: those of nvcc's toolkit first, then those of the wheels.
std::vector<std::string> find_cuda_libraries(const std::string& pattern);

/// What to tell a user who lacks that program.
std::string describe_missing_tool(const std::string& name);

}  // namespace syncprove
