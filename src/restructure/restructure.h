// `opt -O2` for one kernel.
#pragma once

#include <functional>
#include <set>

#include "edit/explanation.h"
#include "ptx/program.h"
#include "ptx/writer.h"
#include "restructure/pass.h"

namespace syncprove::restructure {

struct Settings {
  std::set<Pass> skipped;
  bool ignores_cost = false;
  bool may_grow_dynamic = false;
  /// The registers that ptxas gives a kernel of the input, or 0 if that is not known.
  std::function<unsigned(std::string_view kernel)> count_registers;
};

struct Outcome {
  /// Takes the place of `definition_of` the kernel. Empty if `-O1` does as well, or if no version pays.
  std::string definition;
  std::vector<edit::Restructuring> restructurings;  ///< Also those that were declined
  std::vector<edit::SyncNote> edits;
  std::vector<std::string> assumptions;
  std::optional<uint64_t> dynamic_bytes;  ///< If it grew
};

/// Lowers a kernel with the names that `--assume` may use.
using Lower = std::function<ir::Kernel(const ptx::Program&, const ptx::Function&)>;

/// Whether each kind of launch gets a version behind a test, with the old code for all others.
bool has_versions(const check::Options& options, const Settings& settings);

/// Without versions it does nothing unless the kernel is proved for one stated shape, to which it is then pinned.
Outcome restructure(const ptx::Module& module, const ptx::Function& kernel, const Lower& lower,
                    const check::Options& options, const Settings& settings);

/// A plan as edits of the text.
std::vector<ptx::SyncEdit> sync_edits(const ir::Kernel& kernel, const ordering::SyncPlan& plan);

}  // namespace syncprove::restructure
