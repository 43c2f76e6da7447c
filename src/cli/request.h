#pragma once

#include "driver/settings.h"
#include "report/writer.h"

namespace syncprove::cli {

enum class Command : uint8_t { Check, Run, Explain, Optimize, Fix, Merge, Rule, Bench, Tune };

/// The flags of `bench` and `tune`.
struct TimingFlags {
  std::string launch_file;
  std::vector<std::string> arguments;
  std::vector<std::string> buffers;
  bool is_cooperative = false;
  unsigned rounds = 51;
  double timeout_seconds = 10;
  uint64_t seed = 1;
  bool times_each = false;
  bool times_ceiling = false;
  std::vector<std::string> defines;
  bool accepts_any_output = false;
};

/// What the command line asks for.
struct Request {
  Command command = Command::Check;
  std::string command_name;  ///< As it was typed
  driver::Inputs inputs;
  driver::Settings settings;
  driver::Optimization optimization;
  bool has_level = false;  ///< Without `-O`, timing tries both
  driver::SourceOutput source_output;
  TimingFlags timing;
  std::vector<std::string> program;  ///< Of `run`, with its arguments
  std::string record;                ///< The file that `run` writes, or that the others read
  std::string rule;
  bool is_partial = false;  ///< Of `merge`

  std::string output = "-";
  report::Format format = report::Format::Text;
  std::string colour = "auto";
  bool is_verbose = false;
  bool strict = false;
  bool requires_global = false;

  bool rewrites() const { return command == Command::Optimize || command == Command::Fix; }
  bool needs_gpu() const { return command == Command::Bench || command == Command::Tune; }
  /// Whether its inputs are PTX files, for which no other program runs and no scratch folder is made.
  bool reads_only_ptx() const;
  bool edits_source() const { return source_output.makes_patch || source_output.writes_files; }
};

/// Nothing if it has printed the help or the version. Throws InputError on bad usage.
std::optional<Request> parse_command_line(int argc, const char* const* argv);

}  // namespace syncprove::cli
