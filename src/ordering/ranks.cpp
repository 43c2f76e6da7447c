#include "ordering/ranks.h"

#include "domain/substitution.h"

namespace syncprove::ordering {
namespace {

using domain::Atom;
using domain::Lanes;
using domain::Level;
using domain::Value;

/// Two of each sign show every way in which two numbers can compare, signed or unsigned.
constexpr std::array<int64_t, 4> kSampleKeys{-2, -1, 0, 1};

/// The part of an address that compares each thread's key with one other key.
struct Comparison {
  const Atom* other = nullptr;
  Value part = nullptr;
};

class RankProver {
 public:
  RankProver(const values::Event& store, const values::Transfers& transfers, Forwarding& forwarding,
             domain::Algebra& algebra)
      : store_(store),
        transfers_(transfers),
        forwarding_(forwarding),
        algebra_(algebra),
        lanes_(algebra.possible_lanes(store.guard)) {}

  bool holds() {
    if (!split_address()) return false;
    for (const bool is_unsigned : {false, true}) {
      for (const int64_t direction : {1, -1}) {
        if (holds_in_order(is_unsigned, direction, 1) || holds_in_order(is_unsigned, direction, -1)) return true;
      }
    }
    return false;
  }

 private:
  /// Whether the term depends only on the signs of two symbols and of their difference.
  bool note_symbols(const Atom* term, const Atom*& other) {
    bool is_plain = true;
    domain::for_each_atom(term->value, [&](const Atom* atom) {
      if (atom->kind == Atom::Kind::Symbol) {
        const Atom*& known = atom->level == Level::Block ? other : key_;
        is_plain &= (known == nullptr || known == atom) && atom->range == domain::Range::of_width(32);
        known = atom;
      } else if (atom->kind != Atom::Kind::All) {
        is_plain &= atom->is_condition() && is_comparison(*atom);
      }
    });
    return is_plain && other != nullptr;
  }

  static bool is_comparison(const Atom& test) {
    const Value sum = test.operands[0];
    const auto is_unit = [](const domain::Term& term) {
      return term.atom->kind == Atom::Kind::Symbol && (term.coefficient.is(1) || term.coefficient.is(-1));
    };
    if (!std::ranges::all_of(sum->terms, is_unit)) return false;
    if (sum->terms.size() == 1)
      return test.kind == Atom::Kind::NonNegative && sum->terms[0].coefficient.is(1) && sum->constant.is(0);
    return sum->terms.size() == 2 && sum->terms[0].coefficient != sum->terms[1].coefficient &&
           sum->constant.range().within({test.kind == Atom::Kind::Zero ? 0 : -1, 0});
  }

  bool split_address() {
    const Value address = store_.access.address;
    std::map<const Atom*, Value, values::ByAge> parts;
    for (const domain::Term& term : address->terms) {
      if (term.atom->level == Level::Block && term.coefficient.is_uniform() && !term.atom->has_choice) continue;
      const Atom* other = nullptr;
      if (!term.atom->is_condition() || !note_symbols(term.atom, other) ||
          term.coefficient.range().largest_magnitude() > INT16_MAX)
        return false;
      Value& part = parts.try_emplace(other, algebra_.zero()).first->second;
      part = algebra_.add_multiple(part, term.atom->value, term.coefficient);
    }
    for (const auto& [other, part] : parts) comparisons_.push_back({other, part});
    return key_ != nullptr && address->constant.range().largest_magnitude() <= INT32_MAX;
  }

  /// What the part is where the other key is before, equal to and after the thread's; nothing if more than that counts.
  std::optional<std::array<Lanes, 3>> outcomes_of(const Comparison& comparison, bool is_unsigned, int64_t direction) {
    std::array<Value, 3> found{};
    const auto place = [&](int64_t key) {
      return direction * (is_unsigned ? static_cast<int64_t>(ir::to_unsigned(key, 32)) : key);
    };
    for (const int64_t own : kSampleKeys) {
      for (const int64_t other : kSampleKeys) {
        domain::Substitution sample(algebra_);
        sample.replace(key_, algebra_.constant(own));
        sample.replace(comparison.other, algebra_.constant(other));
        const Value outcome = sample(comparison.part);
        Value& known = found[place(other) < place(own) ? 0 : other == own ? 1 : 2];
        if (!outcome->is_concrete() || (known != nullptr && known != outcome)) return std::nullopt;
        known = outcome;
      }
    }
    return std::array{found[0]->constant, found[1]->constant, found[2]->constant};
  }

  /// The thread whose key it is, if there is one.
  std::optional<unsigned> owner_of(const Atom* other) {
    const values::Definition* definition = transfers_.definition_of(other);
    if (definition == nullptr) return std::nullopt;
    std::optional<Held> source = forwarding_.source_of(*definition, 0);
    if (definition->kind == values::Definition::Kind::Copied && definition->width == 32)
      source = Held{definition->operands[0], static_cast<unsigned>(definition->lanes[0])};
    if (source && source->value == key_->value) return source->lane;
    // Each thread may have read its own key from the same array.
    const values::Definition* own = transfers_.definition_of(key_);
    if (!source || own == nullptr) return std::nullopt;
    return forwarding_.source_of(*own, source->lane) == source ? std::optional(source->lane) : std::nullopt;
  }

  /// `ties` is 1 if, among equal keys, lower threads come first.
  bool holds_in_order(bool is_unsigned, int64_t direction, int64_t ties) {
    std::vector<unsigned> threads;
    lanes_.for_each([&](unsigned lane) { threads.push_back(lane); });
    if (ties < 0) std::ranges::reverse(threads);
    Lanes least = store_.access.address->constant;
    domain::LaneMask told_apart;
    for (const Comparison& comparison : comparisons_) {
      const auto outcomes = outcomes_of(comparison, is_unsigned, direction);
      if (!outcomes) return false;
      const auto& [before, equal, after] = *outcomes;
      const std::optional<unsigned> owner = owner_of(comparison.other);
      const int64_t weight = before[threads[0]] - after[threads[0]];
      // It adds its weight for every key after this one, and for equal ones from some thread on.
      bool counts = false;
      for (size_t i = 0; i < threads.size(); ++i) {
        const unsigned lane = threads[i];
        const int64_t tie = equal[lane] - after[lane];
        if (weight < store_.access.bytes || before[lane] - after[lane] != weight ||
            (tie != weight && (counts || tie != 0)))
          return false;
        if (!counts && tie == weight && i > 0 && threads[i - 1] == owner) told_apart.add(threads[i - 1]);
        counts = tie == weight;
      }
      if (!counts && threads.back() == owner) told_apart.add(threads.back());
      least = algebra_.pool().add(least, after);
    }
    const auto starts_elsewhere = [&](unsigned lane) { return least[lane] != least[threads[0]]; };
    return told_apart == lanes_ && lanes_.where(starts_elsewhere).empty();
  }

  const values::Event& store_;
  const values::Transfers& transfers_;
  Forwarding& forwarding_;
  domain::Algebra& algebra_;
  const domain::LaneMask& lanes_;
  const Atom* key_ = nullptr;
  std::vector<Comparison> comparisons_;
};

}  // namespace

bool stores_by_rank(const values::Event& store, const values::Transfers& transfers, Forwarding& forwarding,
                    domain::Algebra& algebra) {
  return RankProver(store, transfers, forwarding, algebra).holds();
}

}  // namespace syncprove::ordering
