#include "global/digits.h"

#include <algorithm>
#include <bit>

namespace syncprove::global {
namespace {

using domain::Atom;
using domain::Lanes;
using domain::Value;

/// A remainder by a larger power of two is likely a register's own.
constexpr uint64_t kLargestMask = 1 << 15;
constexpr int64_t kLargestModulus = int64_t{1} << 30;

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

std::optional<Lanes> Digits::find_congruent_sum(Lanes numbers, int64_t modulus) {
  const auto rise = [&](unsigned thread) { return domain::floor_mod(numbers[thread] - numbers[0], modulus); };
  Radices radices{1};
  for (unsigned thread = 2; thread < threads_; thread += radices.back()) {
    if (rise(thread) != rise(radices.back()) * (thread / radices.back()) % modulus) radices.push_back(thread);
  }
  const Lanes sum = algebra_.pool().generate([&](unsigned thread) {
    int64_t total = 0;
    for (size_t digit = 0; digit < radices.size(); ++digit)
      total += rise(radices[digit]) * digit_of(radices, digit, thread);
    return total;
  });
  for (unsigned thread = 0; thread < threads_; ++thread) {
    if (sum[thread] % modulus != rise(thread)) return std::nullopt;
  }
  return sum.is_uniform() || threads_ % radices.back() != 0 ? std::nullopt : std::optional(sum);
}

Value Digits::restore_dividend(const Atom* atom) {
  std::vector<Value> operands = atom->operands;
  for (Value& operand : operands) operand = restore_dividends(operand);
  const auto modulus = static_cast<uint64_t>(atom->modulus);
  const bool divides = (atom->kind == Atom::Kind::Quotient || atom->kind == Atom::Kind::Remainder) &&
                       operands[0]->index_width <= 64 && atom->modulus <= kLargestModulus &&
                       (modulus <= kLargestMask || !std::has_single_bit(modulus));
  const Lanes numbers = divides ? operands[0]->constant : Lanes();
  const bool is_plain =
      numbers.is_uniform() || (!radices_of(numbers.table).empty() && threads_ % radices_of(numbers.table).back() == 0);
  const std::optional<Lanes> sum = is_plain ? std::nullopt : find_congruent_sum(numbers, atom->modulus);
  if (!sum) return operands == atom->operands ? atom->value : algebra_.rebuild(*atom, std::move(operands));
  Value& symbol = symbols_[sum->table];
  if (symbol == nullptr) {
    symbol = algebra_.lasting_symbol({sum->range(), domain::Level::Thread, {}, 32});
    meanings_[symbol->atom()] = *sum;
  }
  const Value dividend = algebra_.add(algebra_.polynomial({numbers[0]}, operands[0]->terms), symbol);
  if (atom->kind == Atom::Kind::Remainder) return algebra_.remainder(dividend, atom->modulus);
  const Lanes excess = algebra_.pool().generate(
      [&](unsigned thread) { return (numbers[0] + (*sum)[thread] - numbers[thread]) / atom->modulus; });
  return algebra_.subtract(algebra_.quotient(dividend, atom->modulus), algebra_.constant(excess));
}

Value Digits::restore_dividends(Value value) {
  Value sum = value;
  for (const auto& [atom, factor] : value->terms) {
    if (atom->level == domain::Level::Block || atom->kind == Atom::Kind::Symbol) continue;
    if (!restored_.contains(atom)) {
      const Value same = restore_dividend(atom);
      restored_[atom] = same;
    }
    sum = algebra_.add_multiple(sum, algebra_.subtract(restored_[atom], atom->value), factor);
  }
  return sum;
}

std::optional<Lanes> Digits::numbers_of(const Atom* symbol) const {
  const auto found = meanings_.find(symbol);
  return found != meanings_.end() ? std::optional(found->second) : std::nullopt;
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
    add(numbers_of(term.atom).value_or(Lanes()));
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
