#include "roles/outline.h"

#include "domain/linear_system.h"
#include "roles/bounds.h"

namespace syncprove::roles {
namespace {

/// A wider bound is only that of a register.
constexpr uint64_t kWidestBound = 1 << 24;
constexpr uint64_t kLargestNumber = uint64_t{1} << 40;

}  // namespace

bool contradict_in_outline(const domain::Conditions& conditions, Value last) {
  domain::LinearSystem system;
  std::vector<const domain::Atom*> variables;
  const auto add = [&](Value condition) {
    const domain::Atom* test = comparison_in(condition);
    const bool holds = condition->atom() != nullptr;
    if (test == nullptr || (test->kind == domain::Atom::Kind::Zero && !holds)) return false;
    const Value sum = test->operands[0];
    const auto is_large = [](const domain::Term& term) {
      return domain::magnitude(term.coefficient.offset) > kLargestNumber;
    };
    if (domain::magnitude(sum->constant.offset) > kLargestNumber || std::ranges::any_of(sum->terms, is_large))
      return false;
    const int64_t sign = holds ? 1 : -1;
    domain::Linear form{holds ? sum->constant.offset : -sum->constant.offset - 1};
    for (const auto& [atom, factor] : sum->terms) {
      const auto index = static_cast<uint32_t>(std::ranges::find(variables, atom) - variables.begin());
      form.terms.emplace_back(index, sign * factor.offset);
      if (index < variables.size()) continue;
      variables.push_back(atom);
      if (domain::magnitude(atom->range.low) < kWidestBound)
        system.non_negative.push_back({-atom->range.low, {{index, 1}}});
      if (domain::magnitude(atom->range.high) < kWidestBound)
        system.non_negative.push_back({atom->range.high, {{index, -1}}});
    }
    std::ranges::sort(form.terms);
    (test->kind == domain::Atom::Kind::Zero ? system.zero : system.non_negative).push_back(std::move(form));
    return true;
  };
  if (!add(last)) return false;
  for (const Value condition : conditions) add(condition);
  uint64_t work = 0;
  return !domain::project(system, work);
}

}  // namespace syncprove::roles
