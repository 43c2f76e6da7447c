#include "driver/recording.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>

#include "driver/launch_flags.h"
#include "launches/gather.h"
#include "recorder/protocol.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "support/tools.h"
#include "support/workers.h"

namespace syncprove::driver {
namespace {

constexpr std::string_view kSiteCustomize =
#include "sitecustomize.inc"
    ;

/// Asked in a process of its own, since one that has started the driver cannot safely fork.
bool has_gpu() {
  const auto ask = []() -> std::string {
    void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
    if (driver == nullptr) return {};
    const auto start = reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"));
    return start != nullptr && start(0) == 0 ? "yes" : "";
  };
  bool found = false;
  Workers workers(1, true);
  workers.start(ask, [&](const Workers::Result& result) { found = result.text == "yes"; });
  while (!workers.is_idle()) workers.await_some();
  return found;
}

std::string recorder_path(const std::string& name) {
  const std::filesystem::path folder = own_file().parent_path(),
                              within = "libexec/syncprove/libsyncprove_" + name + ".so";
  for (const auto& prefix : {folder, folder.parent_path()}) {
    if (std::error_code absent; std::filesystem::exists(prefix / within, absent)) return prefix / within;
  }
  throw InputError(
      fmt::format("cannot find {}; syncprove is not fully installed", (folder.parent_path() / within).string()));
}

/// Puts an item in front of a variable's list.
std::string prepended(const char* name, const std::string& item) {
  const std::string rest = environment(name);
  return fmt::format("{}={}{}{}", name, item, rest.empty() ? "" : ":", rest);
}

std::vector<std::string> cupti_variables() {
  constexpr const char* kInjection = "CUDA_INJECTION64_PATH";
  if (const std::string other = environment(kInjection); !other.empty())
    throw InputError(fmt::format("another tool has set {} to {}; only one can watch a program", kInjection, other));
  const std::string found = fmt::format("{}", fmt::join(find_cuda_libraries("libcupti.so.*"), ":"));
  return {fmt::format("{}={}", kInjection, recorder_path("cupti")),
          fmt::format("{}={}", recorder::kCuptiVariable, environment(recorder::kCuptiVariable, found))};
}

std::vector<std::string> stand_in_variables(const std::string& architecture) {
  if (!architecture.empty() && (!architecture.starts_with("sm_") || std::atoi(&architecture[3]) <= 0))
    throw InputError(fmt::format("`--arch {}`: expected a target such as sm_90", architecture));
  return {prepended("LD_AUDIT", recorder_path("redirect")),
          fmt::format("{}={}", recorder::kStandInVariable, recorder_path("stand_in")),
          fmt::format("{}={}", recorder::kDeviceVariable, architecture.empty() ? "" : architecture.substr(3))};
}

std::string describe_end(int status, bool kernels_ran) {
  constexpr int kSignalStatus = 128;
  const char* signal = status > kSignalStatus ? sigdescr_np(status - kSignalStatus) : nullptr;
  return fmt::format("the program failed with status {}{}, so later launches may be missing{}", status,
                     signal == nullptr ? "" : fmt::format(" ({})", signal),
                     kernels_ran ? "" : "; with no GPU no kernel runs, and a test of a kernel's results fails");
}

}  // namespace

Recording record(const Program& program) {
  const bool on_gpu = has_gpu();
  const ScratchFolder scratch;
  const std::filesystem::path spool = std::filesystem::absolute(scratch.path()), site = spool / "site";
  std::filesystem::create_directory(site);
  write_scratch_file(site / "sitecustomize.py", kSiteCustomize);
  ProcessSetup setup{.stands_in = true,
                     .variables = on_gpu ? cupti_variables() : stand_in_variables(program.architecture),
                     .diverts_output = !program.has_standard_output};
  setup.variables.push_back(fmt::format("{}={}", recorder::kSpoolVariable, spool.string()));
  setup.variables.push_back(prepended("PYTHONPATH", site));
  const int status = run_program(program.command, setup);

  auto [record, problems, notes] =
      launches::gather(spool, on_gpu, [](const LaunchFlags& flags) { return options_from(flags).boxes; });
  const std::string& name = program.command[0];
  if (record.modules.empty()) {
    if (problems.empty() && !on_gpu && notes.empty())
      problems.emplace_back(
          "there is no GPU, and without one only a program linked with `-cudart shared` and CUDA 13 is seen");
    if (status != 0) problems.push_back(fmt::format("the program failed with status {}", status));
    problems.insert(problems.end(), notes.begin(), notes.end());
    throw InputError(fmt::format("no launch of a kernel by {} was recorded{}{}", name, problems.empty() ? "" : ":\n  ",
                                 fmt::join(problems, "\n  ")));
  }
  if (status != 0) problems.push_back(describe_end(status, on_gpu));
  for (std::string& problem : problems) record.modules.push_back({.file = name, .reason = std::move(problem)});
  return {std::move(record), std::move(notes)};
}

}  // namespace syncprove::driver
