// `opt -O2` for one kernel: tries each restructuring in turn, proves the result again, lets the planner of `-O1` take
// the barriers that it frees, and keeps what pays.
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
};

struct Outcome {
  /// Takes the place of `definition_of` the kernel. Empty if `-O1` does as well.
  std::string definition;
  std::vector<edit::Restructuring> restructurings;  ///< Also those that were declined
  std::vector<edit::SyncNote> edits;
  std::vector<std::string> assumptions;
  std::optional<uint64_t> dynamic_bytes;  ///< If it grew
};

/// Lowers a kernel with the names that `--assume` may use.
using Lower = std::function<ir::Kernel(const ptx::Program&, const ptx::Function&)>;

/// Does nothing unless the kernel is proved for one stated shape.
Outcome restructure(const ptx::Module& module, const ptx::Function& kernel, const Lower& lower, check::Options options,
                    const Settings& settings);

/// A plan as edits of the text.
std::vector<ptx::SyncEdit> sync_edits(const ir::Kernel& kernel, const ordering::SyncPlan& plan);

}  // namespace syncprove::restructure
