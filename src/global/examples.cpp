#include "global/examples.h"

#include <algorithm>
#include <random>

namespace syncprove::global {
namespace {

using domain::Atom;
using domain::Value;

/// Beyond these, a sum of products may overflow.
constexpr uint64_t kLargestAtom = uint64_t{1} << 40, kLargestCoefficient = uint64_t{1} << 16;
constexpr int64_t kLargestDigit = 1024;

/// Indices are mostly small and sizes are of any order, so that many examples get past the guards.
int64_t choose_example(const Atom& symbol, std::minstd_rand& random) {
  const auto below = [&](uint32_t limit) { return static_cast<int64_t>(random() / 7 % limit); };
  const int64_t kind = below(16);
  int64_t number = 0;
  if (symbol.level == domain::Level::Block)
    number = kind == 0 ? -below(3) : kind < 4 ? 2 + below(3) : (int64_t{4} << below(11)) * (kind < 12 ? 1 : 3);
  else if (kind >= 8)
    number = kind < 13 ? 1 : kind == 13 ? 2 + below(3) : symbol.range.high < kLargestDigit ? symbol.range.high : 0;
  return std::clamp(number, symbol.range.low, symbol.range.high);
}

/// Nothing if it has no value, or one that is too large.
std::optional<int64_t> apply_atom(const Atom& atom, std::span<const int64_t> operands) {
  switch (atom.kind) {
    case Atom::Kind::Quotient: return domain::floor_div(operands[0], atom.modulus);
    case Atom::Kind::Remainder: return domain::floor_mod(operands[0], atom.modulus);
    case Atom::Kind::NonNegative: return operands[0] >= 0;
    case Atom::Kind::Zero: return operands[0] == 0;
    case Atom::Kind::Opaque: {
      const bool fit = std::ranges::all_of(operands, [](int64_t one) { return one == ir::wrap(one, 32); });
      return fit && atom.operation.op < ir::Op::AnswerField ? ir::evaluate(atom.operation, operands) : std::nullopt;
    }
    default: break;
  }
  int64_t product = 1;
  for (const int64_t factor : operands) {
    if (__builtin_mul_overflow(product, factor, &product)) return std::nullopt;
  }
  return product;
}

}  // namespace

const Examples::Numbers& Examples::numbers_of(const Atom* atom) {
  if (atom->id < by_atom_.size() && by_atom_[atom->id] != nullptr) return *by_atom_[atom->id];
  Numbers numbers;
  numbers.is_known.set();
  std::vector<Numbers> operands;
  operands.reserve(atom->operands.size());
  for (const Value operand : atom->operands) numbers.is_known &= operands.emplace_back(numbers_of(operand)).is_known;
  std::minstd_rand random(atom->id * 2654435761U);
  std::vector<int64_t> own(operands.size());
  for (size_t i = 0; i < kCount; ++i) {
    for (size_t k = 0; k < own.size(); ++k) own[k] = operands[k].values[i];
    const std::optional<int64_t> number =
        atom->kind == Atom::Kind::Symbol ? choose_example(*atom, random) : apply_atom(*atom, own);
    if (number && domain::magnitude(*number) < kLargestAtom && *number >= atom->range.low &&
        *number <= atom->range.high)
      numbers.values[i] = *number;
    else
      numbers.is_known.reset(i);
  }
  by_atom_.resize(std::max<size_t>(by_atom_.size(), atom->id + 1));
  return *(by_atom_[atom->id] = &numbers_.emplace_back(numbers));
}

Examples::Numbers Examples::numbers_of(Value value) {
  Numbers sum;
  if (domain::magnitude(value->constant.offset) >= kLargestAtom) return sum;
  sum.values.fill(value->constant.offset);
  sum.is_known.set();
  for (const domain::Term& term : value->terms) {
    const int64_t factor = term.coefficient.offset;
    const Numbers& numbers = numbers_of(term.atom);
    sum.is_known &= numbers.is_known;
    if (domain::magnitude(factor) <= kLargestCoefficient) {
      for (size_t i = 0; i < kCount; ++i) sum.values[i] += factor * numbers.values[i];
      continue;
    }
    for (size_t i = 0; i < kCount; ++i) {
      int64_t product = 0;
      if (__builtin_mul_overflow(factor, numbers.values[i], &product) ||
          domain::magnitude(product) >= kLargestAtom * kLargestCoefficient)
        sum.is_known.reset(i);
      else
        sum.values[i] += product;
    }
  }
  return sum;
}

const Examples::Truth& Examples::truth_of(Value condition) {
  by_value_.resize(std::max<size_t>(by_value_.size(), condition->id + 1));
  std::optional<Truth>& truth = by_value_[condition->id];
  if (truth) return *truth;
  const Numbers numbers = numbers_of(condition);
  Set holds;
  for (size_t i = 0; i < kCount; ++i) holds[i] = numbers.values[i] != 0;
  return truth.emplace(Truth{holds & numbers.is_known, ~holds & numbers.is_known});
}

Examples::Set Examples::where(const domain::Conditions& facts) {
  Set all = Set().set();
  for (auto fact = facts.begin(); fact != facts.end() && all.any(); ++fact) all &= truth_of(*fact).holds;
  return all;
}

bool Examples::refute(const domain::Conditions& facts, Value condition) {
  const Set possible = where(facts);
  return possible.any() && (possible & truth_of(condition).fails).any();
}

bool Examples::refute_natural(const domain::Conditions& facts, Value number) {
  const Set possible = where(facts);
  if (possible.none()) return false;
  const Numbers numbers = numbers_of(number);
  for (size_t i = 0; i < kCount; ++i) {
    if (numbers.values[i] < 0 && possible[i] && numbers.is_known[i]) return true;
  }
  return false;
}

}  // namespace syncprove::global
