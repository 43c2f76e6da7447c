#include "roles/first_laps.h"

#include <unordered_set>

namespace syncprove::roles {
namespace {

using domain::Value;
using values::Access;
using values::Event;
using values::EventId;

/// What some access touches of the ring's first slot.
struct Part {
  ir::Space space;
  Value base;
  domain::Range bytes;
  int64_t stride;
};

domain::Range bytes_from_base(const Event& event, domain::Algebra& algebra) {
  domain::Range bytes{INT64_MAX, INT64_MIN};
  algebra.possible_lanes(event.guard).for_each([&](unsigned lane) {
    const int64_t start = event.access.address->constant[lane];
    bytes = bytes.hull(domain::Range{start, start} + domain::Range{0, event.access.bytes - 1});
  });
  return bytes;
}

std::vector<Part> find_parts(const values::EventGraph& graph, const values::Ring& ring, domain::Algebra& algebra) {
  std::vector<Part> parts;
  std::unordered_set<Value> seen;
  for (const Event& event : graph.events) {
    const Value address = event.access.address;
    if (address == nullptr || address->birth != ring.origin->birth || !seen.insert(address).second) continue;
    std::vector<domain::Term> terms = address->terms;
    const auto slot = std::ranges::find_if(terms, [](const domain::Term& term) { return term.atom->birth != 0; });
    if (slot->atom->kind != domain::Atom::Kind::Remainder || slot->atom->modulus != ring.slots ||
        !slot->coefficient.is_uniform() || slot->coefficient.offset > INT32_MAX ||
        address->constant.range().largest_magnitude() > INT32_MAX)
      continue;
    const int64_t stride = slot->coefficient.offset;
    terms.erase(slot);
    parts.push_back(
        {event.access.space, algebra.polynomial({}, std::move(terms)), bytes_from_base(event, algebra), stride});
  }
  return parts;
}

Value relative_address(const Event& event, const values::Ring& ring, const std::vector<Part>& parts,
                       domain::Algebra& algebra) {
  const Access& access = event.access;
  const domain::Range own = bytes_from_base(event, algebra);
  if (own.largest_magnitude() > INT32_MAX) return access.address;
  for (const Part& part : parts) {
    if (part.space != access.space || part.base->terms != access.address->terms || own.high - own.low >= part.stride)
      continue;
    for (int64_t slot = 0; slot < ring.slots; ++slot) {
      if (own.low > part.bytes.high + slot * part.stride || own.high < part.bytes.low + slot * part.stride) continue;
      const Value moved = algebra.add(algebra.remainder(algebra.add(ring.origin, slot), ring.slots), -slot);
      return algebra.add_multiple(access.address, moved, {part.stride});
    }
  }
  return access.address;
}

}  // namespace

void relate_first_laps(values::EventGraph& graph, domain::Algebra& algebra) {
  for (uint32_t number = 0; number < graph.rings.size(); ++number) {
    const values::Ring& ring = graph.rings[number];
    if (ring.rows.empty()) continue;
    const std::vector<Part> parts = find_parts(graph, ring, algebra);
    std::vector<bool> seen(graph.events.size());
    for (std::vector<EventId> work{0}; !work.empty();) {
      const EventId id = work.back();
      work.pop_back();
      Event& event = graph.events[id];
      if (seen[id] || (event.kind == Event::Kind::Rotation && event.number == number)) continue;
      seen[id] = true;
      Access& access = event.access;
      if (access.address != nullptr && access.space != ir::Space::Global && access.space != ir::Space::Register &&
          !access.is_mbarrier && !access.is_followed)
        access.address = relative_address(event, ring, parts, algebra);
      work.insert(work.end(), event.next.begin(), event.next.end());
    }
  }
}

}  // namespace syncprove::roles
