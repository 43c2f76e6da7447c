#include "global/grid_barriers.h"

#include <algorithm>

#include "ir/effects.h"

namespace syncprove::global {

using ir::Op;
using ir::ValueId;

GridBarriers::GridBarriers(const Source& source, const Paths& paths) : is_own(source.kernel.instructions.size()) {
  const ir::Kernel& kernel = source.kernel;
  const Marks in_workspace = find_workspace(kernel);
  std::vector<ValueId> arrivals, departures;
  bool is_sound = true;
  for (ValueId id = 0; id < is_own.size(); ++id) {
    if (!ir::is_access(kernel[id].op) || !in_workspace[kernel[id].operands[0]] ||
        kernel[id].memory.strength == ir::Strength::Weak)
      continue;
    is_own[id] = true;
    const bool arrives = kernel[id].op != Op::Load;
    const std::optional<std::vector<ValueId>> barriers = paths.next_barriers(id, !arrives);
    if (barriers &&
        std::ranges::all_of(*barriers, [&](ValueId barrier) { return paths.is_run_by_all_blocks(barrier); }) &&
        (!arrives || paths.is_run_by_all_blocks(id))) {
      std::ranges::copy(*barriers, std::back_inserter(arrives ? arrivals : departures));
    } else if (is_sound = false; arrives) {
      problems.push_back({values::Problem::Kind::Deadlock,
                          {kernel[id].site},
                          "some blocks or threads may never reach this grid barrier"});
    }
  }
  const auto departs = [&](ValueId id) { return std::ranges::count(departures, id) > 0; };
  const auto meets = [&](ValueId id) { return departs(id) || std::ranges::count(arrivals, id) > 0; };
  // A wait that has no arrival of its own returns at once.
  const auto leads_to = [&](std::span<const ValueId> starts, const std::vector<ValueId>& ends) {
    const Marks next = paths.spread(starts, true, meets).reached;
    return std::ranges::any_of(ends, [&](ValueId id) { return next[id]; });
  };
  is_sound &= arrivals.empty() ||
              (!leads_to({}, departures) && !leads_to(departures, departures) && !leads_to(arrivals, arrivals));
  if (!is_sound && problems.empty())
    problems.push_back({values::Problem::Kind::NotModelled, {kernel.site}, "its grid barrier is not understood"});
  if (!is_sound || arrivals.empty()) return;
  is_pending = paths.spread(arrivals, true, departs).reached;
  rounds.emplace(source, paths, arrivals, std::nullopt);
  // What is pending belongs to both intervals.
  intervals_.push_back(paths.spread({}, true, departs).reached);
  for (const ValueId arrival : arrivals) {
    Marks interval = paths.spread({&arrival, 1}, true, departs).reached;
    std::vector<ValueId> ends;
    std::ranges::copy_if(departures, std::back_inserter(ends), [&](ValueId id) { return interval[id]; });
    const Marks after = ends.empty() ? interval : paths.spread(ends, true, departs).reached;
    for (size_t id = 0; id < after.size(); ++id) interval[id] = interval[id] || after[id];
    intervals_.push_back(std::move(interval));
  }
}

bool GridBarriers::separate(ValueId first, ValueId second) const {
  return !intervals_.empty() &&
         std::ranges::none_of(intervals_, [&](const Marks& interval) { return interval[first] && interval[second]; });
}

}  // namespace syncprove::global
