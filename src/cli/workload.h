// From the paths of a request to kernels, each with its launch.
#pragma once

#include "cli/request.h"
#include "project/compilation.h"
#include "ptx/program.h"

namespace syncprove::cli {

/// Where a module came from.
struct Origin {
  std::string path;
  std::optional<project::Compilation> compilation;
  std::optional<project::OwnPart> own;
  /// It is one of many that nobody named, so a failure to read it does not end the run.
  bool was_found = false;
  bool may_be_cached = false;
  std::shared_ptr<const project::Config> config;
};

struct Job {
  const ptx::Program* program;
  const ptx::Function* kernel;
  check::Options options;  ///< The launch of this kernel
  const Origin* origin = nullptr;
  std::string cache_key;  ///< Of its module and launch; empty if its result is not to be cached
};

/// Every selected kernel of every input, in order.
struct Workload {
  /// Throws InputError, also if there is no kernel.
  explicit Workload(const Request& request);
  /// For a module that is at hand. It may have no kernel.
  Workload(const Request& request, Origin origin, std::string text);

  /// Throws InputError if there is none.
  void require_kernels(const Request& request) const;

  std::vector<std::unique_ptr<ptx::Program>> programs;
  std::vector<std::unique_ptr<Origin>> origins;  ///< By program
  std::vector<Job> jobs;
  std::vector<Job> bystanders;         ///< For source edits: the kernels that `--kernel` leaves out
  std::vector<std::string> unchecked;  ///< What could not be read, and why

 private:
  void add_jobs(const Request& request, size_t module);
};

/// Lowers a job's kernel from an edited text of its module.
ir::Kernel lower_edited(const Job& job, std::string text);

}  // namespace syncprove::cli
