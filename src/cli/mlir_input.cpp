#include "cli/mlir_input.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/error.h"
#include "support/files.h"
#include "support/process.h"

namespace syncprove::cli {
namespace {

namespace fs = std::filesystem;

/// Beside the program in a build folder, and under lib/ once installed.
fs::path find_plugin() {
  std::error_code absent;
  const fs::path folder = fs::read_symlink("/proc/self/exe", absent).parent_path();
  for (const fs::path& place : {folder, folder.parent_path() / "lib"}) {
    if (fs::path plugin = place / "libSyncproveMLIR.so"; fs::exists(plugin, absent)) return plugin;
  }
  throw InputError("`.mlir` input needs libSyncproveMLIR.so, which is built only where MLIR 22 is installed");
}

std::string find_mlir_opt() {
  if (const char* chosen = std::getenv("MLIR_OPT"); chosen != nullptr && *chosen != '\0') return chosen;
#ifdef SYNCPROVE_MLIR_OPT
  return SYNCPROVE_MLIR_OPT;
#else
  return "mlir-opt";
#endif
}

}  // namespace

bool has_mlir_input(const Request& request) {
  const size_t count = std::count_if(request.inputs.paths.begin(), request.inputs.paths.end(),
                                     [](const std::string& path) { return path.ends_with(".mlir"); });
  if (count != 0 && count != request.inputs.paths.size()) throw InputError("`.mlir` files need a run of their own");
  return count != 0;
}

MlirOutcome run_in_mlir_opt(std::span<const char* const> arguments, bool colour) {
  const ScratchFolder scratch;
  const fs::path& folder = scratch.path();
  std::string joined;
  for (const char* argument : arguments) joined.append(argument).push_back('\0');
  write_file(folder / handover::kArguments, joined);
  const std::string program = find_mlir_opt();
  const int status = run_program({program, "--load-pass-plugin=" + find_plugin().string(),
                                  fmt::format(R"(--pass-pipeline=builtin.module({}{{folder="{}" colour={}}}))",
                                              handover::kPass, folder.string(), colour),
                                  "--mlir-disable-threading", "/dev/null", "-o", "/dev/null"});
  if (!fs::exists(folder / handover::kStatus))
    throw InputError(
        fmt::format("{} ended with status {}; MLIR_OPT may name another one of version 22", program, status));
  MlirOutcome outcome{.messages = read_file(folder / handover::kMessages)};
  if (!fs::exists(folder / handover::kReport)) throw InputError(outcome.messages);
  outcome.report = read_file(folder / handover::kReport);
  outcome.status = static_cast<ExitStatus>(std::stoi(read_file(folder / handover::kStatus)));
  if (fs::exists(folder / handover::kModule)) outcome.module = read_file(folder / handover::kModule);
  return outcome;
}

}  // namespace syncprove::cli
