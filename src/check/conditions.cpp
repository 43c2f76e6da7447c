#include "check/conditions.h"

#include <fmt/core.h>

#include <bit>
#include <numeric>

#include "check/suggest.h"
#include "domain/substitution.h"
#include "ordering/counting_sort.h"
#include "values/print.h"

namespace syncprove::check {
namespace {

using domain::Atom;
using domain::Value;
using values::Event;

/// Each attempt costs a whole analysis.
constexpr uint64_t kMaxWorkOfFirstAnalysis = 1'000'000;
constexpr uint64_t kMaxWorkOnConditions = 1'500'000;
constexpr size_t kMaxAttempts = 40;
constexpr size_t kMaxCandidatesOfKind = 8;
constexpr int64_t kLargestNumber = 1 << 16;
constexpr int64_t kMostBitsInDigit = 12;
/// The solver's bound for an array may be that of one copy of an unrolled loop.
constexpr int64_t kMostLoosening = 16;
/// `pow2` takes an analysis for each power.
constexpr size_t kMaxEventsForPowers = 200;

/// One fact, in forms from the strongest to the weakest.
using Forms = std::vector<std::string>;

class CandidateFinder {
 public:
  CandidateFinder(const ir::Kernel& kernel, Analysis& analysis)
      : kernel_(kernel), graph_(analysis.graph), algebra_(analysis.algebra), shape_(analysis.launch.block) {
    for (const Event& event : graph_.events) {
      const bool is_shared = event.kind == Event::Kind::Access && event.access.space == ir::Space::Shared;
      if (!is_shared && event.kind != Event::Kind::Barrier && event.kind != Event::Kind::WarpBarrier) continue;
      scan(event.guard);
      for (const Value fact : event.known) scan(fact);
      if (is_shared) scan_address(event);
      if (is_shared) scan_digits(ordering::unwrapped_address(algebra_, event.access.address));
      if (is_shared && overruns(event)) limit_by_array(event, analysis.solver);
    }
    for (const domain::Conditions& path : graph_.doubtful_paths)
      std::ranges::for_each(path, [&](Value fact) { scan(fact); });
  }

  /// Those that hardly contradict each other.
  std::vector<Forms> usual() const {
    std::vector<Forms> all;
    for (const auto& [name, multiple] : first_few(multiples_)) {
      Forms& forms = all.emplace_back();
      for (int64_t size = multiple; size > 1; size = size % 2 == 0 ? size / 2 : 1)
        forms.push_back(fmt::format("{} % {} == 0", name, size));
    }
    for (const auto& [name, least] : first_few(least_)) {
      Forms& forms = all.emplace_back();
      for (int64_t size = least; size > 1; size = size % 2 == 0 ? size / 2 : 1)
        forms.push_back(fmt::format("{} >= {}", name, size));
      forms.insert(forms.end(), {name + " >= 1", name + " >= 0"});
    }
    return all;
  }

  /// Bounds without which an index leaves its array or its row. Nothing can be proved without them.
  std::vector<Forms> needed() const {
    std::vector<Forms> all;
    for (const auto& [name, most] : first_few(limits_)) {
      Forms& forms = all.emplace_back();
      for (int64_t times = 1; times <= (overruns_ > 0 ? kMostLoosening : 1); times *= 2)
        forms.push_back(fmt::format("{} <= {}", name, times * most));
    }
    for (const std::string& text : signs_) all.push_back({text});
    return all;
  }

  /// Each is tried by itself, on top of those.
  std::vector<Forms> rarer() const {
    std::vector<Forms> all;
    for (const std::string& stride : strides_) {
      for (const std::string& bound : bounds_) {
        if (stride != bound && all.size() < kMaxCandidatesOfKind)
          all.push_back({fmt::format("{} >= {}", stride, bound)});
      }
    }
    for (const auto& [name, most] : first_few(most_)) all.push_back({fmt::format("{} <= {}", name, most)});
    for (const std::string& text : matches_) all.push_back({text});
    for (const std::string& name : graph_.events.size() <= kMaxEventsForPowers ? masks_ : std::set<std::string>())
      all.push_back({fmt::format("pow2({})", name)});
    return all;
  }

 private:
  using Numbers = std::map<std::string, int64_t>;

  static Numbers first_few(const Numbers& all) {
    return {all.begin(), std::next(all.begin(), static_cast<ptrdiff_t>(std::min(all.size(), kMaxCandidatesOfKind)))};
  }

  const ir::Instruction* source_of(const Atom* symbol) const {
    const auto found = graph_.sources.find(symbol);
    return found != graph_.sources.end() ? &kernel_[found->second] : nullptr;
  }

  /// Whether `--assume` can say it: an integer parameter, or a product of some.
  bool is_size(const Atom* atom) const {
    if (atom == nullptr) return false;
    if (atom->kind == Atom::Kind::Product)
      return std::ranges::all_of(atom->operands, [&](Value factor) { return is_size(factor->atom()); });
    const ir::Instruction* input = source_of(atom);
    return input != nullptr && input->op == ir::Op::Parameter && input->width >= 16 &&
           !kernel_.parameters[input->index].is_float && std::ranges::none_of(uses_, [&](const ir::ParameterUse& use) {
             return use.is_pointer && use.parameter == input->index && use.offset == input->immediate;
           });
  }

  std::string name_of(const Atom* size) const { return values::value_text(kernel_, graph_, shape_, size->value); }

  void need_multiple(const Atom* size, int64_t multiple) {
    if (multiple < 2 || multiple > kLargestNumber) return;
    int64_t& known = multiples_.try_emplace(name_of(size), 1).first->second;
    if (std::lcm(known, multiple) <= kLargestNumber) known = std::lcm(known, multiple);
  }

  void need_least(const Atom* size, int64_t least) {
    int64_t& known = least_[name_of(size)];
    known = std::max(known, std::min(least, kLargestNumber));
  }

  /// A number whose sign differs between threads.
  void scan_bound(Value room) {
    const domain::Lanes offsets = room->constant;
    if (offsets.is_uniform() || offsets.range().largest_magnitude() > kLargestNumber) return;
    const int64_t span = offsets.range().high - offsets.range().low + static_cast<int64_t>(offsets.table->gcd());
    for (const auto& [atom, factor] : room->terms) {
      const bool is_part =
          atom->kind == Atom::Kind::Quotient && atom->modulus < kLargestNumber && atom->operands[0]->terms.size() == 1;
      const Atom* size = is_part ? atom->operands[0]->terms[0].atom : atom;
      if (!is_size(size) || !factor.is_uniform()) continue;
      need_multiple(size, span / std::gcd(span, factor.offset) * (is_part ? atom->modulus : 1));
      if (size->kind == Atom::Kind::Symbol) bounds_.insert(name_of(size));
      for (const auto& [other, times] : room->terms) {
        const ir::Instruction* input = source_of(other);
        if (input != nullptr && input->op == ir::Op::Builtin &&
            static_cast<ir::Builtin>(input->detail) == ir::Builtin::BlockIndex && !is_part && times.is_uniform() &&
            domain::magnitude(factor.offset) == 1 && matches_.size() < kMaxCandidatesOfKind)
          matches_.insert(fmt::format("{} == gridDim.{} * {}", name_of(size), "xyz"[input->index],
                                      domain::magnitude(times.offset)));
      }
    }
  }

  void scan(Value value) {
    if (!scanned_.insert(value).second) return;
    domain::for_each_atom(value, [&](const Atom* atom) {
      const ir::Op op = atom->operation.op;
      if (atom->kind == Atom::Kind::NonNegative) scan_bound(atom->operands[0]);
      if (op == ir::Op::SMin || op == ir::Op::SMax) scan_bound(algebra_.subtract(atom->operands[0], atom->operands[1]));
      if (atom->kind == Atom::Kind::Symbol && is_size(atom)) need_least(atom, 1);
      const bool uses_bits = op == ir::Op::And || op == ir::Op::Xor || op == ir::Op::LShr || op == ir::Op::AShr;
      for (const Value operand : atom->operands) {
        const Atom* size = operand->terms.size() == 1 ? operand->terms[0].atom : nullptr;
        if (uses_bits && is_size(size) && size->kind == Atom::Kind::Symbol && masks_.size() < 2)
          masks_.insert(name_of(size));
      }
    });
  }

  void scan_address(const Event& event) {
    const Value address = event.access.address;
    scan(address);
    domain::Range offsets{INT32_MAX, INT32_MIN};
    algebra_.possible_lanes(event.guard).for_each([&](unsigned lane) {
      offsets = offsets.hull({address->constant[lane], address->constant[lane]});
    });
    if (offsets.largest_magnitude() > INT32_MAX) return;
    domain::for_each_atom(address, [&](const Atom* atom) {
      if (atom->kind == Atom::Kind::Quotient && atom->operands[0]->terms.size() == 1 &&
          is_size(atom->operands[0]->terms[0].atom) && atom->level == domain::Level::Block)
        need_multiple(atom->operands[0]->terms[0].atom, atom->modulus);
    });
    bool moves = false;
    for (const auto& [atom, factor] : address->terms) {
      moves |= atom->provenance.shared == 0;
      for (const Value part : atom->kind == Atom::Kind::Product ? atom->operands : std::vector{atom->value}) {
        if (!is_size(part->atom()) || factor.gcd() > kLargestNumber) continue;
        const auto step = static_cast<int64_t>(factor.gcd());
        need_least(part->atom(), (offsets.high - offsets.low + event.access.bytes + step - 1) / step);
        strides_.insert(name_of(part->atom()));
      }
    }
    if (moves) limit_by_next_part(event, offsets);
  }

  void need_limit(const Atom* size, int64_t most) {
    int64_t& known = limits_.try_emplace(name_of(size), most).first->second;
    known = std::min(known, most);
  }

  std::vector<const Atom*> sizes_in(Value value) const {
    std::vector<const Atom*> sizes;
    domain::for_each_atom(value, [&](const Atom* atom) {
      if (atom->kind == Atom::Kind::Symbol && is_size(atom)) sizes.push_back(atom);
    });
    return sizes;
  }

  /// The most bits with which a digit stays short of the next thread's or warp's cells.
  int64_t widest_digit(Value address, const Atom* power) {
    const auto pitch = static_cast<int64_t>(address->constant.is_uniform() ? 0 : address->constant.table->gcd());
    int64_t bits = kMostBitsInDigit;
    for (; bits > 0 && pitch > 0; --bits) {
      const Value cut = domain::substitute(algebra_, address, power, algebra_.constant(int64_t{1} << bits));
      const auto fits = [&](const domain::Term& term) {
        const uint64_t step = term.coefficient.gcd();
        return !term.atom->has_data || step % pitch == 0 ||
               term.atom->range.largest_magnitude() * step < static_cast<uint64_t>(pitch);
      };
      if (std::ranges::all_of(cut->terms, fits)) break;
    }
    return bits;
  }

  /// A mask of `(1 << bits) - 1`, where `bits` is an argument or the distance between two.
  void scan_digits(Value address) {
    domain::for_each_atom(address, [&](const Atom* atom) {
      if (!address->has_data || atom->kind != Atom::Kind::Opaque || atom->operation.op != ir::Op::Shl ||
          atom->range.low > 0 || !scanned_powers_.emplace(atom, address->constant.table).second)
        return;
      const std::vector<const Atom*> sizes = sizes_in(atom->operands[1]);
      if (sizes.size() > 2) return;
      for (const Atom* size : sizes) signs_.insert(name_of(size) + " >= 0");
      if (sizes.size() == 1) need_limit(sizes[0], widest_digit(address, atom));
      need_order(atom->operands[1], sizes);
    });
  }

  /// Two sizes whose difference counts something.
  void need_order(Value count, const std::vector<const Atom*>& sizes) {
    domain::for_each_atom(count, [&](const Atom* inner) {
      for (const Value sum : sizes.size() == 2 && !inner->is_condition() ? inner->operands : std::vector<Value>()) {
        const auto first = std::ranges::find(sum->terms, sizes[0], &domain::Term::atom),
                   second = std::ranges::find(sum->terms, sizes[1], &domain::Term::atom);
        if (first == sum->terms.end() || second == sum->terms.end() ||
            first->coefficient.offset != -second->coefficient.offset)
          continue;
        const size_t upper = first->coefficient.offset > 0 ? 0 : 1;
        if (!signs_.contains(fmt::format("{} > {}", name_of(sizes[1 - upper]), name_of(sizes[upper]))))
          signs_.insert(fmt::format("{} > {}", name_of(sizes[upper]), name_of(sizes[1 - upper])));
      }
    });
  }

  bool overruns(const Event& access) const {
    return std::ranges::any_of(graph_.problems, [&](const values::Problem& one) {
      return one.kind == values::Problem::Kind::OutOfBounds && one.sites[0] == kernel_[access.instruction].site;
    });
  }

  /// An access that is always outside its array runs only for large sizes.
  void limit_by_array(const Event& access, domain::Solver& solver) {
    if (++overruns_ > kMaxCandidatesOfKind) return;
    domain::Conditions known = access.known;
    std::set<const Atom*, values::ByAge> sizes;
    for (const Value fact : access.known) std::ranges::copy(sizes_in(fact), std::inserter(sizes, sizes.end()));
    for (const Atom* size : sizes) domain::add_condition(known, algebra_.non_negative(size->value));
    for (const Atom* size : sizes) {
      const auto is_safe = [&](int64_t most) {
        return solver.proves(known, algebra_.pool().all(), algebra_.less(algebra_.constant(most), size->value));
      };
      int64_t most = 0;
      for (int64_t step = kLargestNumber; step > 0; step /= 2) most += is_safe(most + step) ? step : 0;
      if (most > 1 && most < kLargestNumber) need_limit(size, most);
    }
    if (limits_.empty()) return;
    for (const Atom* size : sizes) signs_.insert(name_of(size) + " >= 0");
    for (const Value fact : access.known) need_order(fact, sizes_in(fact));
  }

  /// An index that runs up to a size must stop before the next part of its array.
  void limit_by_next_part(const Event& event, domain::Range offsets) {
    if (!scanned_parts_.emplace(event.access.variables, offsets.low).second ||
        scanned_parts_.size() > kMaxCandidatesOfKind)
      return;
    int64_t room = kLargestNumber * event.access.bytes;
    for (const Event& other : graph_.events) {
      if (other.kind != Event::Kind::Access || other.access.space != ir::Space::Shared ||
          other.access.variables != event.access.variables || !other.access.writes)
        continue;
      const int64_t start = other.access.address->constant.range().low;
      // The copies of an unrolled loop are no parts.
      if (start > offsets.high && other.known != event.known) room = std::min(room, start - offsets.low);
    }
    for (const Value fact : room < kLargestNumber * event.access.bytes ? event.known : domain::Conditions()) {
      domain::for_each_atom(fact, [&](const Atom* atom) {
        if (atom->kind == Atom::Kind::Symbol && is_size(atom))
          most_.try_emplace(name_of(atom), room / event.access.bytes);
      });
    }
  }

  const ir::Kernel& kernel_;
  const values::EventGraph& graph_;
  domain::Algebra& algebra_;
  ir::Shape shape_;
  const std::vector<ir::ParameterUse> uses_ = ir::parameter_uses(kernel_);
  std::set<Value> scanned_;
  std::set<std::pair<uint64_t, int64_t>> scanned_parts_;
  std::set<std::pair<const Atom*, const domain::LaneTable*>> scanned_powers_;
  size_t overruns_ = 0;
  Numbers multiples_, least_, most_, limits_;
  std::set<std::string> signs_, strides_, bounds_, masks_, matches_;
};

/// The places of each doubt.
std::vector<std::vector<ir::SiteId>> places_in_doubt(const ir::Kernel& kernel, const Analysis& analysis) {
  std::vector<std::vector<ir::SiteId>> doubts;
  for (const ordering::Conflict& one : analysis.conflicts) {
    if (one.second != ir::kNone && one.excuse != ordering::Conflict::Excuse::SameValue)
      doubts.push_back({kernel[one.first].site, kernel[one.second].site});
  }
  for (const values::Problem& problem : analysis.graph.problems) doubts.push_back(problem.sites);
  return doubts;
}

class ConditionSearch {
 public:
  ConditionSearch(const Result& result, const Options& options) : result_(result), options_(options) {
    for (const auto& analysis : result.analyses)
      std::ranges::move(places_in_doubt(result.subject->kernel, *analysis), std::back_inserter(doubts_));
  }

  bool can_afford() const {
    return attempts_ < kMaxAttempts && work_ < kMaxWorkOnConditions && options_.affords_more();
  }

  /// An overrun may well be dead once a size is bounded by its array.
  bool proves(const std::vector<Forms>& facts, bool bounds_size = false) {
    if (facts.empty() || !can_afford()) return false;
    ++attempts_;
    const std::optional<std::set<ir::SiteId>> running = try_assumptions(result_, options_, strongest(facts), work_);
    // A condition under which all that was in doubt is dead only switches the work off.
    return running && (bounds_size || std::ranges::any_of(doubts_, [&](const std::vector<ir::SiteId>& sites) {
                         return std::ranges::all_of(sites, [&](ir::SiteId site) { return running->contains(site); });
                       }));
  }

  /// Drops each in turn, for as long as the proof stands. Multiples rule out most, so they go first.
  void drop(std::vector<Forms>& facts, bool bounds_size = false) {
    for (size_t i = 0; i < facts.size();) {
      std::vector<Forms> fewer = facts;
      fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(i));
      proves(fewer, bounds_size) ? void(facts = std::move(fewer)) : void(++i);
    }
  }

  void weaken(std::vector<Forms>& facts, bool bounds_size = false) {
    for (size_t i = 0; i < facts.size(); ++i) {
      for (std::vector<Forms> weaker = facts; weaker[i].size() > 1; facts = weaker) {
        weaker[i].erase(weaker[i].begin());
        if (!proves(weaker, bounds_size)) break;
      }
    }
  }

  static std::vector<std::string> strongest(const std::vector<Forms>& facts) {
    std::vector<std::string> texts;
    texts.reserve(facts.size());
    for (const Forms& forms : facts) texts.push_back(forms[0]);
    return texts;
  }

 private:
  const Result& result_;
  const Options& options_;
  std::vector<std::vector<ir::SiteId>> doubts_;
  size_t attempts_ = 0;
  uint64_t work_ = 0;
};

}  // namespace

std::vector<std::string> find_layout_conditions(const Result& result, const Options& options) {
  if (result.analyses.empty() || !result.subject->kernel.unsupported_reasons.empty()) return {};
  Analysis& analysis = *result.analyses[0];
  if (analysis.graph.has_roles || !analysis.graph.is_complete) return {};
  const CandidateFinder candidates(result.subject->kernel, analysis);
  ConditionSearch search(result, options);
  // Most of a large first analysis goes to the conflicts that these would remove.
  if (std::vector<Forms> needed = candidates.needed(); search.proves(needed, true)) {
    search.weaken(needed, true);
    search.drop(needed, true);
    return ConditionSearch::strongest(needed);
  }
  if (analysis.graph.steps + analysis.walker.work() > kMaxWorkOfFirstAnalysis) return {};
  std::vector<Forms> facts = candidates.usual();
  bool is_proved = search.proves(facts);
  for (const Forms& more : is_proved ? std::vector<Forms>() : candidates.rarer()) {
    facts.push_back(more);
    if ((is_proved = search.proves(facts))) break;
    facts.pop_back();
  }
  if (!is_proved) return {};
  search.drop(facts);
  search.weaken(facts);
  return ConditionSearch::strongest(facts);
}

}  // namespace syncprove::check
