// The launches that a program was seen to make, with the PTX that they ran. docs/launches.md describes its file.
#pragma once

#include "global/sharing.h"
#include "ir/launch.h"
#include "project/config.h"

namespace syncprove::launches {

/// One distinct launch.
struct Sample {
  ir::Launch launch;
  bool is_cooperative = false;
  std::string predecessor;  ///< Of a programmatic dependent launch: the kernel that it may overlap
  std::set<std::set<ir::ParameterField>> same_allocation;
  std::set<std::set<ir::ParameterField>> same_address;
  global::Sharings sharings;  ///< With the predecessor; empty if that is not known

  auto operator<=>(const Sample&) const = default;
};

/// All that it takes to make one launch again, but for its data, which are made up.
struct Replay {
  Sample sample;
  std::vector<std::string> arguments;          ///< As `--arg` spells them
  std::map<std::string, std::string> buffers;  ///< As `--buffer` does
  std::string obstacle;                        ///< Why there are no arguments, or empty

  auto operator<=>(const Replay&) const = default;
};

/// By their threads.
bool is_smaller(const ir::Launch& a, const ir::Launch& b);

/// As in "param0[8]".
std::string name_of(const ir::ParameterField& field);

struct Kernel {
  std::set<Sample> samples;
  bool is_cut = false;           ///< It had more distinct launches than were kept
  bool lacks_extremes = false;   ///< Those left out may break a condition that the rest meet
  std::optional<Replay> replay;  ///< Of its largest launch
  project::LaunchFlags flags;    ///< What its framework knows and the samples do not show
};

struct Module {
  std::string file;  ///< The program or library that held it, or the framework that compiled it
  std::string target;
  std::string ptx;     ///< Of its kernels alone
  std::string reason;  ///< Why it cannot be checked, if it has no PTX. With no kernels, why launches may be missing
  std::map<std::string, Kernel> kernels;
  std::set<std::string> never_launched;
  std::map<std::string, std::string> sources;  ///< The digest of each of the user's files that the PTX names
};

struct Record {
  std::vector<Module> modules;
};

/// The same record gives the same text, in whatever order it was gathered.
std::string render(const Record& record);
/// Tells all that an analysis may learn from it.
std::string render(const Sample& sample);

/// Throws InputError.
Record read_record(const std::string& path);

}  // namespace syncprove::launches
