// A build's command for one file. Only the compiler knows what its options mean, so this finds no more than the
// compiler and its surroundings.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace syncprove::project {

using Words = std::vector<std::string>;

struct Command {
  enum class Compiler : uint8_t { Nvcc, Clang };

  Compiler compiler = Compiler::Nvcc;  ///< Or a wrapper that takes its options
  Words words;
  std::filesystem::path folder;  ///< Where it runs; empty for here
  Words variables;               ///< Each `NAME=value`
};

/// By its name alone; nothing for any other program.
std::optional<Command::Compiler> compiler_named(const std::string& program);

/// Whether it is nvcc itself, and not a wrapper.
bool is_nvcc(const std::string& program);

/// Picks the commands that may compile CUDA out of a build's. It remembers what it has learnt about programs.
class CommandReader {
 public:
  /// Empty if `file`, or with none any file, is not compiled as CUDA. Both throw InputError if it may be, in a way that
  /// cannot be followed.
  std::vector<Command> read_line(const std::string& line, const std::filesystem::path& folder, const std::string& file);
  std::vector<Command> read_words(Words words, const std::filesystem::path& folder, const std::string& file);

  /// By its name, or else by what it prints for `--version`. Throws InputError if it cannot be run.
  std::optional<Command::Compiler> identify(const Command& command);

 private:
  struct Step {
    Command command;
    std::string obstacle;  ///< Why a shell would not run exactly this
  };

  static void split_line(const std::string& line, Step shell, std::vector<Step>& steps);
  static void add_step(Step step, Step& shell, std::vector<Step>& steps);
  std::vector<Command> select(std::vector<Step> steps, const std::string& file);

  std::map<std::string, std::optional<Command::Compiler>> known_;
};

}  // namespace syncprove::project
