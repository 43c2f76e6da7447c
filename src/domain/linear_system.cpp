#include "domain/linear_system.h"

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <numeric>
#include <span>
#include <string_view>
#include <tuple>

#include "support/hash.h"
#include "support/intern_table.h"

namespace syncprove::domain {
namespace {

using LinearTerm = std::pair<uint32_t, int64_t>;

constexpr int64_t kLargest = int64_t{1} << 50;
/// A variable whose elimination would make more inequalities is dropped with those that mention it.
constexpr size_t kMaxNewInequalities = 200;

bool is_variable(uint32_t index) { return index < LinearSystem::kFirstParameter; }

/// a * left + b * right. Clears `fits` if that is too large.
int64_t weighted_sum(int64_t a, int64_t left, int64_t b, int64_t right, bool& fits) {
  const __int128 wide = __int128{a} * left + __int128{b} * right;
  fits &= wide <= kLargest && wide >= -kLargest;
  return static_cast<int64_t>(wide);
}

/// Writes the terms of a * x + b * y, and returns their end.
LinearTerm* merge_terms(int64_t a, std::span<const LinearTerm> x, int64_t b, std::span<const LinearTerm> y,
                        LinearTerm* out, bool& fits) {
  auto i = x.begin(), j = y.begin();
  while (i != x.end() || j != y.end()) {
    const uint32_t variable = std::min(i != x.end() ? i->first : UINT32_MAX, j != y.end() ? j->first : UINT32_MAX);
    const int64_t left = i != x.end() && i->first == variable ? i++->second : 0;
    const int64_t right = j != y.end() && j->first == variable ? j++->second : 0;
    if (const int64_t factor = weighted_sum(a, left, b, right, fits)) *out++ = {variable, factor};
  }
  return out;
}

/// A kernel may need a million projections, so their forms share one array of terms, which is reused.
class Projection {
 public:
  std::optional<std::vector<Linear>> run(const LinearSystem& system, uint64_t& work) {
    end_ = variables_ = 0;
    load(system.non_negative, rows_);
    load(system.zero, equations_);
    if (!eliminate_equations()) return std::nullopt;
    uses_.assign(variables_, {});
    for (size_t i = 0; i < rows_.size(); ++i) {
      rows_[i].origins = uint64_t{1} << i % 64;
      if (!admit(rows_[i])) return std::nullopt;
    }
    for (int round = 1;; ++round) {
      work += rows_.size();
      drop_unconstraining();
      keep_tightest();
      const std::optional<uint32_t> variable = choose_variable();
      if (!variable) return result();
      if (!eliminate(*variable, round)) return std::nullopt;
    }
  }

 private:
  struct Row {
    int64_t constant = 0;
    uint32_t begin = 0, size = 0;
    uint64_t origins = 0;  ///< A bit for each given inequality that has gone into it
    uint64_t hash = 0;     ///< Of its terms
  };

  /// The inequalities that bound a variable from below and from above.
  struct Uses {
    std::array<uint32_t, 2> count{};
    std::array<uint32_t, 2> scaled{};

    bool is_one_sided() const { return (count[0] == 0) != (count[1] == 0); }
  };

  std::span<LinearTerm> terms_of(const Row& row) { return {terms_.data() + row.begin, row.size}; }

  void make_room(size_t terms) {
    if (end_ + terms > terms_.size()) terms_.resize(2 * (end_ + terms));
  }

  void load(const std::vector<Linear>& forms, std::vector<Row>& rows) {
    rows.clear();
    for (const Linear& form : forms) {
      make_room(form.terms.size());
      rows.push_back({form.constant, end_, static_cast<uint32_t>(form.terms.size())});
      for (const LinearTerm& term : form.terms) {
        terms_[end_++] = term;
        if (is_variable(term.first)) variables_ = std::max(variables_, term.first + 1);
      }
    }
  }

  int64_t factor_of(const Row& row, uint32_t variable) {
    for (const auto& [index, factor] : terms_of(row)) {
      if (index >= variable) return index == variable ? factor : 0;
    }
    return 0;
  }

  /// a * x + b * y; nothing if a number would grow too large.
  std::optional<Row> combine(int64_t a, const Row& x, int64_t b, const Row& y) {
    make_room(x.size + y.size);
    bool fits = true;
    Row sum{weighted_sum(a, x.constant, b, y.constant, fits), end_, 0, x.origins | y.origins};
    LinearTerm* begin = terms_.data() + end_;
    sum.size = merge_terms(a, terms_of(x), b, terms_of(y), begin, fits) - begin;
    end_ += sum.size;
    return fits ? std::optional(sum) : std::nullopt;
  }

  int64_t gcd_of_factors(const Row& row) {
    const std::span<const LinearTerm> terms = terms_of(row);
    if (std::ranges::any_of(terms, [](const LinearTerm& term) { return magnitude(term.second) == 1; })) return 1;
    int64_t gcd = 0;
    for (const LinearTerm& term : terms) gcd = std::gcd(gcd, term.second);
    return gcd;
  }

  /// Rounding the constant down is what makes this stronger than reasoning over the rationals.
  void divide(Row& row, int64_t divisor) {
    if (divisor <= 1) return;
    for (LinearTerm& term : terms_of(row)) term.second /= divisor;
    row.constant = floor_div(row.constant, divisor);
  }

  bool eliminate_equations() {
    while (!equations_.empty()) {
      Row equation = equations_.back();
      equations_.pop_back();
      const int64_t gcd = gcd_of_factors(equation);
      if (gcd == 0 ? equation.constant != 0 : equation.constant % gcd != 0) return false;
      divide(equation, gcd);
      LinearTerm unit{0, 0};
      for (const LinearTerm& term : terms_of(equation))
        unit = is_variable(term.first) && magnitude(term.second) == 1 ? term : unit;
      if (unit.second == 0) {
        rows_.push_back(combine(-1, equation, 0, {}).value_or(Row()));
        rows_.push_back(equation);
        continue;
      }
      for (std::vector<Row>* rows : {&equations_, &rows_}) {
        for (Row& row : *rows) {
          if (const int64_t factor = factor_of(row, unit.first))
            row = combine(1, row, -factor * unit.second, equation).value_or(Row());
        }
      }
    }
    return true;
  }

  void count(const Row& row, int change) {
    for (const auto& [variable, factor] : terms_of(row)) {
      if (!is_variable(variable)) break;
      const size_t side = factor > 0 ? 0 : 1;
      uses_[variable].count[side] += change;
      uses_[variable].scaled[side] += magnitude(factor) != 1 ? change : 0;
    }
  }

  /// Returns false if the inequality is plainly false.
  bool admit(Row& row) {
    divide(row, gcd_of_factors(row));
    for (const auto& [variable, factor] : terms_of(row))
      row.hash = mix(row.hash, static_cast<uint64_t>(factor) << 8 ^ variable);
    count(row, 1);
    return row.size > 0 || row.constant >= 0;
  }

  /// A variable that is bounded on one side only can always meet its inequalities. Most are like that.
  void drop_unconstraining() {
    const auto is_free = [&](const LinearTerm& term) {
      return is_variable(term.first) && uses_[term.first].is_one_sided();
    };
    while (std::ranges::any_of(uses_, [](const Uses& uses) { return uses.is_one_sided(); })) {
      std::erase_if(rows_, [&](const Row& row) {
        const bool drops = std::ranges::any_of(terms_of(row), is_free);
        if (drops) count(row, -1);
        return drops;
      });
    }
  }

  /// Of parallel inequalities.
  void keep_tightest() {
    constexpr uint32_t kEmpty = UINT32_MAX;
    slots_.assign(std::bit_ceil(2 * rows_.size()), kEmpty);
    uint32_t kept = 0;
    for (const Row row : rows_) {
      if (row.size == 0) continue;
      size_t at = row.hash & (slots_.size() - 1);
      while (slots_[at] != kEmpty &&
             (rows_[slots_[at]].hash != row.hash || !std::ranges::equal(terms_of(rows_[slots_[at]]), terms_of(row))))
        at = (at + 1) & (slots_.size() - 1);
      if (slots_[at] == kEmpty) {
        rows_[slots_[at] = kept++] = row;
        continue;
      }
      count(row, -1);
      if (row.constant < rows_[slots_[at]].constant) rows_[slots_[at]] = row;
    }
    rows_.resize(kept);
  }

  /// The variable that is cheapest to eliminate, preferring those whose elimination loses no integer information.
  std::optional<uint32_t> choose_variable() const {
    std::optional<uint32_t> best;
    size_t best_cost = SIZE_MAX;
    for (uint32_t variable = 0; variable < uses_.size(); ++variable) {
      const auto& [count, scaled] = uses_[variable];
      const size_t cost = size_t{count[0]} * count[1] + (scaled[0] > 0 && scaled[1] > 0 ? kMaxNewInequalities / 4 : 0);
      if (count[0] + count[1] > 0 && cost < best_cost) std::tie(best, best_cost) = std::pair(variable, cost);
    }
    return best;
  }

  /// `round` counts from 1. Returns false if there is no solution.
  bool eliminate(uint32_t variable, int round) {
    lower_.clear();
    upper_.clear();
    std::erase_if(rows_, [&](const Row& row) {
      const int64_t factor = factor_of(row, variable);
      if (factor == 0) return false;
      (factor > 0 ? lower_ : upper_).emplace_back(row, std::abs(factor));
      count(row, -1);
      return true;
    });
    // By Chernikov's rule, a sum of more given inequalities than that follows from the others. Over the integers it
    // may still say more, so it is dropped only where there would be too many.
    const bool is_crowded = lower_.size() * upper_.size() > kMaxNewInequalities;
    const auto is_wanted = [&](const Row& below, const Row& above) {
      return !is_crowded || std::popcount(below.origins | above.origins) <= round + 1;
    };
    size_t wanted = 0;
    for (size_t i = 0; is_crowded && i < lower_.size() && wanted <= kMaxNewInequalities; ++i)
      wanted +=
          std::ranges::count_if(upper_, [&](const auto& above) { return is_wanted(lower_[i].first, above.first); });
    if (wanted > kMaxNewInequalities) return true;
    for (const auto& [below, a] : lower_) {
      for (const auto& [above, b] : upper_) {
        if (!is_wanted(below, above)) continue;
        const int64_t common = a == 1 || b == 1 ? 1 : std::gcd(a, b);
        const auto sum = common == 1 ? combine(b, below, a, above) : combine(b / common, below, a / common, above);
        if (sum && !admit(rows_.emplace_back(*sum))) return false;
      }
    }
    return true;
  }

  std::vector<Linear> result() {
    std::vector<Linear> forms;
    forms.reserve(rows_.size());
    for (const Row& row : rows_) forms.push_back({row.constant, {terms_of(row).begin(), terms_of(row).end()}});
    std::ranges::sort(forms, {}, &Linear::terms);
    return forms;
  }

  std::vector<LinearTerm> terms_;
  uint32_t end_ = 0;  ///< Of the terms in use
  uint32_t variables_ = 0;
  std::vector<Row> rows_, equations_;
  std::vector<std::pair<Row, int64_t>> lower_, upper_;  ///< With the size of the variable's factor
  std::vector<Uses> uses_;
  std::vector<uint32_t> slots_;
};

/// Variables are numbered as a query meets them, so the turns of an unrolled loop, the shapes of a family and the
/// alternatives of a choice ask the same many times. An answer from here counts as the same work.
class Answers {
 public:
  const std::optional<std::vector<Linear>>& find(const LinearSystem& system, uint64_t& work) {
    if (words_ > kMaxWords) *this = {};
    key_.clear();
    for (const std::vector<Linear>* forms : {&system.non_negative, &system.zero}) {
      key_.push_back(std::ssize(*forms));
      for (const Linear& form : *forms) {
        key_.push_back(form.constant);
        key_.push_back(std::ssize(form.terms));
        for (const auto& [variable, factor] : form.terms) {
          key_.push_back(variable);
          key_.push_back(factor);
        }
      }
    }
    const uint64_t hash =
        std::hash<std::string_view>()({reinterpret_cast<const char*>(key_.data()), key_.size() * sizeof key_[0]});
    const Answer* answer = by_hash_.find(hash, [&](const Answer& known) { return known.key == key_; });
    if (answer == nullptr) {
      Answer fresh{key_};
      fresh.inequalities = projection_.run(system, fresh.work);
      words_ += key_.size();
      by_hash_.insert(hash, answer = &answers_.emplace_back(std::move(fresh)));
    }
    work += answer->work;
    return answer->inequalities;
  }

 private:
  static constexpr size_t kMaxWords = 1 << 20;

  struct Answer {
    std::vector<int64_t> key;
    std::optional<std::vector<Linear>> inequalities;
    uint64_t work = 0;
  };

  Projection projection_;
  std::vector<int64_t> key_;
  std::deque<Answer> answers_;
  InternTable<Answer> by_hash_;
  size_t words_ = 0;
};

}  // namespace

std::optional<Linear> Linear::combine(int64_t a, const Linear& x, int64_t b, const Linear& y) {
  bool fits = true;
  Linear result{weighted_sum(a, x.constant, b, y.constant, fits)};
  result.terms.resize(x.terms.size() + y.terms.size());
  result.terms.resize(merge_terms(a, x.terms, b, y.terms, result.terms.data(), fits) - result.terms.data());
  return fits ? std::optional(std::move(result)) : std::nullopt;
}

std::optional<std::vector<Linear>> project(const LinearSystem& system, uint64_t& work) {
  thread_local Answers answers;
  return answers.find(system, work);
}

}  // namespace syncprove::domain
