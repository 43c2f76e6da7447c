#include "domain/linear_system.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <tuple>

namespace syncprove::domain {
namespace {

constexpr int64_t kLargest = int64_t{1} << 50;
/// A variable whose elimination would make more inequalities is dropped with those that mention it.
constexpr size_t kMaxNewInequalities = 200;

bool is_variable(uint32_t index) { return index < LinearSystem::kFirstParameter; }

int64_t gcd_of_factors(const Linear& form) {
  int64_t gcd = 0;
  for (const auto& term : form.terms) gcd = std::gcd(gcd, term.second);
  return gcd;
}

/// Rounding the constant down is what makes this stronger than reasoning over the rationals.
void divide(Linear& form, int64_t divisor) {
  if (divisor <= 1) return;
  for (auto& term : form.terms) term.second /= divisor;
  form.constant = floor_div(form.constant, divisor);
}

/// Keeps the tightest of parallel inequalities. Returns false on one that is plainly false.
bool tidy(std::vector<Linear>& inequalities) {
  for (Linear& form : inequalities) {
    if (form.terms.empty() && form.constant < 0) return false;
    divide(form, gcd_of_factors(form));
  }
  std::erase_if(inequalities, [](const Linear& form) { return form.terms.empty(); });
  std::sort(inequalities.begin(), inequalities.end(), [](const Linear& a, const Linear& b) {
    return std::tie(a.terms, a.constant) < std::tie(b.terms, b.constant);
  });
  inequalities.erase(std::unique(inequalities.begin(), inequalities.end(),
                                 [](const Linear& a, const Linear& b) { return a.terms == b.terms; }),
                     inequalities.end());
  return true;
}

void eliminate_by(std::vector<Linear>& forms, const Linear& equation, uint32_t variable, int64_t unit) {
  for (Linear& form : forms) {
    if (const int64_t factor = form.factor_of(variable))
      form = Linear::combine(1, form, -factor * unit, equation).value_or(Linear());
  }
}

bool eliminate_equations(LinearSystem& system) {
  while (!system.zero.empty()) {
    Linear equation = std::move(system.zero.back());
    system.zero.pop_back();
    const int64_t gcd = gcd_of_factors(equation);
    if (gcd == 0 ? equation.constant != 0 : equation.constant % gcd != 0) return false;
    divide(equation, gcd);
    const auto unit = std::find_if(equation.terms.rbegin(), equation.terms.rend(), [](const auto& term) {
      return is_variable(term.first) && magnitude(term.second) == 1;
    });
    if (unit != equation.terms.rend()) {
      eliminate_by(system.zero, equation, unit->first, unit->second);
      eliminate_by(system.non_negative, equation, unit->first, unit->second);
    } else {
      system.non_negative.push_back(Linear::combine(-1, equation, 0, {}).value_or(Linear()));
      system.non_negative.push_back(std::move(equation));
    }
  }
  return true;
}

/// The variable that is cheapest to eliminate, preferring those whose elimination loses no integer information.
std::optional<uint32_t> choose_variable(const std::vector<Linear>& inequalities) {
  struct Uses {
    std::array<size_t, 2> count{};
    std::array<bool, 2> scaled{};
  };
  std::vector<Uses> uses;
  for (const Linear& form : inequalities) {
    for (const auto& [variable, factor] : form.terms) {
      if (!is_variable(variable)) break;
      if (variable >= uses.size()) uses.resize(variable + 1);
      ++uses[variable].count[factor > 0 ? 0 : 1];
      uses[variable].scaled[factor > 0 ? 0 : 1] |= magnitude(factor) != 1;
    }
  }
  std::optional<uint32_t> best;
  size_t best_cost = SIZE_MAX;
  for (uint32_t variable = 0; variable < uses.size(); ++variable) {
    const auto& [count, scaled] = uses[variable];
    const size_t cost = count[0] * count[1] + (scaled[0] && scaled[1] ? kMaxNewInequalities / 4 : 0);
    if (count[0] + count[1] > 0 && cost < best_cost) {
      best = variable;
      best_cost = cost;
    }
  }
  return best;
}

/// A variable that is bounded on one side only can always meet its inequalities. Most are like that.
void drop_unconstraining(std::vector<Linear>& inequalities) {
  constexpr uint8_t kBothSides = 3;
  std::vector<uint8_t> sides;
  const auto is_free = [&](const auto& term) { return is_variable(term.first) && sides[term.first] != kBothSides; };
  do {
    sides.clear();
    for (const Linear& form : inequalities) {
      for (const auto& [variable, factor] : form.terms) {
        if (!is_variable(variable)) break;
        if (variable >= sides.size()) sides.resize(variable + 1);
        sides[variable] |= factor > 0 ? 1 : 2;
      }
    }
  } while (std::erase_if(inequalities, [&](const Linear& form) {
             return std::any_of(form.terms.begin(), form.terms.end(), is_free);
           }) > 0);
}

/// `round` counts from 1.
void eliminate_variable(std::vector<Linear>& inequalities, uint32_t variable, int round) {
  std::vector<Linear> lower, upper, rest;
  for (Linear& form : inequalities) {
    const int64_t factor = form.factor_of(variable);
    (factor > 0 ? lower : factor < 0 ? upper : rest).push_back(std::move(form));
  }
  inequalities = std::move(rest);
  // By Chernikov's rule, a sum of more given inequalities than that follows from the others. Over the integers it may
  // still say more, so it is dropped only where there would be too many.
  const bool is_crowded = lower.size() * upper.size() > kMaxNewInequalities;
  const auto is_wanted = [&](const Linear& below, const Linear& above) {
    return !is_crowded || std::popcount(below.origins | above.origins) <= round + 1;
  };
  size_t count = 0;
  for (size_t i = 0; is_crowded && i < lower.size() && count <= kMaxNewInequalities; ++i)
    count += std::ranges::count_if(upper, [&](const Linear& above) { return is_wanted(lower[i], above); });
  if (count > kMaxNewInequalities) return;
  for (const Linear& below : lower) {
    for (const Linear& above : upper) {
      if (!is_wanted(below, above)) continue;
      const int64_t a = below.factor_of(variable), b = -above.factor_of(variable), common = std::gcd(a, b);
      if (auto sum = Linear::combine(b / common, below, a / common, above))
        inequalities.emplace_back(std::move(*sum)).origins = below.origins | above.origins;
    }
  }
}

}  // namespace

std::optional<Linear> Linear::combine(int64_t a, const Linear& x, int64_t b, const Linear& y) {
  bool fits = true;
  const auto sum = [&](int64_t left, int64_t right) {
    const __int128 wide = __int128{a} * left + __int128{b} * right;
    fits &= wide <= kLargest && wide >= -kLargest;
    return static_cast<int64_t>(wide);
  };
  Linear result{sum(x.constant, y.constant)};
  result.terms.reserve(x.terms.size() + y.terms.size());
  auto i = x.terms.begin(), j = y.terms.begin();
  while (i != x.terms.end() || j != y.terms.end()) {
    const uint32_t variable =
        std::min(i != x.terms.end() ? i->first : UINT32_MAX, j != y.terms.end() ? j->first : UINT32_MAX);
    const int64_t left = i != x.terms.end() && i->first == variable ? i++->second : 0;
    const int64_t right = j != y.terms.end() && j->first == variable ? j++->second : 0;
    if (const int64_t factor = sum(left, right)) result.terms.emplace_back(variable, factor);
  }
  return fits ? std::optional(std::move(result)) : std::nullopt;
}

int64_t Linear::factor_of(uint32_t variable) const {
  for (const auto& term : terms) {
    if (term.first == variable) return term.second;
  }
  return 0;
}

std::optional<std::vector<Linear>> project(LinearSystem system, uint64_t& work) {
  if (!eliminate_equations(system)) return std::nullopt;
  std::vector<Linear>& inequalities = system.non_negative;
  for (size_t i = 0; i < inequalities.size(); ++i) inequalities[i].origins = uint64_t{1} << i % 64;
  for (int round = 1;; ++round) {
    work += inequalities.size();
    drop_unconstraining(inequalities);
    if (!tidy(inequalities)) return std::nullopt;
    const auto variable = choose_variable(inequalities);
    if (!variable) return std::move(inequalities);
    eliminate_variable(inequalities, *variable, round);
  }
}

}  // namespace syncprove::domain
