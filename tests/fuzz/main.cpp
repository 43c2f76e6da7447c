// Differential testing of the `syncprove` command against the oracle; see docs/testing.md.
#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "fuzz/campaign.h"

namespace syncprove::fuzz {
namespace {

bool replay_files(const Tools& tools, const std::vector<std::string>& paths) {
  Judge judge(tools);
  bool holds = true;
  for (const std::string& path : paths) {
    const std::string module = read_file(path);
    for (const Judgement& judgement : judge.judge_module(module, Setup::from_header(module))) {
      if (!judgement.violation) continue;
      fmt::print("{}: {}: {}\n{}\n", path, judgement.kernel, judgement.violation->kind, judgement.violation->detail);
      holds = false;
    }
  }
  return holds;
}

int run(int argc, char** argv) {
  CampaignOptions options;
  std::vector<std::string> replays;
  CLI::App app("Tests syncprove on generated kernels against a concrete interpreter");
  app.option_defaults()->always_capture_default();
  app.add_option("command", options.tools.syncprove, "The syncprove executable")->required();
  app.add_option("--seed", options.first_seed, "The seed of the first module; the others count up from it");
  app.add_option("--modules", options.modules, "How many modules to generate")->check(CLI::PositiveNumber);
  app.add_option("--kernels", options.kernels_per_module, "Kernels in each module")->check(CLI::Range(1, 1000));
  app.add_option("--parts", options.max_parts, "The most parts in a kernel; small kernels are checked faster")
      ->check(CLI::Range(1, kMaxParts));
  const auto add_family = [&](const char* flag, Family family, const char* help) {
    app.add_flag_callback(
        flag, [&options, family] { options.family = family; }, help);
  };
  add_family("--hopper", Family::Hopper, "Generate pipelines and cluster kernels for sm_90a");
  add_family("--blackwell", Family::Blackwell, "Generate pipelines and kernels on tensor memory for sm_100a");
  add_family("--grid", Family::Grid, "Generate kernels on global memory, and test the property `global`");
  app.add_option("--nvcc", options.tools.nvcc, "Send some modules through this compiler");
  app.add_option("--nvcc-period", options.nvcc_period, "Those whose seed is a multiple of this")
      ->check(CLI::PositiveNumber);
  app.add_option("--seconds", options.tools.seconds_per_command, "Processor time allowed for each run of the command");
  app.add_option("--skip-after", options.tools.skip_after, "Skip most kernels that take `check` more seconds than this")
      ->check(CLI::NonNegativeNumber);
  app.add_option("--findings", options.findings, "The folder for shrunk failures");
  app.add_option("--saves-per-kind", options.saves_per_kind, "How many failures of one kind to shrink and save");
  app.add_flag("--save-unproved", options.saves_unproved, "Also save unproved kernels in which no fault was seen");
  app.add_flag("--stop-at-first", options.stops_at_first, "End with the first module that shows a violation");
  app.add_flag("--print", options.only_prints, "Print the modules instead of testing them");
  app.add_option("--replay", replays, "Test saved modules instead of generating any");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return (replays.empty() ? Campaign(options).run() : replay_files(options.tools, replays)) ? 0 : 1;
}

}  // namespace
}  // namespace syncprove::fuzz

int main(int argc, char** argv) {
  try {
    return syncprove::fuzz::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "syncprove_fuzz: %s\n", error.what());
    return 2;
  }
}
