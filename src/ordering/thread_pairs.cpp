#include "ordering/thread_pairs.h"

#include <numeric>

#include "domain/substitution.h"
#include "ordering/strides.h"
#include "ordering/tickets.h"

namespace syncprove::ordering {
namespace {

using domain::Atom;
using values::ThreadTerms;

constexpr uint64_t kMaxWorkOnPairs = 3'000'000;
/// Once a pair stays open, clearing others only shortens the report.
constexpr uint64_t kMaxWorkAfterFailure = 300'000;
constexpr uint64_t kWorkPerClosePair = 48;
constexpr uint64_t kPairsPerWork = 16;
/// Rewriting a deep term is work that only the new terms show.
constexpr uint64_t kBytesPerWork = 128;
constexpr size_t kMaxConditionsOfThread = 24;
constexpr size_t kMaxBytesOfTerms = size_t{200} << 20;

/// From best to worst.
enum class Outcome : uint8_t { Apart, SameValue, Open };

using InstructionPair = std::pair<ir::ValueId, ir::ValueId>;

bool is_plain_race(const ir::Kernel& kernel, const Conflict& conflict) {
  const auto is_plain = [&](ir::ValueId id) {
    return ir::is_access(kernel[id].op) && kernel[id].op != ir::Op::AsyncCopy && !kernel[id].memory.by_warp;
  };
  return conflict.kind == Conflict::Kind::Race && conflict.space == ir::Space::Shared &&
         conflict.excuse != Conflict::Excuse::SameValue && is_plain(conflict.first) && is_plain(conflict.second);
}

bool is_shared_access(const Event& event) {
  return event.kind == Event::Kind::Access && event.access.space == ir::Space::Shared;
}

/// By event: the first of a straight run in which nothing writes shared memory.
std::vector<EventId> find_memory_states(const std::vector<Event>& events) {
  std::vector<unsigned> entries(events.size());
  for (const Event& event : events) {
    for (const EventId next : event.next) ++entries[next];
  }
  std::vector<EventId> states(events.size());
  std::iota(states.begin(), states.end(), 0);
  for (EventId id = 0; id < events.size(); ++id) {
    const Event& event = events[id];
    if (event.kind == Event::Kind::Turn || event.kind == Event::Kind::Wait || event.kind == Event::Kind::Barrier ||
        (is_shared_access(event) && event.access.writes))
      continue;
    for (const EventId next : event.next) {
      if (next > id && entries[next] == 1) states[next] = states[id];
    }
  }
  return states;
}

/// Of the first address less the second, where the conditions of both hold. Most pairs end here, so it interns nothing.
domain::Range range_of_distance(const ThreadAccess& first, Value second, const Conditions& of_second) {
  using domain::Range;
  if (first.address->index_width > 64 || second->index_width > 64) return {INT64_MIN, INT64_MAX};
  const auto exactly = [](int64_t number) { return Range{number, number}; };
  Range sum = exactly(first.address->constant.offset) + exactly(second->constant.offset) * exactly(-1);
  const auto add = [&](const Atom* atom, Range factor) {
    const auto is_it = [&](Value condition) { return condition == atom->value; };
    const bool holds = std::ranges::any_of(first.conditions, is_it) || std::ranges::any_of(of_second, is_it);
    sum = sum + (holds ? exactly(1) : atom->range) * factor;
  };
  auto own = first.address->terms.begin();
  const auto end = first.address->terms.end();
  for (const domain::Term& term : second->terms) {
    for (; own != end && own->atom->id < term.atom->id; ++own) add(own->atom, exactly(own->coefficient.offset));
    Range factor = exactly(term.coefficient.offset) * exactly(-1);
    if (own != end && own->atom == term.atom) factor = factor + exactly(own++->coefficient.offset);
    if (factor != exactly(0)) add(term.atom, factor);
  }
  for (; own != end; ++own) add(own->atom, exactly(own->coefficient.offset));
  return sum;
}

/// How a second access can follow a first with no block barrier between.
struct Route {
  EventId event = 0;
  uint32_t past = ThreadTerms::kPresent;  ///< The symbols born from here on have been given new values
  bool has_exited = false;                ///< The first thread may have, and then no barrier counts
  bool has_warp_barrier = false;
  bool has_reset = false;  ///< Of a counter
  /// The first turn, if neither it nor any since has lowered the count that the first address is based on.
  EventId rise = ir::kNone;

  auto operator<=>(const Route&) const = default;
};

class PairExaminer {
 public:
  PairExaminer(const ir::Kernel& kernel, const values::EventGraph& graph, const values::Transfers& transfers,
               domain::Algebra& algebra, domain::Solver& solver, const std::set<ir::ValueId>& distrusted)
      : kernel_(kernel),
        events_(graph.events),
        sources_(graph.sources),
        transfers_(transfers),
        algebra_(algebra),
        solver_(solver),
        states_(find_memory_states(events_)),
        tickets_(kernel, graph, transfers, algebra, solver),
        finder_(algebra, solver),
        views_{ThreadTerms(kernel, transfers, terms_, ThreadTerms::Depth::Exchanges),
               ThreadTerms(kernel, transfers, terms_, ThreadTerms::Depth::All)} {
    for (ThreadTerms& view : views_) {
      view.memory_states = states_;
      view.distrusted = distrusted;
    }
  }

  /// The order of events need not be that of the graph in which the conflicts were found, so a pair is unordered.
  void examine(std::map<InstructionPair, Outcome>& outcomes) {
    std::vector<bool> is_suspect(kernel_.instructions.size());
    const auto note_failure = [&] { work_limit_ = std::min(work_limit_, work() + kMaxWorkAfterFailure); };
    for (const auto& [pair, outcome] : outcomes)
      outcome == Outcome::Open ? note_failure() : void(is_suspect[pair.first] = is_suspect[pair.second] = true);
    for (EventId first = 0; first < events_.size(); ++first) {
      const ir::ValueId instruction = events_[first].instruction;
      if (!is_shared_access(events_[first]) || !is_suspect[instruction]) continue;
      const auto test = [&](const Route& route, bool at_once) {
        const auto known = outcomes.find(std::minmax(instruction, events_[route.event].instruction));
        if (known == outcomes.end() || known->second == Outcome::Open) return;
        known->second = std::max(known->second, examine(first, route, at_once));
        if (known->second == Outcome::Open) note_failure();
      };
      test({first}, true);
      if (for_each_route(first, [&](const Route& route) { test(route, false); })) continue;
      for (auto& [pair, outcome] : outcomes)
        outcome = pair.first == instruction || pair.second == instruction ? Outcome::Open : outcome;
    }
  }

  std::set<ir::ValueId> trusted_loads() const {
    std::set<ir::ValueId> loads = views_[0].trusted;
    loads.insert(views_[1].trusted.begin(), views_[1].trusted.end());
    return loads;
  }

  uint64_t work() const {
    return work_ + terms_.bytes_held() / kBytesPerWork + views_[0].work() + views_[1].work() + term_solver_.work() +
           finder_.work() - first_work_;
  }

  /// The atomic additions whose tickets have kept threads apart.
  std::set<EventId> additions;

 private:
  /// What is needed of one thread. Each part is made when it is first asked for.
  struct Thread {
    ThreadAccess access;
    std::optional<std::vector<Value>> values;
    bool is_absent = false;
    bool knows_claim = false;
    std::optional<Claim> claim;
  };

  /// One access in all its threads.
  struct Side {
    EventId event;
    uint32_t past;
    ThreadTerms& view;
    std::vector<Thread> threads;
  };

  bool is_exhausted() const { return work() > work_limit_ || terms_.bytes_held() > kMaxBytesOfTerms; }

  static Value step_of(const Atom* symbol, const Event& turn) {
    const auto found = std::ranges::find(turn.steps, symbol, &values::Step::symbol);
    return found != turn.steps.end() ? found->step : nullptr;
  }

  /// The symbol of an address that a loop carries, as a compaction does the number of items so far; or null.
  const Atom* count_in(EventId access) const {
    const Atom* newest = nullptr;
    for (const domain::Term& term : events_[access].access.address->terms) {
      const auto source = sources_.find(term.atom);
      if (source != sources_.end() && kernel_[source->second].op == ir::Op::Phi) newest = term.atom;
    }
    return newest;
  }

  /// A later address, given that the first one's count has grown by at least the step of the first turn.
  Value with_rise(Value address, Side& first, unsigned partner, const Route& route) {
    if (route.rise == ir::kNone) return address;
    Value& risen = risen_[partner];
    if (risen != nullptr) return risen;
    const Atom* count = count_in(first.event);
    const Value before = first.view.in_thread(count->value, partner, first.past),
                step = first.view.in_thread(step_of(count, events_[route.rise]), partner, first.past);
    const Atom* now = first.view.in_thread(count->value, partner)->atom();
    return risen = now == nullptr
                       ? address
                       : domain::substitute(terms_, address, now, terms_.add(terms_.add(before, step), more_));
  }

  template <class Visit>
  bool for_each_route(EventId first, Visit visit) {
    const Atom* count = count_in(first);
    std::set<Route> seen;
    for (std::vector<Route> work{{first}}; !work.empty(); ++work_) {
      Route route = work.back();
      work.pop_back();
      const Event& event = events_[route.event];
      if (event.kind == Event::Kind::Barrier && !route.has_exited) continue;
      if (event.kind == Event::Kind::Turn && count != nullptr && count->birth >= event.number) {
        const Value step = step_of(count, event);
        const bool is_first = route.past > count->birth;
        route.rise = step == nullptr || step->range.low < 0 ? ir::kNone : is_first ? route.event : route.rise;
      }
      if (event.kind == Event::Kind::Turn) route.past = std::min(route.past, event.number);
      route.has_exited |= event.kind == Event::Kind::Exit;
      route.has_warp_barrier |=
          event.kind == Event::Kind::WarpBarrier && event.members.is(-1) && event.guard->is(1) && !route.has_exited;
      route.has_reset |= tickets_.resets(route.event);
      for (const EventId next : event.next) {
        route.event = next;
        if (!seen.insert(route).second) continue;
        if (is_exhausted()) return false;
        if (is_shared_access(events_[next])) visit(route);
        work.push_back(route);
      }
    }
    return true;
  }

  /// The first access's address, with new symbols for those that a turn has changed.
  Value past_address(Value address, uint32_t past) {
    domain::Substitution renaming(algebra_);
    renaming.replace_born_since(
        past, [&](const Atom* symbol) { return algebra_.lasting_symbol(domain::Algebra::spec_of(*symbol)); });
    return renaming(address);
  }

  Outcome examine(EventId first, const Route& route, bool at_once) {
    const Event &earlier = events_[first], &later = events_[route.event];
    if ((earlier.access.variables & later.access.variables) == 0 || (!earlier.access.writes && !later.access.writes))
      return Outcome::Apart;
    const auto footprint = [&](const Event& event, uint32_t past) {
      Footprint result{past_address(event.access.address, past), event.access.bytes, event.guard, event.known};
      domain::add_condition(result.conditions, event.guard);
      std::erase_if(result.conditions, [&](Value fact) { return fact->is_concrete() || fact->birth >= past; });
      return result;
    };
    const Footprint own = footprint(earlier, route.past), other = footprint(later, ThreadTerms::kPresent);
    const Overlap& overlap = finder_.find(own, other, false);
    if (overlap.empty()) return Outcome::Apart;

    // Only the pairs that the addresses' strides leave are worth a look.
    const std::array<domain::Party, 2> parties{domain::Party{own.conditions, own.address, own.bytes},
                                               domain::Party{other.conditions, other.address, other.bytes}};
    const std::array windows{overlap_windows(parties, Level::Block), overlap_windows(parties, Level::Warp)};
    const auto may_meet = [&](unsigned one, unsigned two) {
      const bool is_near = one / 32 == two / 32;
      if (one == two || (is_near && route.has_warp_barrier) || (at_once && two < one)) return false;
      if (!overlap.far.has(one) && !(is_near && (overlap.partners[one] >> two % 32 & 1) != 0)) return false;
      const auto distance =
          static_cast<int64_t>(static_cast<uint64_t>(other.address->constant[two]) - own.address->constant[one]);
      return std::ranges::all_of(windows[is_near ? 1 : 0],
                                 [&](const Window& window) { return window.contains(distance); });
    };
    Outcome outcome = Outcome::Open;
    for (size_t depth = 0; depth < views_.size() && outcome == Outcome::Open; ++depth) {
      Side &one = side_of(first, route.past, depth), &two = side_of(route.event, ThreadTerms::kPresent, depth);
      risen_.assign(algebra_.pool().size(), nullptr);
      outcome = Outcome::Apart;
      (overlap.far | overlap.near).for_each([&](unsigned lane) {
        if (outcome == Outcome::Open) return;
        LaneMask partners = algebra_.possible_lanes(later.guard);
        if (!overlap.far.has(lane))
          partners = partners & (LaneMask::first(lane / 32 * 32 + 32) - LaneMask::first(lane / 32 * 32));
        work_ += overlap.far.has(lane) ? algebra_.pool().size() / kPairsPerWork : 2;
        if (is_exhausted()) outcome = Outcome::Open;
        partners.for_each([&](unsigned partner) {
          if (outcome != Outcome::Open && may_meet(lane, partner))
            outcome = std::max(outcome, examine(one, lane, two, partner, route, depth + 1 == views_.size()));
        });
      });
    }
    return outcome;
  }

  Side& side_of(EventId event, uint32_t past, size_t depth) {
    const std::tuple key(event, past, depth);
    if (const auto known = sides_.find(key); known != sides_.end()) return known->second;
    return sides_.emplace(key, Side{event, past, views_[depth], std::vector<Thread>(algebra_.pool().size())})
        .first->second;
  }

  /// Null unless it is a plain store whose whole contents are known.
  const std::vector<Value>* stored_by(EventId event) const {
    const ir::Instruction& step = kernel_[events_[event].instruction];
    if (step.op != ir::Op::Store || step.memory.space != ir::Space::Shared) return nullptr;
    const std::vector<Value>& values = transfers_.stores.at(event).values;
    return values.empty() ? nullptr : &values;
  }

  const std::vector<Value>& values_in(Side& side, unsigned lane) {
    std::optional<std::vector<Value>>& known = side.threads[lane].values;
    if (known) return *known;
    known = *stored_by(side.event);
    for (Value& part : *known)
      part = side.view.bits_of(side.view.in_thread(part, lane, side.past), part_width(side.event));
    return *known;
  }

  unsigned part_width(EventId store) const { return 8 * events_[store].access.bytes / stored_by(store)->size(); }

  Thread& thread_in(Side& side, unsigned lane) {
    Thread& thread = side.threads[lane];
    if (thread.access.address != nullptr) return thread;
    const Event& event = events_[side.event];
    Conditions& conditions = thread.access.conditions;
    domain::add_condition(conditions, side.view.in_thread(event.guard, lane, side.past));
    for (const Value fact : std::span(event.known).last(std::min(event.known.size(), kMaxConditionsOfThread)))
      domain::add_condition(conditions, side.view.in_thread(fact, lane, side.past));
    thread.is_absent = terms_.all(conditions)->is(0);
    domain::Substitution under_conditions(terms_);
    under_conditions.assume(conditions);
    thread.access.address = under_conditions(side.view.in_thread(event.access.address, lane, side.past));
    return thread;
  }

  const std::optional<Claim>& claim_in(Side& side, unsigned lane) {
    Thread& thread = side.threads[lane];
    if (!std::exchange(thread.knows_claim, true))
      thread.claim = tickets_.claim_of(side.event, thread.access, side.view, terms_, term_solver_);
    return thread.claim;
  }

  /// Whether some condition fails once its parts are rewritten. The newest are the likeliest to.
  bool refutes(domain::Substitution& substitution, const Conditions& conditions) {
    return std::any_of(conditions.rbegin(), conditions.rend(), [&](Value condition) {
      const Atom* test = condition->atom() != nullptr ? condition->atom() : condition->negated_atom();
      if (test == nullptr || !test->is_condition()) return false;
      std::vector<Value> operands = test->operands;
      for (Value& operand : operands) operand = substitution(operand);
      work_ += test->operands[0]->terms.size();
      return operands != test->operands &&
             terms_.rebuild(*test, std::move(operands))->is(test->value == condition ? 0 : 1);
    });
  }

  /// Makes the substitution say that the distance is 0, if one of its terms can be expressed by the others.
  void equate(Value distance, domain::Substitution& substitution) {
    uint64_t divisor = domain::magnitude(distance->constant.offset);
    for (const domain::Term& term : distance->terms) divisor = std::gcd(divisor, term.coefficient.gcd());
    if (distance->index_width > 64) return;
    for (auto term = distance->terms.rbegin(); term != distance->terms.rend(); ++term) {
      if (term->coefficient.gcd() != divisor || term->atom->is_condition()) continue;
      const Value unit = terms_.quotient(distance, static_cast<int64_t>(divisor));
      return substitution.replace(
          term->atom, terms_.add_multiple(term->atom->value, unit, {term->coefficient.offset > 0 ? -1 : 1}));
    }
  }

  Outcome examine(Side& first, unsigned lane, Side& second, unsigned partner, const Route& route, bool may_solve) {
    const int64_t bytes = events_[first.event].access.bytes, other_bytes = events_[second.event].access.bytes;
    // Both are aligned, so they meet only if their addresses are equal.
    const bool are_alike = bytes == other_bytes && stored_by(first.event) != nullptr &&
                           stored_by(second.event) != nullptr && part_width(first.event) == part_width(second.event);
    if (are_alike && values_in(first, lane) == values_in(second, partner)) return Outcome::SameValue;
    const Thread &one = thread_in(first, lane), &two = thread_in(second, partner);
    if (one.is_absent || two.is_absent) return Outcome::Apart;
    if (const auto& own = claim_in(first, lane), &other = claim_in(second, partner);
        own && other && !route.has_reset && own->excludes(*other)) {
      if (own->addition != last_addition_) additions.insert(last_addition_ = own->addition);
      return Outcome::Apart;
    }

    const Value later = with_rise(two.access.address, first, partner, route);
    const size_t size = one.access.address->terms.size() + later->terms.size();
    work_ += 1 + size / kPairsPerWork;
    if (is_exhausted()) return Outcome::Open;
    if (const domain::Range gap = range_of_distance(one.access, later, two.access.conditions);
        gap.low >= other_bytes || gap.high <= -bytes)
      return Outcome::Apart;

    work_ += kWorkPerClosePair + 2 * size;
    Conditions conditions = one.access.conditions;
    for (const Value condition : two.access.conditions) {
      if (domain::holds(conditions, terms_.negate(condition))) return Outcome::Apart;
      domain::add_condition(conditions, condition);
    }
    domain::Substitution together(terms_);
    together.assume(conditions);
    const Value distance = together(terms_.subtract(one.access.address, later));
    const Value meet = terms_.both(terms_.less(distance, terms_.constant(other_bytes)),
                                   terms_.less(terms_.constant(-bytes), distance));
    if ((distance->index_width <= 64 && meet->is(0)) || refutes(together, conditions)) return Outcome::Apart;

    domain::Substitution at_one_address(terms_);
    if (bytes == other_bytes) equate(distance, at_one_address);
    const auto where_they_meet = [&](Value term) { return at_one_address(together(term)); };
    Value differ = are_alike ? terms_.zero() : terms_.one();
    for (size_t i = 0; are_alike && i < values_in(first, lane).size(); ++i) {
      const Value own = where_they_meet(values_in(first, lane)[i]),
                  other = where_they_meet(values_in(second, partner)[i]);
      if (first.view.bits_of(terms_.subtract(own, other), part_width(first.event))->is(0)) continue;
      differ = terms_.either(differ, own->index_width > 64 || other->index_width > 64
                                         ? terms_.one()
                                         : terms_.negate(terms_.equal(own, other)));
    }
    if (differ->is(0)) return Outcome::SameValue;
    if (!may_solve) return Outcome::Open;

    Conditions all;
    for (const Value condition : conditions) domain::add_condition(all, at_one_address(condition));
    if (distance->index_width <= 64) domain::add_condition(all, meet);
    if (term_solver_.possible_lanes(all).empty()) return Outcome::Apart;
    domain::add_condition(all, differ);
    return term_solver_.possible_lanes(all).empty() ? Outcome::SameValue : Outcome::Open;
  }

  const ir::Kernel& kernel_;
  const std::vector<Event>& events_;
  const std::map<const Atom*, ir::ValueId, values::ByAge>& sources_;
  const values::Transfers& transfers_;
  domain::Algebra& algebra_;
  domain::Solver& solver_;
  uint64_t first_work_ = solver_.work();
  std::vector<EventId> states_;
  Tickets tickets_;
  OverlapFinder finder_;
  domain::Algebra terms_{1, values::kAnyTermSize};
  domain::Solver term_solver_{terms_};
  Value more_ = terms_.lasting_symbol({{0, INT64_MAX}, Level::Block, {}, 32});
  std::array<ThreadTerms, 2> views_;
  std::map<std::tuple<EventId, uint32_t, size_t>, Side> sides_;
  std::vector<Value> risen_;  ///< By thread, for the route at hand
  EventId last_addition_ = ir::kNone;
  uint64_t work_ = 0;
  uint64_t work_limit_ = kMaxWorkOnPairs;
};

bool is_in_disorder(const values::EventGraph& graph) {
  return !graph.is_complete || std::ranges::any_of(graph.problems, [](const values::Problem& problem) {
    return problem.kind == values::Problem::Kind::NotModelled ||
           problem.kind == values::Problem::Kind::DivergentBarrier;
  });
}

}  // namespace

std::vector<bool> find_writes_with_data(const ir::Kernel& kernel, const values::EventGraph& graph) {
  std::vector<bool> has_data(kernel.instructions.size());
  for (const Event& event : graph.events) {
    if (is_shared_access(event) && event.access.writes && (event.guard->has_data || event.access.address->has_data))
      has_data[event.instruction] = true;
  }
  return has_data;
}

bool may_be_cleared(const ir::Kernel& kernel, const std::vector<bool>& has_data, const Conflict& one) {
  return is_plain_race(kernel, one) &&
         (has_data[one.first] || has_data[one.second] ||
          (kernel[one.first].op == ir::Op::Store && kernel[one.second].op == ir::Op::Store));
}

bool suspects_thread_pairs(const ir::Kernel& kernel, const values::EventGraph& graph,
                           const std::vector<Conflict>& conflicts) {
  const std::vector<bool> has_data = find_writes_with_data(kernel, graph);
  // With this many that are sure to stay, clearing others would not even shorten the report by much.
  constexpr ptrdiff_t kHopeless = 40;
  const auto stays = [&](const Conflict& one) {
    return one.excuse == Conflict::Excuse::None && !one.data_dependent && one.second != ir::kNone &&
           !may_be_cleared(kernel, has_data, one);
  };
  return !is_in_disorder(graph) && std::ranges::count_if(conflicts, stays) < kHopeless &&
         std::ranges::any_of(conflicts, [&](const Conflict& one) { return may_be_cleared(kernel, has_data, one); });
}

void examine_thread_pairs(const ir::Kernel& kernel, values::EventGraph& graph, const values::Transfers& transfers,
                          domain::Algebra& algebra, domain::Solver& solver, std::vector<Conflict>& conflicts) {
  if (is_in_disorder(graph)) return;

  const std::vector<bool> has_data = find_writes_with_data(kernel, graph);
  // The loads are taken to agree until one turns out to be in a race that is not cleared.
  for (std::set<ir::ValueId> distrusted;;) {
    std::map<InstructionPair, Outcome> outcomes;
    for (const Conflict& one : conflicts) {
      if (is_plain_race(kernel, one))
        outcomes[std::minmax(one.first, one.second)] =
            may_be_cleared(kernel, has_data, one) ? Outcome::Apart : Outcome::Open;
    }
    PairExaminer examiner(kernel, graph, transfers, algebra, solver, distrusted);
    examiner.examine(outcomes);
    graph.steps += examiner.work();
    if (std::ranges::all_of(outcomes, [](const auto& entry) { return entry.second == Outcome::Open; })) return;
    const auto outcome_of = [&](const Conflict& one) {
      return is_plain_race(kernel, one) ? outcomes.at(std::minmax(one.first, one.second)) : Outcome::Open;
    };

    const std::set<ir::ValueId> trusted = examiner.trusted_loads();
    const bool was_first = distrusted.empty();
    const bool is_refuted = std::ranges::any_of(conflicts, [&](const Conflict& one) {
      return outcome_of(one) == Outcome::Open && (trusted.contains(one.first) || trusted.contains(one.second));
    });
    if (is_refuted && !was_first) return;
    if (is_refuted) {
      for (const Conflict& one : conflicts) distrusted.insert({one.first, one.second});
      continue;
    }

    for (const ir::ValueId load : trusted) {
      const ir::Memory& memory = kernel[load].memory;
      if (!memory.read_only && (memory.space == ir::Space::Global || memory.space == ir::Space::Generic))
        graph.reliances.insert({values::Premise::UniformLoads, kernel[load].site});
    }
    for (const EventId addition : examiner.additions)
      graph.reliances.insert({values::Premise::NoOverflow, kernel[graph.events[addition].instruction].site,
                              "the counter that hands out slots fits an `int`"});
    std::erase_if(conflicts, [&](const Conflict& one) { return outcome_of(one) == Outcome::Apart; });
    for (Conflict& one : conflicts)
      one.excuse = outcome_of(one) == Outcome::SameValue ? Conflict::Excuse::SameValue : one.excuse;
    return;
  }
}

}  // namespace syncprove::ordering
