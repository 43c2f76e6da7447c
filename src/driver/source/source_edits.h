// `opt` and `fix` on CUDA source. A planner proposes edits that hold for every kernel in view that they reach. The
// edited source is then compiled and checked; kernels that fail are set aside, and the planner is asked again.
#pragma once

#include "driver/driver.h"
#include "driver/source/launch_guard.h"

namespace syncprove::driver {

struct Proposal {
  struct Effect {
    bool is_touched = false;
    bool must_be_proved = false;
    std::optional<std::set<uint32_t>> wait_counts;  ///< That the edited kernel must have
    std::vector<edit::SyncNote> notes;
    std::string remark;
  };

  SourceEdits edits;
  std::vector<Effect> effects;  ///< By kernel of the view
};

/// What a planner works from. The lists are by kernel of the view.
struct SourceSurvey {
  const SourceView& view;
  OtherBuilds builds;
  std::vector<check::Result> results;
  std::vector<LaunchGuard> guards;
};

/// Proposes edits that touch none of the kernels that are set aside.
using SourcePlanner = std::function<Proposal(const std::set<size_t>& set_aside)>;

/// Both throw InputError if the source cannot be compiled with marks.
SourcePlanner plan_source_fix(const SourceSurvey& survey);
SourcePlanner plan_source_optimization(const SourceSurvey& survey);

enum class Goal : uint8_t { Optimize, Fix };

/// Throws InputError.
Rewrite edit_sources(const Workload& workload, Goal goal, SourceOutput output);

}  // namespace syncprove::driver
