#include "ordering/crowds.h"

#include <bit>

namespace syncprove::ordering {
namespace {

constexpr size_t kLeastCrowd = 48;
constexpr uint64_t kWidestRow = uint64_t{1} << 20;

/// The address with all that is a multiple of the threads' span replaced by a multiple of `row`.
Value column_of(domain::Algebra& algebra, const values::Access& access, Value row) {
  const domain::Lanes offsets = access.address->constant;
  if (offsets.is_uniform() || offsets.table->range.largest_magnitude() > kWidestRow) return access.address;
  const uint64_t span = std::bit_ceil<uint64_t>(offsets.table->range.high - offsets.table->range.low + access.bytes);
  std::vector<domain::Term> terms = access.address->terms;
  std::erase_if(terms, [&](const domain::Term& term) {
    const bool is_base =
        term.atom->provenance.shared != 0 || (access.space == ir::Space::Global && term.coefficient.is(1));
    return !is_base && term.coefficient.gcd() % span == 0;
  });
  const auto pitch = static_cast<int64_t>(span);
  return algebra.add_multiple(
      algebra.polynomial({domain::floor_mod(offsets.offset, pitch), offsets.table}, std::move(terms)), row, {pitch});
}

}  // namespace

std::vector<bool> clear_crowds(const ir::Kernel& kernel, Walker& walker,
                               const std::function<bool(const Event&)>& is_wanted) {
  const std::vector<Event>& events = walker.graph().events;
  std::vector<bool> cleared(events.size());
  if (walker.graph().has_roles || events.size() < 4 * kLeastCrowd) return cleared;

  domain::Algebra& algebra = walker.algebra();
  const Value row = algebra.lasting_symbol({{}, domain::Level::Thread});
  std::map<std::tuple<uint32_t, uint32_t, bool, ir::Space, uint64_t, LaneMask>, std::pair<Value, std::vector<EventId>>>
      crowds;
  for (EventId id = 0; id < events.size(); ++id) {
    const Event& event = events[id];
    const values::Access& access = event.access;
    if (event.kind != Event::Kind::Access || access.address == nullptr || access.is_async || access.by_warp ||
        access.is_collective || !ir::is_access(kernel[event.instruction].op) || !is_wanted(event))
      continue;
    const Value column = column_of(algebra, access, row);
    auto& [address, members] = crowds[{column->id, access.bytes, access.writes, access.space, access.variables,
                                       algebra.possible_lanes(event.guard)}];
    address = column;
    members.push_back(id);
  }

  const SyncPlan plan = SyncPlan::unchanged(kernel);
  for (const auto& [key, crowd] : crowds) {
    const auto& [column, members] = crowd;
    if (members.size() < kLeastCrowd) continue;
    bool collides = false;
    const Question question{.plan = plan,
                            .matters =
                                [&](const Pending&, const Event& first, const Event& second) {
                                  return !collides && second.access.address != nullptr &&
                                         (first.access.writes || second.access.writes) &&
                                         (first.access.space == ir::Space::Global
                                              ? is_wanted(second)
                                              : (first.access.variables & second.access.variables) != 0);
                                },
                            .on_collision = [&](const Collision&) { return !(collides = true); }};
    if (!walker.walk_together(members, column, question) || collides) continue;
    for (const EventId id : members) cleared[id] = true;
  }
  return cleared;
}

}  // namespace syncprove::ordering
