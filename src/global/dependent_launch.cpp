#include "global/dependent_launch.h"

#include <algorithm>

#include "ir/async.h"
#include "ir/closure.h"
#include "ir/effects.h"
#include "ir/passes.h"

namespace syncprove::global {
namespace {

using ir::Op;
using ir::ValueId;
using values::Event;

ValueId global_address_of(const ir::Instruction& step) {
  if (step.op == Op::AsyncCopy) return step.operands[2];
  if (ir::is_access(step.op))
    return step.memory.space == ir::Space::Global || step.memory.space == ir::Space::Generic ? step.operands[0]
                                                                                             : ir::kNone;
  if (step.op != Op::BulkCopy) return ir::kNone;
  const ir::BulkCopy copy(step);
  return copy.space(true) == ir::Space::Global    ? copy.destination
         : copy.space(false) == ir::Space::Global ? copy.source
                                                  : ir::kNone;
}

/// What an address may be computed from the pointer by. A pointer that is loaded through it counts too.
Marks derived_from(const ir::Kernel& kernel, ir::ParameterField pointer) {
  const auto is_pointer = [&](ValueId id) {
    const ir::Instruction& step = kernel[id];
    if (step.op == Op::AddressOf) return kernel.variables[step.index].parameter == pointer.first;
    return step.op == Op::Parameter && step.index == pointer.first &&
           (pointer.second < 0 || step.immediate / 8 == pointer.second / 8);
  };
  Marks derived = ir::derived_values(kernel, ir::users_of(kernel), is_pointer, [&](ValueId id) {
    const ir::Instruction& step = kernel[id];
    if (step.op == Op::Load) return step.memory.space != ir::Space::Global && step.memory.space != ir::Space::Generic;
    return step.width >= 32 && !ir::has_effect(step.op) && step.op != Op::Mul;
  });
  // Once it is stored, any pointer that is loaded may be this one.
  const bool escapes = std::ranges::any_of(kernel.instructions, [&](const ir::Instruction& step) {
    return step.op == Op::Store &&
           std::any_of(step.operands.begin() + 2, step.operands.end(), [&](ValueId id) { return derived[id]; });
  });
  if (!escapes) return derived;
  return ir::derived_values(
      kernel, ir::users_of(kernel),
      [&](ValueId id) { return derived[id] || (kernel[id].op == Op::Element && kernel[id].width == 64); },
      [&](ValueId id) { return kernel[id].width >= 32 && !ir::has_effect(kernel[id].op); });
}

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
    } else if (event.kind == Event::Kind::Arrive && knows) {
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

std::vector<EarlyAccess> find_early_accesses(const Source& source, const std::set<ir::ParameterField>& pointers) {
  const ir::Kernel& kernel = source.kernel;
  std::vector<EarlyAccess> found;
  if (pointers.empty()) return found;
  const Marks unawaited = Paths(source).spread({}, true, [&](ValueId id) { return awaits_grid(kernel[id]); }).reached;
  const Marks uninformed = source.graph.is_complete && !source.graph.is_cut_short ? find_uninformed(source) : unawaited;
  for (const ir::ParameterField& pointer : pointers) {
    const Marks derived = derived_from(kernel, pointer);
    for (ValueId id = 0; id < derived.size(); ++id) {
      const ir::Instruction& step = kernel[id];
      const ValueId address = global_address_of(step);
      // The graph has no event for a read-only load, nor for the global side of every tensor copy.
      const bool is_early = unawaited[id] && (uninformed[id] || step.memory.read_only);
      if (address != ir::kNone && derived[address] && (is_early || step.memory.is_non_coherent))
        found.push_back({id, pointer, !is_early});
    }
  }
  return found;
}

}  // namespace syncprove::global
