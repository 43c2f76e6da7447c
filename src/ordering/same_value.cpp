#include "ordering/same_value.h"

#include "ordering/strides.h"

namespace syncprove::ordering {
std::optional<SameValueTest::Pairs> SameValueTest::find_pairs(const Event& store, const Overlap& overlap) const {
  Pairs pairs;
  if (overlap.far.empty()) {
    overlap.near.for_each([&](unsigned lane) {
      for (uint32_t rest = overlap.partners[lane]; rest != 0; rest &= rest - 1)
        pairs.push_back({lane, lane / 32 * 32 + std::countr_zero(rest)});
    });
    return pairs;
  }
  // An overlap does not list the partners in other warps.
  const Value address = store.access.address;
  if (!has_known_offsets(address)) return std::nullopt;
  std::vector<std::pair<int64_t, unsigned>> places;
  algebra_.possible_lanes(store.guard).for_each([&](unsigned lane) {
    places.emplace_back(address->constant[lane], lane);
  });
  std::sort(places.begin(), places.end());
  for (size_t i = 1; i < places.size(); ++i) {
    if (places[i].first - places[i - 1].first < store.access.bytes)
      pairs.push_back({places[i - 1].second, places[i].second});
  }
  return pairs;
}

bool SameValueTest::holds(const Event& store, const Overlap& overlap) {
  const ir::Instruction& instruction = kernel_[store.instruction];
  // The lane that names a row of a matrix is not the one that stores it.
  return instruction.op == ir::Op::Store && agreement_.holds(std::span(instruction.operands).subspan(2),
                                                             find_pairs(store, overlap), !instruction.memory.by_warp);
}

}  // namespace syncprove::ordering
