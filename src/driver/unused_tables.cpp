#include "driver/unused_tables.h"

namespace syncprove::driver {

void UnusedTables::note_use(const Job& job) {
  const project::Config& config = *job.origin->config;
  for (size_t i = 0; i < config.kernels.size(); ++i) {
    if (!used_.contains({config.folder, i}) &&
        config.applies(config.kernels[i], std::string(job.kernel->name), job.origin->path))
      used_.emplace(config.folder, i);
  }
}

void UnusedTables::remark(const Inputs& inputs, std::vector<std::string>& remarks) const {
  for (const auto& [folder, config] : configs_) {
    for (size_t i = 0; i < config->kernels.size(); ++i) {
      const project::Config::Kernels& table = config->kernels[i];
      const std::filesystem::path scope =
          table.file.find_first_of("*?[") != std::string::npos ? folder : folder / table.file;
      const bool is_covered =
          inputs.paths.empty()
              ? !inputs.database.empty()
              : std::ranges::any_of(inputs.paths, [&](const std::string& path) { return lies_in(scope, path); });
      if (is_covered && !used_.contains({folder, i}))
        remarks.push_back(table.place + ": this `[[kernel]]` matches no kernel");
    }
  }
}

}  // namespace syncprove::driver
