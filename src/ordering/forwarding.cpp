#include "ordering/forwarding.h"

#include "ordering/strides.h"

namespace syncprove::ordering {
namespace {

using values::Event;
using values::EventId;

constexpr int64_t kWordBytes = 4;

}  // namespace

Forwarding::Forwarding(const ir::Kernel& kernel, const values::EventGraph& graph, const values::Transfers& transfers,
                       domain::Algebra& algebra, std::vector<bool> in_conflict)
    : kernel_(kernel),
      events_(graph.events),
      transfers_(transfers),
      algebra_(algebra),
      in_conflict_(std::move(in_conflict)),
      previous_(events_.size()) {
  for (EventId id = 0; id < events_.size(); ++id) {
    for (const EventId next : events_[id].next) previous_[next].push_back(id);
  }
}

std::optional<Held> Forwarding::source_of(const values::Definition& load, unsigned lane) {
  if (load.kind != values::Definition::Kind::Loaded || load.event == ir::kNone || kernel_[load.instruction].width < 32)
    return std::nullopt;
  const Event& event = events_[load.event];
  const values::Access& access = event.access;
  if (in_conflict_[event.instruction] || access.strength != ir::Strength::Weak || access.by_warp ||
      !has_known_offsets(access.address)) {
    return std::nullopt;
  }
  const Word word{access, access.address->constant[lane] + kernel_[load.instruction].immediate};
  const auto [entry, is_new] = known_.try_emplace({load.event, word.offset});
  if (is_new) entry->second = search(load.event, word);
  return entry->second;
}

std::optional<Held> Forwarding::search(EventId load, const Word& word) {
  std::optional<Held> found;
  uint32_t first_changing = UINT32_MAX;  // The symbols born from here on may get new values on the way
  std::vector<bool> seen(events_.size());
  for (std::vector<EventId> work = previous_[load]; !work.empty(); ++work_) {
    const EventId id = work.back();
    work.pop_back();
    if (seen[id]) continue;
    seen[id] = true;
    Held stored{};
    const Effect effect = effect_of(id, word, stored);
    if (id == 0 || effect == Effect::Obscures || (effect == Effect::Defines && found && *found != stored))
      return std::nullopt;
    if (events_[id].kind == Event::Kind::Turn) first_changing = std::min(first_changing, events_[id].number);
    if (effect == Effect::Defines) {
      found = stored;
    } else {
      work.insert(work.end(), previous_[id].begin(), previous_[id].end());
    }
  }
  return found && std::max(found->value->birth, word.load.address->birth) < first_changing ? found : std::nullopt;
}

Forwarding::Effect Forwarding::effect_of(EventId id, const Word& word, Held& stored) {
  const Event& event = events_[id];
  const values::Access& access = event.access;
  if (event.kind != Event::Kind::Access || !access.writes || access.space != ir::Space::Shared ||
      (access.variables & word.load.variables) == 0) {
    return Effect::None;
  }
  if (access.address->terms != word.load.address->terms || !has_known_offsets(access.address)) return Effect::Obscures;
  work_ += algebra_.pool().size() / 16;
  const auto start_in = [&](unsigned lane) { return word.offset - access.address->constant[lane]; };
  const domain::LaneMask writers = algebra_.possible_lanes(event.guard).where([&](unsigned lane) {
    return start_in(lane) > -kWordBytes && start_in(lane) < access.bytes;
  });
  if (writers.empty()) return Effect::None;
  const ir::Instruction& store = kernel_[event.instruction];
  if (store.op != ir::Op::Store || store.memory.space != ir::Space::Shared || access.strength != ir::Strength::Weak ||
      access.by_warp || in_conflict_[event.instruction] || !event.guard->is_concrete()) {
    return Effect::Obscures;
  }
  // A second writer would be a conflict.
  const unsigned lane = writers.front();
  const std::vector<domain::Value>& parts = transfers_.stores.at(id).values;
  const int64_t size = parts.empty() ? 0 : access.bytes / static_cast<int64_t>(parts.size());
  if (size < kWordBytes || start_in(lane) % size != 0) return Effect::Obscures;
  stored = {parts[start_in(lane) / size], lane};
  return Effect::Defines;
}

}  // namespace syncprove::ordering
