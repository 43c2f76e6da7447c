#include "cli/unused_tables.h"

namespace syncprove::cli {
namespace {

namespace fs = std::filesystem;

/// Whether the run takes in a whole build, or this file or folder with all that is in it.
bool run_covers(const Request& request, const fs::path& target) {
  return request.paths.empty() || std::any_of(request.paths.begin(), request.paths.end(), [&](const std::string& path) {
           std::error_code unknown;
           const fs::path relative = fs::relative(target, fs::absolute(path), unknown);
           return !relative.empty() && *relative.begin() != "..";
         });
}

bool is_used(const Workload& workload, const project::Config& config, const project::Config::Kernels& table) {
  return std::any_of(workload.jobs.begin(), workload.jobs.end(), [&](const Job& job) {
    return job.origin->config->folder == config.folder &&
           config.applies(table, std::string(job.kernel->name), job.origin->path);
  });
}

}  // namespace

std::vector<std::string> remark_on_unused_tables(const Workload& workload, const Request& request) {
  std::vector<std::string> remarks;
  if (request.is_one_of_many || !request.kernel_pattern.empty() || !workload.unchecked.empty()) return remarks;
  std::set<fs::path> seen;
  for (const auto& origin : workload.origins) {
    const project::Config& config = *origin->config;
    if (!seen.insert(config.folder).second) continue;
    for (const project::Config::Kernels& table : config.kernels) {
      const bool is_pattern = table.file.find_first_of("*?[") != std::string::npos;
      if (run_covers(request, is_pattern ? config.folder : config.folder / table.file) &&
          !is_used(workload, config, table))
        remarks.push_back(table.place + ": this `[[kernel]]` matches no kernel");
    }
  }
  return remarks;
}

}  // namespace syncprove::cli
