#include "values/flagged_indices.h"

#include <algorithm>
#include <span>
#include <unordered_set>

#include "values/print.h"

namespace syncprove::values {
namespace {

using domain::Atom;
using domain::Range;
using Atoms = std::unordered_set<const Atom*>;

constexpr unsigned kAddressWidth = 32;
/// A larger divisor takes a field out of a word, and does not count tiles.
constexpr int64_t kLargestTile = 1 << 12;
/// By small steps an index leaves its array long before it gets to the top bits.
constexpr uint64_t kLargestStep = 1 << 20;
constexpr uint64_t kMaxWorkOnFlags = 200'000;

bool is_shared_access(const Event& event) {
  return event.kind == Event::Kind::Access && event.access.space == ir::Space::Shared &&
         event.access.address != nullptr;
}

/// Calls `visit` for each atom in the value that is not in `seen`, and adds it.
template <class Visit>
void for_new_atoms(Value value, Atoms& seen, Visit visit) {
  for (const domain::Term& term : value->terms) {
    if (!seen.insert(term.atom).second) continue;
    visit(term.atom);
    for (const Value operand : term.atom->operands) for_new_atoms(operand, seen, visit);
  }
}

/// Calls `visit(atom, bits)` for each atom that the value is a sum of products of, with how many of its low bits reach
/// the value's low `width` bits. Returns the value with what `visit` gives in their place.
template <class Visit>
Value map_factors(domain::Algebra& algebra, Value value, unsigned width, Visit& visit) {
  Value result = value;
  for (const auto& [atom, factor] : value->terms) {
    const unsigned bits = width - std::min(factor.trailing_zeros(), width - 2);
    Value mapped = atom->value;
    if (atom->kind == Atom::Kind::Product) {
      std::vector<Value> operands = atom->operands;
      for (Value& operand : operands) operand = map_factors(algebra, operand, bits, visit);
      if (operands != atom->operands) mapped = algebra.rebuild(*atom, std::move(operands));
    } else {
      mapped = visit(atom, bits);
    }
    if (mapped != atom->value) result = algebra.add_multiple(result, algebra.subtract(mapped, atom->value), factor);
  }
  return result;
}

class FlagDropper {
 public:
  FlagDropper(Context& context, const Conditions& stated)
      : context_(context),
        stated_(stated),
        algebra_(context.algebra),
        graph_(context.recorder.graph),
        work_limit_(context.solver.work() + kMaxWorkOnFlags) {}

  void run() {
    for (const Event& event : graph_.events) {
      if (event.kind != Event::Kind::Turn) continue;
      for (const auto& [symbol, step] : event.steps) {
        counters_.insert(symbol);
        if (step->range.largest_magnitude() > kLargestStep) leaping_.insert(symbol);
      }
    }
    std::unordered_set<Value> addresses;
    bool has_candidate = false;
    auto note_factor = [&](const Atom* atom, unsigned bits) {
      has_candidate |= may_have_flags(atom, bits);
      for (const Value operand : atom->operands) note_tested(operand);
      return atom->value;
    };
    for (const Event& event : graph_.events) {
      if (is_shared_access(event) && addresses.insert(event.access.address).second)
        map_factors(algebra_, event.access.address, kAddressWidth, note_factor);
    }
    if (!has_candidate) return;
    has_read_conditions_ = true;
    read_conditions();
    find_unbounded();
    for (Event& event : graph_.events) {
      if (is_shared_access(event)) keep_low_bits(event);
    }
  }

 private:
  /// A symbol for something that comes from outside, as opposed to an address, a count or the launch's geometry.
  bool is_input(const Atom* atom) const {
    if (atom->kind == Atom::Kind::Opaque) return atom->operation.op == ir::Op::Element;
    if (atom->kind != Atom::Kind::Symbol || atom->provenance.shared != 0 || atom->counts_rounds ||
        (atom->provenance.other & domain::Provenance::kWindow) != 0)
      return false;
    if (counters_.contains(atom)) return leaping_.contains(atom);
    const auto source = graph_.sources.find(atom);
    const auto is_from = [&](ir::Op op) {
      return source != graph_.sources.end() && context_.kernel[source->second].op == op;
    };
    return is_from(ir::Op::Parameter) || (atom->range.has_low() == atom->range.has_high() && !is_from(ir::Op::Builtin));
  }

  bool may_have_flags(const Atom* atom, unsigned bits, bool trusts_sizes = true) const {
    if (atom->has_data || atom->provenance.shared != 0 || atom->range.within(Range::of_width(bits))) return false;
    if (is_input(atom))
      return !has_read_conditions_ || (tested_.contains(atom) && !(trusts_sizes && sizes_.contains(atom)));
    // A quotient or a remainder is no larger than what is divided.
    const auto operands =
        std::span(atom->operands).first(domain::is_run_time_division(*atom) ? 1 : atom->operands.size());
    return std::ranges::any_of(operands, [&](Value operand) {
      return std::ranges::any_of(operand->terms,
                                 [&](const domain::Term& term) { return may_have_flags(term.atom, 1, trusts_sizes); });
    });
  }

  void note_tested(Value value) {
    for_new_atoms(value, tested_, [](const Atom*) {});
  }

  /// Whether it differs between threads or turns of a loop by more than data.
  bool moves(Value value) const {
    return !value->constant.is_uniform() || std::ranges::any_of(value->terms, [&](const domain::Term& term) {
      return counters_.contains(term.atom) || !term.coefficient.is_uniform() ||
             (!term.atom->is_condition() &&
              std::ranges::any_of(term.atom->operands, [&](Value operand) { return moves(operand); }));
    });
  }

  /// The inputs of which all bits count in the value.
  void note_sizes(Value value) {
    for (const auto& [atom, factor] : value->terms) {
      const ir::Op op = atom->operation.op;
      const bool keeps_top = atom->kind == Atom::Kind::Product ||
                             (atom->kind == Atom::Kind::Quotient && atom->modulus <= kLargestTile) ||
                             op == ir::Op::SMin || op == ir::Op::SMax || op == ir::Op::SExt || op == ir::Op::SDiv ||
                             op == ir::Op::UDiv || (op == ir::Op::Trunc && atom->operation.width == 64);
      if (!sizes_.insert(atom).second) continue;
      for (size_t i = 0; keeps_top && i < atom->operands.size(); ++i) note_sizes(atom->operands[i]);
    }
  }

  void read_conditions() {
    Atoms compared;
    const auto note_bound = [&](const Atom* test) {
      const ir::Op op = test->operation.op;
      const bool is_bound = test->kind == Atom::Kind::NonNegative || op == ir::Op::SMin || op == ir::Op::SMax;
      if (is_bound && std::ranges::any_of(test->operands, [&](Value side) { return moves(side); })) {
        for (const Value side : test->operands) note_sizes(side);
      }
      if (domain::is_run_time_division(*test) && moves(test->operands[0])) note_sizes(test->operands[1]);
    };
    for (const Event& event : graph_.events) {
      const auto read = [&](Value condition) {
        note_tested(condition);
        if (is_shared_access(event)) for_new_atoms(condition, compared, note_bound);
      };
      if (is_shared_access(event)) for_new_atoms(event.access.address, compared, note_bound);
      if (event.guard != nullptr) read(event.guard);
      std::ranges::for_each(event.known, read);
    }
    // The user states a bound of a number, and not of a word.
    const auto note_stated = [&](const Atom* test) {
      if (test->kind == Atom::Kind::NonNegative) note_sizes(test->operands[0]);
    };
    for (Atoms seen; const Value condition : stated_) for_new_atoms(condition, seen, note_stated);
    // A precondition may have given a parameter a new symbol.
    std::set<std::pair<uint32_t, int64_t>> parameters;
    for (const bool spreads : {false, true}) {
      for (const auto& [symbol, source] : graph_.sources) {
        const ir::Instruction& input = context_.kernel[source];
        if (input.op != ir::Op::Parameter) continue;
        if (!spreads && sizes_.contains(symbol)) parameters.emplace(input.index, input.immediate);
        if (spreads && parameters.contains({input.index, input.immediate})) sizes_.insert(symbol);
        if (symbol->range != Range::of_width(input.width)) tested_.insert(symbol);
      }
    }
  }

  bool is_bounded(const Event& event, const Atom* atom, unsigned bits) {
    Conditions known = event.known;
    if (!event.guard->is_concrete()) domain::add_condition(known, event.guard);
    known = domain::related_conditions(known, atom->symbols);
    const auto [entry, is_new] = bounded_.try_emplace({atom->id, bits, event.guard->id, known});
    if (is_new && context_.solver.work() < work_limit_)
      entry->second = context_.solver.proves_within(known, algebra_.possible_lanes(event.guard), atom->value,
                                                    Range::of_width(bits));
    return entry->second;
  }

  /// `s[n]` and `s[n & 0x3fffffff]` are the same PTX, and only the first is out of bounds for a huge `n`. So the user
  /// is told the bound on `n` itself.
  void assume_of_size(const Event& event, const Atom* size, unsigned bits) {
    if (assumed_.contains({size, bits}) || !may_have_flags(size, bits, false) || is_bounded(event, size, bits)) return;
    assumed_.emplace(size, bits);
    const domain::Fit fit{algebra_.scale(size->value, {int64_t{1} << (kAddressWidth - bits)}), kAddressWidth};
    context_.recorder.rely(Premise::NoOverflow, context_.kernel[event.instruction].site,
                           bound_text(context_.kernel, graph_, context_.launch.block, fit));
  }

  /// An atom is treated alike in all addresses, so that it still cancels.
  void find_unbounded() {
    for (const Event& event : graph_.events) {
      auto test = [&](const Atom* atom, unsigned bits) {
        if (!unbounded_.contains(atom) && may_have_flags(atom, bits) && !is_bounded(event, atom, bits))
          unbounded_.insert(atom);
        if (!may_have_flags(atom, bits)) assume_of_size(event, atom, bits);
        return atom->value;
      };
      if (is_shared_access(event)) map_factors(algebra_, event.access.address, kAddressWidth, test);
    }
  }

  /// Whether the access rests on how this size compares with another, and not on its being above an index or 0. A
  /// negative one bounds no loop, so its sign may well be a flag.
  bool is_doubtful_size(const Event& event, const Atom* size) {
    if (size->kind != Atom::Kind::Symbol || size->range.low >= 0 || !sizes_.contains(size) || !is_input(size))
      return false;
    Conditions known = event.known;
    domain::add_condition(known, event.guard);
    const auto compares_inputs = [&](Value fact) {
      bool found = false;
      if ((fact->symbols & size->symbols) == 0 || domain::holds(stated_, fact)) return false;
      domain::for_each_atom(fact, [&](const Atom* test) {
        if (!test->is_condition() || test->kind == Atom::Kind::All) return;
        const Value sum = test->operands[0];
        found |= !moves(sum) && std::ranges::count(sum->terms, size, &domain::Term::atom) > 0 &&
                 std::ranges::count_if(sum->terms, [&](const domain::Term& term) { return is_input(term.atom); }) > 1;
      });
      return found;
    };
    return std::ranges::any_of(known, compares_inputs) &&
           !context_.solver.proves(known, algebra_.possible_lanes(event.guard), algebra_.non_negative(size->value));
  }

  void keep_low_bits(Event& event) {
    Conditions facts;
    auto low_bits = [&](const Atom* atom, unsigned bits) {
      const bool is_unbounded = unbounded_.contains(atom);
      if (atom->range.within(Range::of_width(bits)) || (!is_unbounded && !is_doubtful_size(event, atom)))
        return atom->value;
      const Value low = algebra_.opaque({ir::Op::Trunc, static_cast<uint8_t>(bits), 64}, {atom->value});
      const Value is_whole = algebra_.equal(low, atom->value);
      if (is_bounded(event, atom, bits)) {
        facts.push_back(is_whole);
      } else if (!is_unbounded) {
        facts.push_back(algebra_.either(algebra_.less(atom->value, algebra_.zero()), is_whole));
      }
      return low;
    };
    event.access.address = map_factors(algebra_, event.access.address, kAddressWidth, low_bits);
    for (const Value fact : facts) domain::add_condition(event.known, fact);
  }

  Context& context_;
  const Conditions& stated_;
  domain::Algebra& algebra_;
  EventGraph& graph_;
  uint64_t work_limit_;
  bool has_read_conditions_ = false;
  Atoms counters_;
  Atoms leaping_;  ///< The counters that one step can take to the top bits
  Atoms tested_;   ///< In a condition, or in an address otherwise than as a factor
  Atoms sizes_;
  Atoms unbounded_;
  std::set<std::pair<const Atom*, unsigned>> assumed_;
  std::map<std::tuple<uint32_t, unsigned, uint32_t, Conditions>, bool> bounded_;
};

}  // namespace

void drop_flags_of_indices(Context& context, const Conditions& stated) { FlagDropper(context, stated).run(); }

}  // namespace syncprove::values
