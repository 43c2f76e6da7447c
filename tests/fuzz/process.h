#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

namespace syncprove::fuzz {

/// A command crashed, ran out of time or refused its input.
class CommandFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class CommandTimeout : public CommandFailure {
 public:
  using CommandFailure::CommandFailure;
};

/// Runs a command, keeping its streams in `folder`, and returns its standard output. Throws CommandFailure unless it
/// exits with at most `highest_status` within `seconds` of processor time, a measure that a busy machine does not
/// upset.
std::string run_command(std::vector<std::string> words, const std::filesystem::path& folder, int highest_status,
                        double seconds = 600);

/// Compiles CUDA source to PTX.
std::string compile_cuda(const std::string& nvcc, const std::string& source, const std::filesystem::path& folder,
                         const std::string& arch = "sm_80");

}  // namespace syncprove::fuzz
