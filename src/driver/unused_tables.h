#pragma once

#include "driver/job.h"

namespace syncprove::driver {

/// Finds the `[[kernel]]` tables that match nothing.
class UnusedTables {
 public:
  void add(const std::shared_ptr<const project::Config>& config) { configs_.try_emplace(config->folder, config); }
  void note_use(const Job& job);

  /// Adds a remark for each, if the run has seen all that the table could be meant for.
  void remark(const Inputs& inputs, std::vector<std::string>& remarks) const;

 private:
  std::map<std::filesystem::path, std::shared_ptr<const project::Config>> configs_;
  std::set<std::pair<std::filesystem::path, size_t>> used_;
};

}  // namespace syncprove::driver
