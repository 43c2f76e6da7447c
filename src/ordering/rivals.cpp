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
    if (group == groups.size()) groups.emplace_back();
    groups[group].push_back(id);
    has_async_proxy_ |= event.access.by_async_proxy;
  }
  return groups;
}

const std::vector<EventId>& Walker::accesses_like(const Event& access) {
  const std::vector<std::vector<EventId>>& groups = alike_accesses();
  return groups[group_of_.at(signature_of(access, true))];
}

bool Walker::lie_apart(Value address, int64_t bytes, const Access& other) {
  const auto cancels = [](const domain::Term& term) {
    return term.atom->level == Level::Block && term.coefficient.is_uniform();
  };
  if (other.space == ir::Space::Global || address->terms != other.address->terms ||
      !std::all_of(address->terms.begin(), address->terms.end(), cancels))
    return false;
  const domain::Range first = address->constant.range(), second = other.address->constant.range();
  return first.high + bytes <= second.low || second.high + other.bytes <= first.low;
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
  if (first.address->birth != 0 && second.address->birth != 0) return true;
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
  for (size_t i = 0; is_new && i < alike_accesses().size(); ++i) {
    const Event& other = graph_.events[alike_accesses()[i][0]];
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
