#pragma once

#include <string>
#include <vector>

namespace syncprove {

struct ProcessSetup {
  std::string folder;  ///< Where it runs; empty for here
  std::string output;  ///< The file for its standard output; empty for our standard error
  std::string errors;  ///< The file for its standard error; empty for ours
  /// It runs in our place: it gets our standard output, and the signals that would end us. For one thread only.
  bool stands_in = false;
  std::vector<std::string> variables;  ///< Each `NAME=value`, on top of ours; the last of a name wins
  bool diverts_output = false;         ///< It stands in, but its standard output goes to our standard error
};

/// Runs a program found on PATH, with no shell between, and returns its exit status. Throws InputError if it cannot be
/// started.
int run_program(const std::vector<std::string>& arguments, const ProcessSetup& setup = {});

/// The path at which `run_program` would find it, or empty.
std::string find_program(const std::string& name, const ProcessSetup& setup = {});

/// The variable's value, or `otherwise` if it is unset or empty.
std::string environment(const char* name, const std::string& otherwise = {});

}  // namespace syncprove
