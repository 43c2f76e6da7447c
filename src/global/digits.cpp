#include "global/digits.h"

#include <algorithm>

namespace syncprove::global {
namespace {

unsigned digit_of(const Radices& radices, size_t digit, unsigned thread) {
  return (digit + 1 < radices.size() ? thread % radices[digit + 1] : thread) / radices[digit];
}

}  // namespace

const Radices& Digits::radices_of(const domain::LaneTable* table) {
  const auto [entry, is_new] = known_.try_emplace(table);
  Radices& radices = entry->second;
  const std::vector<int64_t>& values = table->values;
  if (!is_new || table->range.largest_magnitude() > uint64_t{1} << 48) return radices;
  radices = {1};
  // A digit ends where the values leave their line.
  for (unsigned thread = 2; thread < threads_; thread += radices.back()) {
    if (values[thread] != values[radices.back()] * (thread / radices.back())) radices.push_back(thread);
  }
  for (unsigned thread = 0; thread < threads_ && !radices.empty(); ++thread) {
    int64_t sum = 0;
    for (size_t digit = 0; digit < radices.size(); ++digit)
      sum += values[radices[digit]] * digit_of(radices, digit, thread);
    if (sum != values[thread]) radices.clear();
  }
  return radices;
}

bool Digits::fits(const Radices& radices, const domain::LaneTable* table) {
  return !radices_of(table).empty() && std::ranges::includes(radices, radices_of(table));
}

void Digits::refine(Radices& radices, domain::Value value) {
  if (value->level == domain::Level::Block) return;
  const auto add = [&](domain::Lanes numbers) {
    if (numbers.is_uniform() || fits(radices, numbers.table)) return;
    Radices both;
    std::ranges::set_union(radices, radices_of(numbers.table), std::back_inserter(both));
    if (std::ranges::adjacent_find(both, [](unsigned low, unsigned high) { return high % low != 0; }) == both.end())
      radices = std::move(both);
  };
  add(value->constant);
  for (const domain::Term& term : value->terms) {
    add(term.coefficient);
    for (const domain::Value operand : term.atom->operands) refine(radices, operand);
  }
}

domain::Range Digits::range_of(const Radices& radices, size_t digit, const domain::LaneMask& threads) const {
  domain::Range range{threads_, 0};
  threads.for_each([&](unsigned thread) {
    const int64_t number = digit_of(radices, digit, thread);
    range = {std::min(range.low, number), std::max(range.high, number)};
  });
  return range;
}

}  // namespace syncprove::global
