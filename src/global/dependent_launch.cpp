#include "global/dependent_launch.h"

#include <algorithm>

#include "global/paths.h"
#include "ir/async.h"

namespace syncprove::global {
namespace {

using ir::Op;
using ir::ValueId;
using values::Event;

/// By instruction: in some run, a thread makes its access before the wait has reached it. The order passes through
/// barriers and channels, as that of a write does.
Marks find_uninformed(const Source& source) {
  const std::vector<Event>& events = source.graph.events;
  struct State {
    values::Threads informed;
    std::set<uint32_t> arriving, released;
  };
  std::vector<std::optional<State>> before(events.size());
  before[0] = State{values::Threads(source.graph.blocks)};
  Marks uninformed(source.kernel.instructions.size());
  for (std::set<values::EventId> work{0}; !work.empty();) {
    const Event& event = events[*work.begin()];
    State state = before[*work.begin()].value();
    work.erase(work.begin());
    const domain::LaneMask lanes =
        event.guard != nullptr ? source.algebra.possible_lanes(event.guard) : domain::LaneMask();
    const bool is_sure = event.guard != nullptr && event.guard->is_concrete();
    domain::LaneMask& informed = state.informed[event.block];
    const bool knows = is_sure && !(informed & lanes).empty();
    if (event.kind == Event::Kind::Access && awaits_grid(source.kernel[event.instruction])) {
      if (is_sure) informed = informed | lanes;
    } else if (event.kind == Event::Kind::Access) {
      uninformed[event.instruction] = uninformed[event.instruction] || !(lanes - informed).empty();
    } else if ((event.kind == Event::Kind::Barrier && knows) ||
               (event.kind == Event::Kind::Await && event.orders_memory && state.released.contains(event.number))) {
      informed = informed | lanes;
    } else if (event.kind == Event::Kind::Arrive && event.orders_memory && knows) {
      state.arriving.insert(event.number);
    } else if (event.kind == Event::Kind::Complete && state.arriving.contains(event.number)) {
      state.released.insert(event.number);
    }
    for (const values::EventId next : event.next) {
      const bool is_new = !before[next];
      State& known = is_new ? before[next].emplace(state) : before[next].value();
      const values::Threads old = known.informed;
      for (size_t block = 0; block < old.size(); ++block) known.informed[block] = old[block] & state.informed[block];
      const size_t lost =
          std::erase_if(known.arriving, [&](uint32_t channel) { return !state.arriving.contains(channel); }) +
          std::erase_if(known.released, [&](uint32_t channel) { return !state.released.contains(channel); });
      if (is_new || lost > 0 || known.informed != old) work.insert(next);
    }
  }
  return uninformed;
}

}  // namespace

bool awaits_grid(const ir::Instruction& step) { return step.op == Op::Fence && (step.index & ir::kAwaitsGrids) != 0; }

EarlyAccesses find_early_accesses(const Source& source, const Sharings& sharings) {
  const ir::Kernel& kernel = source.kernel;
  const Marks unawaited = Paths(source).spread({}, true, [&](ValueId id) { return awaits_grid(kernel[id]); }).reached;
  const Marks uninformed = source.graph.is_complete && !source.graph.is_cut_short ? find_uninformed(source) : unawaited;
  std::set<ir::ParameterField> pointers;
  for (const auto& [pointer, sharing] : sharings) pointers.insert(pointer);
  EarlyAccesses found;
  for (const PointerUse& use : trace_pointers(kernel, pointers)) {
    const ir::Instruction& step = kernel[use.access];
    // The graph has no event for a read-only load, nor for the global side of every tensor copy.
    const bool is_early = unawaited[use.access] && (uninformed[use.access] || step.memory.read_only);
    found.rests_on_order |= unawaited[use.access] && !is_early;
    if (!is_early && !step.memory.is_non_coherent) continue;
    bool is_doubtful = use.may_stray;
    for (const ir::ParameterField& pointer : use.pointers) {
      const Sharing sharing = sharings.at(pointer);
      if (sharing == Sharing::Write || (sharing == Sharing::Read && use.writes))
        found.known.push_back({use.access, pointer, !is_early, sharing == Sharing::Read});
      is_doubtful |= sharing == Sharing::MayWrite || (sharing == Sharing::MayRead && use.writes);
    }
    if (is_doubtful && found.doubtful == ir::kNone) found.doubtful = use.access;
  }
  return found;
}

}  // namespace syncprove::global
