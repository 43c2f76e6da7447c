#include "domain/model.h"

#include <utility>

#include "domain/substitution.h"

namespace syncprove::domain {
namespace {

/// The solver knows nothing of bit operations, so the least value that it admits may still fail.
constexpr int64_t kMaxScan = 64;
constexpr int64_t kLargestValue = INT32_MAX;

class ModelFinder {
 public:
  ModelFinder(Algebra& algebra, Solver& solver, Scenario scenario)
      : algebra_(algebra), solver_(solver), parties_(std::move(scenario.parties)), threads_(scenario.threads) {
    for (const size_t side : {0, 1}) {
      parties_[side].lanes = {};
      parties_[side].lanes.add(threads_[side]);
    }
  }

  bool is_mentioned(const Atom* symbol) const {
    const auto has_it = [&](Value value) { return value != nullptr && mentions(value, symbol); };
    return std::ranges::any_of(parties_, [&](const Party& party) {
      return has_it(party.address) || std::ranges::any_of(party.conditions, has_it);
    });
  }

  std::optional<int64_t> fix(const Atom* symbol, int64_t preferred) {
    if (try_value(symbol, preferred)) return preferred;
    for (const int64_t sign : {1, -1}) {
      const auto least = least_magnitude(symbol, sign);
      for (int64_t step = 0; least && step < kMaxScan; ++step) {
        if (try_value(symbol, sign * (*least + step))) return sign * (*least + step);
      }
    }
    return std::nullopt;
  }

 private:
  bool is_possible(const std::array<Party, 2>& parties) {
    const Level shared = threads_[0] == threads_[1]             ? Level::Thread
                         : threads_[0] / 32 == threads_[1] / 32 ? Level::Warp
                                                                : Level::Block;
    return solver_.relate(parties, shared).may_hold(threads_[0], threads_[1]);
  }

  /// Zero counts as negative.
  std::optional<int64_t> least_magnitude(const Atom* symbol, int64_t sign) {
    const int64_t first = sign > 0 ? 1 : 0;
    const Value size = algebra_.scale(symbol->value, {sign});
    const auto admits = [&](int64_t most) {
      std::array<Party, 2> bounded = parties_;
      add_condition(bounded[0].conditions, algebra_.non_negative(algebra_.add(size, -first)));
      add_condition(bounded[0].conditions, algebra_.less(size, algebra_.constant(most + 1)));
      return is_possible(bounded);
    };
    if (!admits(kLargestValue)) return std::nullopt;
    int64_t too_small = first - 1, enough = kLargestValue;
    while (enough - too_small > 1) {
      const int64_t middle = std::min(too_small + (enough - too_small) / 2, 4 * too_small + 4);
      (admits(middle) ? enough : too_small) = middle;
    }
    return enough;
  }

  bool try_value(const Atom* symbol, int64_t value) {
    if (!Range{value, value}.within(symbol->range)) return false;
    Substitution substitution(algebra_);
    substitution.replace(symbol, algebra_.constant(value));
    std::array<Party, 2> fixed = parties_;
    for (Party& party : fixed) {
      if (party.address != nullptr) party.address = substitution(party.address);
      for (const Value condition : std::exchange(party.conditions, {}))
        add_condition(party.conditions, substitution(condition));
    }
    if (!is_possible(fixed)) return false;
    parties_ = std::move(fixed);
    return true;
  }

  Algebra& algebra_;
  Solver& solver_;
  std::array<Party, 2> parties_;
  std::array<unsigned, 2> threads_;
};

}  // namespace

std::optional<Model> find_model(Algebra& algebra, Solver& solver, Scenario scenario, const Model& preferred) {
  ModelFinder finder(algebra, solver, std::move(scenario));
  Model model;
  for (const auto& [symbol, liked] : preferred) {
    if (!finder.is_mentioned(symbol)) continue;
    const std::optional<int64_t> value = finder.fix(symbol, liked);
    if (!value) return std::nullopt;
    model.emplace_back(symbol, *value);
  }
  return model;
}

}  // namespace syncprove::domain
