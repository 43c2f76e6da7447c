// Which accesses can ever meet, wherever they are in the graph. Among roles no barrier orders everybody, so a walk ends
// when it has reached the few threads that matter.
#include "ordering/walk.h"

namespace syncprove::ordering {
namespace {

using values::Access;

std::vector<uint32_t> signature_of(const Event& event, bool by_instruction) {
  const Access& access = event.access;
  const auto bits = [](auto... fields) {
    uint32_t packed = 0;
    ((packed = packed << 4 | static_cast<uint32_t>(fields)), ...);
    return packed;
  };
  return {access.address != nullptr ? access.address->id : 0,
          access.bytes,
          event.guard->id,
          access.channel,
          static_cast<uint32_t>(access.variables),
          static_cast<uint32_t>(access.variables >> 32),

          by_instruction ? event.instruction : 0,
          bits(event.block, access.block, access.space, access.strength, access.queue),
          bits(access.writes, access.by_warp, access.is_async, access.by_async_proxy, access.is_mbarrier,
               access.is_followed, access.read_only, access.is_collective)};
}

/// An address as `base + stride * ((origin + distance) % slots)` and a constant. Most have no such last term.
struct Slotted {
  Slotted(const values::EventGraph& graph, Value address) : base(address->terms) {
    if (address->birth == 0 || !graph.is_steady(address)) return;
    const auto& [slot, factor] = base.back();
    const Value place = slot->kind == domain::Atom::Kind::Remainder ? slot->operands[0] : nullptr;
    if (place == nullptr || place->birth == 0 || place->level != Level::Block || place->terms.size() != 1 ||
        place->terms[0].atom->kind != domain::Atom::Kind::Symbol || !place->terms[0].coefficient.is(1) ||
        !factor.is_uniform() || factor.offset < 0 || factor.offset > INT32_MAX || slot->modulus > INT32_MAX)
      return;
    base = base.first(base.size() - 1);
    origin = place->terms[0].atom;
    distance = place->constant.offset;
    slots = slot->modulus;
    stride = factor.offset;
  }

  std::span<const domain::Term> base;
  const domain::Atom* origin = nullptr;
  int64_t distance = 0;
  int64_t slots = 1;
  int64_t stride = 0;
};

}  // namespace

const std::vector<std::vector<EventId>>& Walker::alike_accesses() {
  if (alike_) return *alike_;
  std::vector<std::vector<EventId>>& groups = alike_.emplace();
  for (EventId id = 0; id < graph_.events.size(); ++id) {
    const Event& event = graph_.events[id];
    if (event.kind != Event::Kind::Access) continue;
    const size_t group = graph_.has_roles
                             ? group_of_.try_emplace(signature_of(event, true), groups.size()).first->second
                             : groups.size();
    if (group == groups.size()) {
      groups.emplace_back();
      firsts_[event.access.space].push_back(id);
    }
    groups[group].push_back(id);
    has_async_proxy_ |= event.access.by_async_proxy;
  }
  return groups;
}

const std::vector<EventId>& Walker::accesses_like(const Event& access) {
  const std::vector<std::vector<EventId>>& groups = alike_accesses();
  return groups[group_of_.at(signature_of(access, true))];
}

bool Walker::lie_apart(Value address, int64_t bytes, const Access& other, bool at_one_time) const {
  if (other.space == ir::Space::Global) return false;
  const Slotted own(graph_, address), its(graph_, other.address);
  const auto cancels = [&](const domain::Term& term) {
    return term.atom->level == Level::Block && term.coefficient.is_uniform() && (at_one_time || term.atom->birth == 0);
  };
  if (!std::ranges::equal(own.base, its.base) || !std::ranges::all_of(own.base, cancels)) return false;
  const domain::Range first = address->constant.range(), second = other.address->constant.range();
  const auto are_apart = [&](int64_t least_lead, int64_t most_lead) {
    return first.high + most_lead + bytes <= second.low || second.high + other.bytes <= first.low + least_lead;
  };
  if (!at_one_time || own.origin != its.origin || own.stride != its.stride || own.slots != its.slots)
    return are_apart(-its.stride * (its.slots - 1), own.stride * (own.slots - 1));
  const int64_t ahead = domain::floor_mod(own.distance - its.distance, own.slots) * own.stride;
  const int64_t behind = ahead == 0 ? 0 : ahead - own.slots * own.stride;
  return are_apart(ahead, ahead) && are_apart(behind, behind);
}

bool Walker::may_touch(const Access& place, const Event& access) {
  const Access& other = access.access;
  if (other.space != place.space || other.block != place.block || (other.variables & place.variables) == 0 ||
      lie_apart(place.address, place.bytes, other))
    return false;
  const Footprint fixed{place.address, place.bytes, algebra_.one()};
  return !finder_.find(fixed, footprint_of(access, Precision::Addresses), true).empty() &&
         !finder_.find(fixed, footprint_of(access, Precision::Guards), true).empty();
}

bool Walker::may_rival(const Event& source, const Event& other, bool about_edit) {
  const Access &first = source.access, &second = other.access;
  if (first.space != second.space) return false;
  if (first.space == ir::Space::Global) {
    if (about_edit) return first.writes || second.writes || publishes(first) || publishes(second);
    return (first.writes || second.writes) && first.address != nullptr && second.address != nullptr;
  }
  if ((!first.writes && !second.writes) || first.block != second.block || (first.variables & second.variables) == 0)
    return false;
  // A symbol that loops give new values need not be the same in both.
  if (first.address->birth != 0 && second.address->birth != 0)
    return !lie_apart(first.address, first.bytes, second, false);
  const bool with_self =
      first.is_async || first.by_warp || second.by_warp || second.by_async_proxy || source.block != other.block;
  return !lie_apart(first.address, first.bytes, second) &&
         !finder_.find(footprint_of(source, Precision::Addresses), footprint_of(other, Precision::Addresses), with_self)
              .empty();
}

const values::Threads& Walker::rivals_of(const Event& source, bool about_edit, bool across_proxies) {
  std::vector<uint32_t> key = signature_of(source, false);
  key.insert(key.end(), {about_edit, across_proxies});
  const auto [entry, is_new] = rivals_.try_emplace(std::move(key), graph_.blocks);
  if (!is_new) return entry->second;
  alike_accesses();
  for (const EventId id : firsts_[source.access.space]) {
    const Event& other = graph_.events[id];
    LaneMask& known = entry->second[other.block];
    const LaneMask& lanes = algebra_.possible_lanes(other.guard);
    ++steps_;
    if ((across_proxies && !other.access.by_async_proxy) || (!other.access.by_warp && (lanes - known).empty()) ||
        !may_rival(source, other, about_edit))
      continue;
    known = known | (other.access.by_warp ? lanes.whole_warps() & algebra_.pool().all() : lanes);
  }
  return entry->second;
}

bool Walker::meets_async_proxy(const Event& source) {
  alike_accesses();
  return has_async_proxy_ && !source.access.is_mbarrier && !Relay::covers(nullptr, rivals_of(source, false, true));
}

Value Walker::guard_of(const LaneMask& lanes) {
  Value& guard = guards_[lanes];
  if (guard == nullptr) guard = algebra_.constant(algebra_.pool().from_mask(lanes));
  return guard;
}

}  // namespace syncprove::ordering
