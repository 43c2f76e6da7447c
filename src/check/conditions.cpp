#include "check/conditions.h"

#include <fmt/core.h>

#include <bit>
#include <numeric>

#include "check/suggest.h"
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
  Numbers multiples_, least_, most_;
  std::set<std::string> strides_, bounds_, masks_, matches_;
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

  bool proves(const std::vector<Forms>& facts) {
    if (facts.empty() || !can_afford()) return false;
    ++attempts_;
    const std::optional<std::set<ir::SiteId>> running = try_assumptions(result_, options_, strongest(facts), work_);
    // A condition under which all that was in doubt is dead only switches the work off.
    return running && std::ranges::any_of(doubts_, [&](const std::vector<ir::SiteId>& sites) {
             return std::ranges::all_of(sites, [&](ir::SiteId site) { return running->contains(site); });
           });
  }

  /// Drops or weakens each in turn, for as long as the proof stands. Multiples rule out most, so they go first.
  void minimise(std::vector<Forms>& facts) {
    for (size_t i = 0; i < facts.size();) {
      std::vector<Forms> fewer = facts;
      fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(i));
      proves(fewer) ? void(facts = std::move(fewer)) : void(++i);
    }
    for (size_t i = 0; i < facts.size(); ++i) {
      for (std::vector<Forms> weaker = facts; weaker[i].size() > 1; facts = weaker) {
        weaker[i].erase(weaker[i].begin());
        if (!proves(weaker)) break;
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
  if (analysis.graph.has_roles || !analysis.graph.is_complete ||
      analysis.graph.steps + analysis.walker.work() > kMaxWorkOfFirstAnalysis)
    return {};
  const CandidateFinder candidates(result.subject->kernel, analysis);
  ConditionSearch search(result, options);
  std::vector<Forms> facts = candidates.usual();
  bool is_proved = search.proves(facts);
  for (const Forms& more : is_proved ? std::vector<Forms>() : candidates.rarer()) {
    facts.push_back(more);
    if ((is_proved = search.proves(facts))) break;
    facts.pop_back();
  }
  if (!is_proved) return {};
  search.minimise(facts);
  return ConditionSearch::strongest(facts);
}

}  // namespace syncprove::check
