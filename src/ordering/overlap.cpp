#include "ordering/overlap.h"

#include <numeric>

#include "domain/substitution.h"
#include "ordering/quotients.h"
#include "ordering/strides.h"

namespace syncprove::ordering {
namespace {

using domain::Algebra;
using domain::Atom;
using domain::Party;
using domain::Term;

/// The cases that one question may be split into.
constexpr int64_t kMaxCases = 600;
/// Past this much work on one kernel, no question is split any more. Each split that succeeds earns some more.
constexpr uint64_t kMaxSplittingWork = 3'000'000;
constexpr uint64_t kEarnedBySplit = 16'000, kMaxEarnedWork = 6'000'000;
constexpr uint64_t kMaxSplittingWorkPerQuestion = 300'000;
constexpr uint64_t kWorkPerCase = 40;
constexpr int64_t kMaxPeriod = 512;
constexpr int64_t kMaxQuotientPeriod = 32;
constexpr int64_t kMaxEnumeratedValues = 32;
constexpr size_t kMaxClasses = 4;
constexpr uint64_t kLongestProvedRange = 1 << 14;
constexpr size_t kMaxChoicesInRange = 6;
constexpr int kFewPartners = 64, kFewInWarp = 4;
constexpr uint64_t kPairsPerAlternative = 4;
constexpr size_t kMaxKnownOverlaps = 100'000;
/// Ranges and products are dear, and a kernel in which they keep failing is most likely faulty.
constexpr int kMaxFailedAttempts = 6;
constexpr uint64_t kMaxWorkOnLastChances = 3'000'000;

Level distance(unsigned first, unsigned second) {
  return first == second ? Level::Thread : first / 32 == second / 32 ? Level::Warp : Level::Block;
}

/// Whether anything unknown in the value can differ between threads.
bool has_private_part(Value value) {
  return value != nullptr && std::any_of(value->terms.begin(), value->terms.end(), [](const Term& term) {
           return term.atom->level != Level::Block || !term.coefficient.is_uniform();
         });
}

/// Whether a shared address has a division by an unknown, or a product that differs between threads.
bool multiplies_unknowns(const std::array<Party, 2>& pair) {
  bool found = false;
  const auto has_table = [](const Term& term) {
    return !term.coefficient.is_uniform() && term.atom->range != domain::Range{0, 1};
  };
  for (const Party& party : pair) {
    if (party.address->provenance.shared == 0) return false;
    found |= std::ranges::any_of(party.address->terms, has_table);
    domain::for_each_atom(party.address, [&](const Atom* atom) {
      found |= domain::is_run_time_division(*atom) ||
               (atom->kind == Atom::Kind::Product && !atom->has_choice && !atom->has_data) ||
               std::ranges::any_of(atom->operands,
                                   [&](Value operand) { return std::ranges::any_of(operand->terms, has_table); });
    });
  }
  return found;
}

/// A split into cases can settle which shared variable an address is in.
bool lie_in_different_variables(Value a, Value b) {
  if (a == nullptr || b == nullptr || a->provenance.other != 0 || b->provenance.other != 0) return false;
  return a->provenance.shared != 0 && b->provenance.shared != 0 && (a->provenance.shared & b->provenance.shared) == 0;
}

void absorb(Overlap& into, const Overlap& more) {
  if (more.empty()) return;
  if (into.empty() || (into.far.empty() && !more.far.empty())) into.example = more.example;
  into.far = into.far | more.far;
  into.near = into.near | more.near;
  into.partners.resize(std::max(into.partners.size(), more.partners.size()));
  for (size_t lane = 0; lane < more.partners.size(); ++lane) into.partners[lane] |= more.partners[lane];
}

/// atom := first + i for each i below `count`.
struct Split {
  const Atom* atom = nullptr;
  Value first = nullptr;
  int64_t count = 0;
};

/// A change of variable that makes the dividend's residue known: in `(k + j) % 3`, k := 3 k' - j + i.
Split split_residue(Algebra& algebra, const Atom& division) {
  const Value dividend = division.operands[0];
  if (dividend->index_width > 64 || has_private_part(dividend)) return {};
  const auto unit = std::find_if(dividend->terms.rbegin(), dividend->terms.rend(), [](const Term& term) {
    return term.atom->kind == Atom::Kind::Symbol && domain::magnitude(term.coefficient.offset) == 1;
  });
  const Term& chosen = unit != dividend->terms.rend() ? *unit : dividend->terms.back();
  const int64_t period = division.modulus / std::gcd(division.modulus, chosen.coefficient.offset);
  if (period > (division.kind == Atom::Kind::Remainder ? kMaxPeriod : kMaxQuotientPeriod) || period < 2) return {};
  domain::SymbolSpec spec = Algebra::spec_of(*chosen.atom);
  spec.range = {};
  Value first = algebra.scale(algebra.lasting_symbol(spec), {period});
  for (const Term& term : dividend->terms) {
    if (unit == dividend->terms.rend() || &term == &chosen || domain::mentions(term.atom->value, chosen.atom)) continue;
    first =
        algebra.subtract(first, algebra.scale(term.atom->value, {term.coefficient.offset * chosen.coefficient.offset}));
  }
  return {chosen.atom, first, period};
}

/// As in `min(thread * ((n + 31) / 32), n)`, which is as unknown for each residue of n as it is for all.
bool is_clamped_multiple(const Atom& atom) {
  const auto is_wide_multiple = [](const Term& term) {
    return !term.coefficient.is_uniform() && term.atom->range.largest_magnitude() > kMaxPeriod;
  };
  return atom.kind == Atom::Kind::Opaque && (atom.operation.op == ir::Op::SMin || atom.operation.op == ir::Op::UMin) &&
         std::ranges::any_of(atom.operands,
                             [&](Value operand) { return std::ranges::any_of(operand->terms, is_wide_multiple); });
}

/// The split with the fewest cases among the terms that keep the addresses from being compared.
Split choose_split(Algebra& algebra, const std::vector<Term>& leftovers) {
  Split best;
  if (std::ranges::any_of(leftovers, [](const Term& term) { return is_clamped_multiple(*term.atom); })) return best;
  const auto consider = [&](Split split) {
    if (split.count > 0 && (best.count == 0 || split.count < best.count)) best = split;
  };
  for (const Term& term : leftovers) {
    domain::for_each_atom(term.atom->value, [&](const Atom* atom) {
      if (atom->kind == Atom::Kind::Remainder || atom->kind == Atom::Kind::Quotient) {
        consider(split_residue(algebra, *atom));
      } else if (atom->level == Level::Block && atom->range.largest_magnitude() <= kMaxEnumeratedValues) {
        consider({atom, algebra.constant(atom->range.low), atom->range.high - atom->range.low + 1});
      }
    });
  }
  return best;
}

/// The pair with `atom` replaced, or nothing if that leaves one side with no thread.
std::optional<std::array<Party, 2>> in_case(Algebra& algebra, std::array<Party, 2> pair, const Atom* atom, Value by) {
  domain::Substitution substitution(algebra);
  substitution.replace(atom, by);
  for (Party& party : pair) {
    party.address = substitution(party.address);
    Conditions conditions;
    for (const Value condition : party.conditions) domain::add_condition(conditions, substitution(condition));
    if (atom->is_condition()) domain::add_condition(conditions, algebra.equal(atom->value, by));
    if (!by->is_concrete() && domain::magnitude(atom->range.low) < INT32_MAX) {
      domain::add_condition(conditions, algebra.non_negative(algebra.add(by, -atom->range.low)));
    }
    for (const Value condition : conditions) party.lanes = party.lanes & algebra.possible_lanes(condition);
    if (party.lanes.empty()) return std::nullopt;
    std::erase_if(conditions, [](Value condition) { return condition->is_concrete(); });
    party.conditions = std::move(conditions);
  }
  return pair;
}

/// Groups the lanes so that every coefficient of the address is the same within a group.
std::vector<LaneMask> coefficient_classes(const Party& party) {
  std::vector<LaneMask> classes;
  for (LaneMask rest = party.lanes; !rest.empty() && classes.size() <= kMaxClasses; rest = rest - classes.back()) {
    const unsigned model = rest.front();
    classes.push_back(rest.where([&](unsigned lane) {
      return std::all_of(party.address->terms.begin(), party.address->terms.end(),
                         [&](const Term& term) { return term.coefficient[lane] == term.coefficient[model]; });
    }));
  }
  return classes;
}

Party restricted(Algebra& algebra, Party party, const LaneMask& lanes) {
  std::vector<Term> terms = party.address->terms;
  for (Term& term : terms) term.coefficient = {term.coefficient[lanes.front()]};
  party.address = algebra.polynomial(party.address->constant, std::move(terms));
  party.lanes = lanes;
  return party;
}

}  // namespace

void Overlap::add(unsigned first, unsigned second, unsigned lanes) {
  if (first / 32 == second / 32) return add_in_warp(first, 1U << second % 32, lanes);
  if (example[0] / 32 == example[1] / 32) example = {first, second};
  far.add(first);
}

void Overlap::add_in_warp(unsigned first, uint32_t seconds, unsigned lanes) {
  if (seconds == 0) return;
  if (partners.empty() && far.empty()) example = {first, first / 32 * 32 + std::countr_zero(seconds)};
  near.add(first);
  partners.resize(lanes);
  partners[first] |= seconds;
}

const std::vector<std::pair<int64_t, unsigned>>& OverlapFinder::sorted_lanes(const domain::LaneTable* table,
                                                                             int64_t modulus) {
  std::vector<std::pair<int64_t, unsigned>>& sorted = sorted_[{table, modulus}];
  if (!sorted.empty()) return sorted;
  const domain::Lanes lanes{0, table};
  for (unsigned lane = 0; lane < algebra_.pool().size(); ++lane) {
    sorted.emplace_back(modulus == 0 ? lanes[lane] : domain::floor_mod(lanes[lane], modulus), lane);
  }
  std::sort(sorted.begin(), sorted.end());
  return sorted;
}

Overlap OverlapFinder::enumerate(const Pair& pair, Scope scope, const domain::LaneRelation* relation) {
  Overlap found;
  if (relation != nullptr && relation->is_empty()) return found;
  const std::vector<Window> windows = overlap_windows(pair, scope.farthest);
  const domain::Lanes own = windows.empty() ? domain::Lanes() : pair[0].address->constant;
  const domain::Lanes other = windows.empty() ? domain::Lanes() : pair[1].address->constant;
  for (const Window& window : windows) {
    const domain::Range differences = other.range() + own.range() * domain::Range{-1, -1};
    if (window.modulus == 0 && (differences.high < window.low || differences.low > window.low + window.width))
      return found;
  }
  const unsigned lanes = algebra_.pool().size();
  // Returns whether more partners of `first` need to be looked for.
  const auto test = [&](unsigned first, unsigned second) {
    ++work_;
    const Level level = distance(first, second);
    if (level < scope.farthest || level > scope.nearest || !pair[1].lanes.has(second)) return true;
    const int64_t difference = other[second] - own[first];
    if (!std::all_of(windows.begin(), windows.end(), [&](const Window& window) { return window.contains(difference); }))
      return true;
    if (relation != nullptr) work_ += relation->size();
    if (relation != nullptr && !relation->may_hold(first, second)) return true;
    found.add(first, second, lanes);
    return level != Level::Block;
  };
  if (scope.farthest != Level::Block) {
    pair[0].lanes.for_each([&](unsigned first) {
      if (scope.farthest == Level::Thread) return void(test(first, first));
      uint32_t rest = pair[1].lanes.warp(first / 32);
      if (relation != nullptr) {
        rest &= solver_.partners(*relation, first).warp(first / 32);
        work_ += kPairsPerUnit * relation->size();
      }
      if (windows.empty() && relation == nullptr) {
        ++work_;
        return found.add_in_warp(first, scope.nearest == Level::Thread ? rest : rest & ~(1U << first % 32), lanes);
      }
      if (!windows.empty() && other.table != nullptr && std::popcount(rest) > kFewInWarp) {
        const uint32_t near = windows[0].among(&other.table->values[first / 32 * 32], other.offset - own[first]);
        work_ += std::popcount(rest & ~near);
        rest &= near;
      }
      for (; rest != 0; rest &= rest - 1) test(first, first / 32 * 32 + std::countr_zero(rest));
    });
    return found;
  }
  const Window primary = windows.empty() ? Window() : windows[0];
  const auto& sorted = sorted_lanes(other.table, primary.modulus);
  LaneMask candidates = pair[1].lanes;
  const auto scan = [&](unsigned first, int64_t low, int64_t high) {
    auto entry = std::lower_bound(sorted.begin(), sorted.end(), std::pair(low, 0U));
    while (entry != sorted.end() && entry->first <= high &&
           (!candidates.has(entry->second) || test(first, entry->second)))
      ++entry;
  };
  pair[0].lanes.for_each([&](unsigned first) {
    if (relation != nullptr) {
      // A row's threads are few, whereas a stride that is not known leaves the window to all.
      candidates = solver_.partners(*relation, first) & pair[1].lanes;
      if (scope.nearest == Level::Block) candidates.set_warp(first / 32, 0);
      work_ += kPairsPerAlternative * relation->size();
      int count = 0;
      for (unsigned warp = 0; warp < LaneMask::kWarps; ++warp)
        count += candidates.warp(warp) != 0 ? std::popcount(candidates.warp(warp)) : 0;
      if (count <= kFewPartners) {
        bool goes_on = true;
        return candidates.for_each([&](unsigned second) { goes_on = goes_on && test(first, second); });
      }
    }
    const int64_t start = own[first] + primary.low - other.offset;
    const int64_t low = primary.modulus == 0 ? start : domain::floor_mod(start, primary.modulus);
    scan(first, low, low + primary.width);
    if (primary.modulus != 0 && low + primary.width >= primary.modulus)
      scan(first, 0, low + primary.width - primary.modulus);
  });
  return found;
}

/// Returns false if the split does not help, with `into` as it was.
bool OverlapFinder::search_by_cases(const Pair& pair, Scope scope, int64_t& budget, Overlap& into) {
  const Split split = choose_split(algebra_, leftover_terms(pair[0].address, pair[1].address, scope.farthest));
  if (split.count == 0 || split.count > budget) return false;
  budget -= split.count;
  Overlap found;
  for (int64_t i = 0; i < split.count && found.far.empty(); ++i) {
    if (work() >= splitting_limit_) return false;
    work_ += kWorkPerCase * kPairsPerUnit;
    if (const auto one_case = in_case(algebra_, pair, split.atom, algebra_.add(split.first, i)))
      search(*one_case, scope, budget, found);
  }
  if (found.far.empty()) absorb(into, found);
  return found.far.empty();
}

bool OverlapFinder::search_by_classes(const Pair& pair, Scope scope, int64_t& budget, Overlap& into) {
  const std::array classes{coefficient_classes(pair[0]), coefficient_classes(pair[1])};
  const auto count = static_cast<int64_t>(classes[0].size() * classes[1].size());
  if (count == 1 || count > budget || classes[0].size() > kMaxClasses || classes[1].size() > kMaxClasses) return false;
  budget -= count;
  Overlap found;
  for (const LaneMask& own : classes[0]) {
    for (const LaneMask& other : classes[1]) {
      if (scope.farthest != Level::Block && (own.whole_warps() & other).empty()) continue;
      search({restricted(algebra_, pair[0], own), restricted(algebra_, pair[1], other)}, scope, budget, found);
      if (!found.far.empty()) return false;
    }
  }
  absorb(into, found);
  return true;
}

void OverlapFinder::widen_by_cases(const Party& party, Value value, const Conditions& taken, domain::Range& range) {
  work_ += kWorkPerCase * kPairsPerUnit;
  if (value->range.within(range)) return;
  const Atom* choice = nullptr;
  for (const Term& term : value->terms) {
    for (const Value factor : term.atom->kind == Atom::Kind::Product ? term.atom->operands : std::vector<Value>())
      choice = factor->range == domain::Range{0, 1} && factor->atom() != nullptr ? factor->atom() : choice;
  }
  if (choice == nullptr || taken.size() >= kMaxChoicesInRange) {
    Conditions known = party.conditions;
    for (const Value condition : taken) domain::add_condition(known, condition);
    range = range.hull(
        domain::proved_range(algebra_, value, [&](Value claim) { return solver_.proves(known, party.lanes, claim); }));
    return;
  }
  for (const Value outcome : {algebra_.zero(), algebra_.one()}) {
    Conditions more = taken;
    more.push_back(outcome->is(1) ? choice->value : algebra_.negate(choice->value));
    widen_by_cases(party, domain::substitute(algebra_, value, choice, outcome), more, range);
  }
}

domain::Party OverlapFinder::with_proved_range(Party party) {
  std::vector<Term> terms = party.address->terms;
  std::erase_if(terms, [](const Term& term) {
    return term.atom->level != Level::Thread || !term.coefficient.is_uniform() ||
           (term.atom->range * term.coefficient.range()).largest_magnitude() > kLongestProvedRange;
  });
  int64_t step = 0;
  for (const Term& term : terms) step = std::gcd(step, term.coefficient.offset);
  const Value part = algebra_.polynomial({}, std::move(terms));
  if (!part->has_choice) return party;
  const Value index = algebra_.quotient(part, step);
  domain::Range range{INT64_MAX, INT64_MIN};
  widen_by_cases(party, index, {}, range);
  if (range.low > range.high) return party;
  party.address = algebra_.add_multiple(algebra_.subtract(party.address, part),
                                        algebra_.lasting_symbol({range, Level::Thread}), {step});
  return party;
}

void OverlapFinder::search(const Pair& pair, Scope scope, int64_t& budget, Overlap& into) {
  if (lie_in_different_variables(pair[0].address, pair[1].address)) return;
  const bool is_last_chance = &into == last_answer_;
  Overlap found = enumerate(pair, scope, nullptr);
  if (found.empty()) return;
  if (!pair[0].conditions.empty() || !pair[1].conditions.empty()) {
    tier_ = std::max(tier_, Tier::Solver);
    const domain::LaneRelation relation = solver_.relate(pair, scope.farthest);
    if (!relation.is_total()) found = enumerate(pair, scope, &relation);
    if (found.empty()) return;
  }
  const bool comparable = pair[0].address != nullptr && pair[1].address != nullptr &&
                          pair[0].address->provenance.other == pair[1].address->provenance.other;
  if (comparable && work() < splitting_limit_ &&
      (search_by_classes(pair, scope, budget, into) || search_by_cases(pair, scope, budget, into))) {
    tier_ = Tier::Cases;
    return;
  }
  const bool may_try_harder = comparable && is_last_chance && pair[0].address->provenance.shared != 0 &&
                              failed_attempts_ < kMaxFailedAttempts && work() < kMaxWorkOnLastChances;
  if (const Pair ranged = may_try_harder ? Pair{with_proved_range(pair[0]), with_proved_range(pair[1])} : pair;
      ranged[0].address != pair[0].address || ranged[1].address != pair[1].address) {
    tier_ = Tier::Cases;
    if (enumerate(ranged, scope, nullptr).empty()) return;
    ++failed_attempts_;
  }
  if (may_try_harder && multiplies_unknowns(pair)) {
    tier_ = Tier::Products;
    if (const auto flat = by_flat_indices(pair, algebra_, solver_)) {
      const domain::LaneRelation relation = solver_.relate(*flat, scope.farthest);
      if (enumerate(*flat, scope, relation.is_total() ? nullptr : &relation).empty()) return;
    }

    const domain::LaneRelation relation = solver_.relate_products(pair, scope.farthest);
    if (!relation.is_total()) found = enumerate(pair, scope, &relation);
    failed_attempts_ += found.empty() ? 0 : 1;
  }
  queries.ran_out_of_cases |= work() >= splitting_budget();
  absorb(into, found);
}

uint64_t OverlapFinder::splitting_budget() const {
  const uint64_t earned = kEarnedBySplit * queries.apart[static_cast<size_t>(Tier::Cases)];
  return kMaxSplittingWork + extra_work_ + std::min(earned, kMaxEarnedWork);
}

void OverlapFinder::trim() {
  if (known_.size() > kMaxKnownOverlaps && !queries.keeps_records) known_.clear();
}

/// Each place is a plain question, which other pairs of slots ask too.
bool OverlapFinder::search_by_origins(const Footprint& first, const Footprint& second, bool with_self, Overlap& into) {
  if (rings_.empty() || first.address == nullptr || second.address == nullptr) return false;
  const std::vector<Term> leftovers = leftover_terms(first.address, second.address, Level::Block);
  const auto ring = std::ranges::find_if(rings_, [&](const values::Ring& one) {
    return std::ranges::any_of(
        leftovers, [&](const Term& term) { return domain::mentions(term.atom->value, one.origin->atom()); });
  });
  for (int64_t origin = 0; ring != rings_.end() && origin < 2 * ring->slots; ++origin) {
    domain::Substitution substitution(algebra_);
    substitution.replace(ring->origin->atom(), algebra_.constant(origin));
    std::array sides{first, second};
    for (Footprint& side : sides) {
      side.address = substitution(side.address);
      for (const Value condition : std::exchange(side.conditions, {})) {
        if (!substitution(condition)->is_concrete()) domain::add_condition(side.conditions, substitution(condition));
      }
    }
    absorb(into, find(sides[0], sides[1], with_self));
  }
  return ring != rings_.end();
}

const Overlap& OverlapFinder::find(const Footprint& first, const Footprint& second, bool with_self) {
  std::vector<uint32_t> key{(with_self ? 1U : 0U) | (second.has_all_facts ? 2U : 0U),
                            static_cast<uint32_t>(first.conditions.size())};
  key.reserve(8 + first.conditions.size() + second.conditions.size());
  for (const Footprint* side : {&first, &second}) {
    key.insert(key.end(),
               {side->address == nullptr ? 0 : side->address->id, static_cast<uint32_t>(side->bytes), side->guard->id});
    for (const Value condition : side->conditions) key.push_back(condition->id);
  }
  const auto [entry, is_new] = known_.try_emplace(std::move(key));
  Overlap& overlap = entry->second;
  if (!is_new || search_by_origins(first, second, with_self, overlap)) return overlap;

  Pair pair{Party{first.conditions, first.address, first.bytes, algebra_.possible_lanes(first.guard)},
            Party{second.conditions, second.address, second.bytes, algebra_.possible_lanes(second.guard)}};
  const auto depends_on_thread = [](const Party& party) {
    return has_private_part(party.address) ||
           std::any_of(party.conditions.begin(), party.conditions.end(), has_private_part);
  };
  const Level nearest = with_self ? Level::Thread : Level::Warp;
  int64_t budget = kMaxCases;
  splitting_limit_ = std::min(work() + kMaxSplittingWorkPerQuestion, splitting_budget());
  tier_ = Tier::Strides;
  last_answer_ = second.has_all_facts ? &overlap : nullptr;
  if (!depends_on_thread(pair[0]) && !depends_on_thread(pair[1])) {
    search(pair, {Level::Block, nearest}, budget, overlap);
  } else {
    // Closer threads have more values in common, so each distance is a question of its own.
    for (const Level level : {Level::Block, Level::Warp, Level::Thread}) {
      if (level > nearest || (pair[0].lanes = pair[0].lanes - overlap.far).empty()) break;
      search(pair, {level, level}, budget, overlap);
    }
  }
  ++(overlap.empty() ? queries.apart[static_cast<size_t>(tier_)] : queries.overlapping);
  if (queries.keeps_records) queries.records.push_back({first, second, tier_, &overlap});
  return overlap;
}

}  // namespace syncprove::ordering
