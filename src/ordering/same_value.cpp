#include "ordering/same_value.h"

#include "ir/matrix_rows.h"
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
  if (instruction.op != ir::Op::Store) return false;
  const std::optional<Pairs> pairs = find_pairs(store, overlap);
  if (!instruction.memory.by_warp) return agreement_.holds(std::span(instruction.operands).subspan(2), pairs, true);
  if (!pairs) return false;
  // Two rows of a matrix are equal if the lanes that hold them agree, place by place.
  const unsigned threads = algebra_.pool().size();
  std::map<ir::ValueId, Pairs> holders;
  for (const auto& [first, second] : *pairs) {
    const auto one = ir::row_source(kernel_, instruction, first, threads),
               other = ir::row_source(kernel_, instruction, second, threads);
    if (!one || !other || one->value != other->value || one->half != other->half) return false;
    for (size_t i = 0; i < one->threads.size(); ++i)
      holders[one->value].push_back({one->threads[i], other->threads[i]});
  }
  return !holders.empty() && std::ranges::all_of(holders, [&](const auto& entry) {
    return agreement_.holds(std::span(&entry.first, 1), entry.second, true);
  });
}

}  // namespace syncprove::ordering
