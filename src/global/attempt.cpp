#include "global/attempt.h"

#include <algorithm>

#include "global/parts.h"
#include "global/plausibility.h"
#include "global/protocols.h"
#include "global/tickets.h"
#include "ir/async.h"
#include "ir/effects.h"

namespace syncprove::global {
namespace {

using ir::Op;
using ir::Strength;
using ir::ValueId;
using values::Event;
using values::EventId;
using values::Problem;

/// The limit on an attempt grows with the accesses, and faster for the first few, which may be compared in pairs.
constexpr uint64_t kWorkToStart = 150'000, kWorkPerAccess = 300, kWorkPerEarlyAccess = 15'000, kEarlyAccesses = 90;
/// Once there is a suspect there will be no proof, and further work only finds more of them.
constexpr uint64_t kWorkAfterSuspect = 60'000;
constexpr size_t kMaxSuspects = 12, kManyPairs = 20, kFewPairs = 4;
constexpr int kMaxPartitions = 3;
constexpr uint64_t kWorkPerPair = 2;

struct Stop : std::exception {};

/// The parameters that a precondition has made natural wherever they bear on global memory.
Multiples find_sizes(const Source& source) {
  Multiples sizes;
  uint64_t doubtful = 0;
  const auto field_of = [&](ValueId id) {
    return ir::ParameterField{source.kernel[id].index, source.kernel[id].immediate};
  };
  for (const auto& [atom, id] : source.graph.sources) {
    if (source.kernel[id].op == Op::Parameter && atom->range.low >= 0) sizes[field_of(id)] = 1;
  }
  for (const auto& [atom, id] : source.graph.sources)
    doubtful |= source.kernel[id].op == Op::Parameter && atom->range.low < 0 && sizes.contains(field_of(id))
                    ? atom->symbols
                    : 0;
  const auto strike = [&](Value value) {
    if ((value->symbols & doubtful) == 0) return;
    domain::for_each_atom(value, [&](const Atom* atom) {
      const auto read = source.graph.sources.find(atom);
      if (read != source.graph.sources.end() && source.kernel[read->second].op == Op::Parameter && atom->range.low < 0)
        sizes.erase(field_of(read->second));
    });
  };
  for (const Event& event : source.graph.events) {
    if (event.kind != Event::Kind::Access || event.access.space != ir::Space::Global || event.access.address == nullptr)
      continue;
    for (const Value value : {event.access.address, event.guard}) strike(value);
    std::ranges::for_each(event.known, strike);
  }
  return sizes;
}

class Attempt {
 public:
  Attempt(Facts& facts, Givens givens, bool may_require, bool thorough)
      : facts_(facts),
        source_(facts.source),
        kernel_(source_.kernel),
        events_(source_.graph.events),
        may_require_(may_require),
        thorough_(thorough),
        polynomials_(facts.memory.fresh_polynomials(facts.work_limit)),
        translator(source_, polynomials_, facts.with_known(std::move(givens))) {}

  Races run(std::span<const std::vector<EventId>> buffers) {
    try {
      if (facts_.barriers) {
        protocols_.emplace(source_, facts_.paths(), polynomials_, translator, layout_, may_require_,
                           facts_.buffers->written);
        result_.problems = protocols_->problems;
        result_.reliances = protocols_->reliances;
        for (const std::vector<EventId>& buffer : facts_.buffers->written) check_polls(buffer);
      }
      for (const std::vector<EventId>& buffer : buffers) {
        check(buffer);
        if (result_.suspects.empty()) ++cleared;
      }
    } catch (const Stop&) {
      result_.is_partial = true;
      if (result_.suspects.empty())
        result_.problems.push_back({Problem::Kind::NotModelled,
                                    {kernel_.site},
                                    "comparing its global accesses takes more than the limit on work"});
    }
    for (const ValueId addition : translator.drawn) {
      result_.reliances.insert({values::Premise::StartsAtZero, kernel_[addition].site});
      result_.rests_on_order = result_.rests_on_protocols = true;
    }
    result_.conditions = layout_.texts();
    result_.conditions.insert(result_.conditions.begin(), translator.divider_conditions.begin(),
                              translator.divider_conditions.end());
    result_.work = polynomials_.work();
    return std::move(result_);
  }

 private:
  bool is_out_of_work() const { return polynomials_.is_out_of_work(); }
  bool locks_threads() const { return protocols_ && protocols_->orders_threads(); }
  const Event& event_of(const Place& place) const { return *accesses_[place.origin].event; }

  /// A wait that belongs to no protocol may never end.
  void check_polls(const std::vector<EventId>& buffer) {
    for (const EventId id : buffer) {
      const ValueId poll = events_[id].instruction;
      if (kernel_[poll].op != Op::Load || !std::ranges::binary_search(facts_.patterns.polls(), poll) ||
          protocols_->explains(poll))
        continue;
      const auto writer = [&](Op op) {
        return std::ranges::find_if(buffer,
                                    [&](EventId other) { return kernel_[events_[other].instruction].op == op; });
      };
      const bool is_reset = writer(Op::Atomic) != buffer.end() && writer(Op::Store) != buffer.end();
      Problem problem = is_reset
                            ? Problem{Problem::Kind::Deadlock,
                                      {kernel_[events_[*writer(Op::Store)].instruction].site, kernel_[poll].site},
                                      "a counter may be reset while another block still waits for its count"}
                            : Problem{Problem::Kind::NotModelled,
                                      {kernel_[poll].site},
                                      "it waits on global memory, and not as for a flag, a count, a turn or a lock"};
      if (std::ranges::count(result_.problems, problem) == 0) result_.problems.push_back(std::move(problem));
    }
  }

  bool store_one_value(const ir::Instruction& first, const ir::Instruction& second) const {
    const Uniformity& uniformity = source_.uniformity;
    return first.op == Op::Store && second.op == Op::Store && first.memory.bytes == second.memory.bytes &&
           !first.memory.by_warp && !second.memory.by_warp &&
           std::equal(first.operands.begin() + 2, first.operands.end(), second.operands.begin() + 2,
                      second.operands.end(), [&](ValueId a, ValueId b) {
                        return uniformity.is_constant(a) && uniformity.number[a] == uniformity.number[b];
                      });
  }

  /// Whether two threads may make them in any order.
  bool are_compatible(const Event& first, const Event& second, bool between_blocks) const {
    const values::Access &a = first.access, &b = second.access;
    const ir::Instruction &x = kernel_[first.instruction], &y = kernel_[second.instruction];
    if ((!a.writes && !b.writes) || store_one_value(x, y)) return true;
    if (protocols_ && protocols_->explains(first.instruction, second.instruction)) return true;
    const ir::Scope needed = between_blocks                ? ir::Scope::Device
                             : first.block != second.block ? ir::Scope::Cluster
                                                           : ir::Scope::Block;
    const bool has_scope = std::min(x.memory.scope, y.memory.scope) >= needed;
    if (a.strength == Strength::Weak || b.strength == Strength::Weak || a.bytes != b.bytes ||
        x.memory.elements != y.memory.elements || a.by_async_proxy != b.by_async_proxy || !has_scope)
      return false;
    // A volatile load and store are no race by the letter, yet `*sum += x` loses updates all the same.
    return (x.op != Op::Store && y.op != Op::Store) || facts_.patterns.commute(first.instruction, second.instruction);
  }

  /// Whether even one thread may get them in the wrong order.
  static bool needs_order(const Event& first, const Event& second) {
    const values::Access &a = first.access, &b = second.access;
    return a.is_async || b.is_async || ((a.by_warp || b.by_warp) && first.instruction != second.instruction) ||
           first.block != second.block;
  }

  /// No barrier or fence that is followed brings a write to these.
  bool is_beyond_order(const Event& first, const Event& second) {
    const auto is_stale = [&](const Event& load, const Event& write) {
      return kernel_[load.instruction].memory.is_non_coherent &&
             (facts_.paths().after(write.instruction)[load.instruction] ||
              !facts_.paths().after(load.instruction)[write.instruction]);
    };
    const auto is_unfenced = [&](const Event& copy, const Event& other) {
      return copy.access.by_async_proxy && !other.access.by_async_proxy && other.access.writes &&
             !is_fenced(other.instruction, copy.instruction);
    };
    return is_stale(first, second) || is_stale(second, first) || is_unfenced(first, second) ||
           is_unfenced(second, first);
  }

  /// Whether the writer runs a proxy fence before it can tell anyone, or start the copy.
  bool is_fenced(ValueId write, ValueId copy) {
    const Marks unfenced =
        facts_.paths()
            .spread({&write, 1}, true,
                    [&](ValueId id) {
                      return kernel_[id].op == Op::Fence && (kernel_[id].index & ir::kCrossesProxies) != 0;
                    })
            .reached;
    for (ValueId id = 0; id < unfenced.size(); ++id) {
      if (unfenced[id] &&
          (id == copy || ir::orders_threads(kernel_[id].op) || kernel_[id].memory.strength != Strength::Weak))
        return false;
    }
    return true;
  }

  void suspect(ordering::Conflict conflict, const Event& first, const Event& second, bool between_blocks) {
    const auto is_same = [&](const Suspect& known) {
      return std::tie(known.conflict.first, known.conflict.second, known.conflict.kind, known.is_between_blocks) ==
             std::tie(conflict.first, conflict.second, conflict.kind, between_blocks);
    };
    if (std::ranges::any_of(result_.suspects, is_same)) return;
    if (result_.suspects.empty() && is_out_of_work()) throw Stop();
    if (result_.suspects.empty()) polynomials_.work_limit = polynomials_.work() + kWorkAfterSuspect;
    const Plausibility plausibility(source_, facts_.patterns, first, second);
    conflict.data_dependent = plausibility.rests_on_data();
    const bool has_layout = thorough_ && !conflict.data_dependent && is_owned(first) && is_owned(second);
    result_.suspects.push_back({conflict, between_blocks,
                                thorough_ && conflict.kind != ordering::Conflict::Kind::MissingFence
                                    ? plausibility.proof(between_blocks, has_layout, buffer_)
                                    : Proof::None});
    if (!thorough_ || result_.suspects.size() == kMaxSuspects) throw Stop();
  }

  /// Whether it is a read, or a write that no two threads make to one place.
  bool is_owned(const Event& event) {
    return !event.access.writes || std::ranges::all_of(places_.all, [&](const Place& place) {
      return &event_of(place) != &event ||
             decoder({&place}).run(Kinship::SameThread, may_require_) >= Kinship::SameThread;
    });
  }

  Decoder decoder(std::vector<const Place*> chosen) {
    if (is_out_of_work()) throw Stop();
    return {polynomials_, translator, layout_, places_, std::move(chosen), false};
  }

  /// Notes the pairs that the walk within a block has to clear.
  void leave_to_walk(const Event& first, const Event& second, Kinship kinship) {
    if (kinship == Kinship::NoCollision || are_compatible(first, second, false) ||
        (kinship == Kinship::SameThread && !needs_order(first, second)))
      return;
    if (is_beyond_order(first, second))
      suspect({.kind = ordering::Conflict::Kind::MissingFence,
               .space = ir::Space::Global,
               .first = first.instruction,
               .second = second.instruction},
              first, second, false);
    in_block_.insert(std::minmax(first.instruction, second.instruction));
    polynomials_.spend(kWorkPerPair);
    if (is_out_of_work()) throw Stop();
  }

  template <class Visit>
  static void for_each_pair(const std::vector<const Place*>& set, Visit visit) {
    for (size_t i = 0; i < set.size(); ++i) {
      for (size_t j = i; j < set.size(); ++j) visit(*set[i], *set[j]);
    }
  }

  bool exclude_each_other(const Place& a, const Place& b) {
    return std::ranges::any_of(a.facts, [&](Value fact) {
      return fact->level == domain::Level::Block && domain::holds(b.facts, polynomials_.algebra.negate(fact));
    });
  }

  /// What two threads have in common if they collide in one round.
  Kinship compare_in_round(const Place& a, const Place& b, Rounds& rounds, bool may_require) {
    const size_t required = layout_.entries.size();
    Kinship least = Kinship::NoCollision;
    for (const Rounds::Case& one : rounds.cases(event_of(a).instruction, event_of(b).instruction)) {
      std::array pair{a, b};
      const bool is_one = &a == &b && one.shifted == ir::kNone;
      std::vector<const Atom*> shared = translator.shared_in(one.same);
      if (one.shifted != ir::kNone) {
        const Value turn = translator.turn(one.shifted);
        domain::Substitution next(polynomials_.algebra);
        next.replace(turn->atom(), polynomials_.algebra.add(turn, 1));
        Place& ahead = pair[one.ahead];
        ahead.address = next(ahead.address);
        if (ahead.draw.counter != nullptr) ahead.draw.counter = next(ahead.draw.counter);
        for (const Value fact : std::exchange(ahead.facts, {})) domain::add_condition(ahead.facts, next(fact));
        shared.push_back(turn->atom());
      }
      Decoder both = decoder(is_one ? std::vector{&a} : std::vector<const Place*>{pair.data(), &pair[1]});
      for (const Atom* symbol : shared) both.share(symbol->value);
      Kinship kinship = both.run(is_one ? Kinship::SameThread : Kinship::NoCollision, false);
      if (kinship == Kinship::Unknown && may_require) kinship = both.run(Kinship::SameBlock, true);
      if (least = std::min(least, kinship); least == Kinship::Unknown) break;
    }
    if (least == Kinship::Unknown) layout_.entries.resize(required);
    return least;
  }

  /// What two threads have in common if they collide and no protocol orders them. The decoder has compared the two.
  Kinship compare_unordered(const Place& a, const Place& b, Decoder& pair, bool may_require) {
    const Event &first = event_of(a), &second = event_of(b);
    const auto can_wait = [&](const Event& one) {
      return !one.access.is_async && !kernel_[one.instruction].memory.is_non_coherent;
    };
    if (!protocols_ || !can_wait(first) || !can_wait(second) || is_beyond_order(first, second)) return Kinship::Unknown;
    const Protocols::Order order = protocols_->orders(first.instruction, second.instruction, pair);
    Kinship kinship = order == Protocols::Order::Threads  ? Kinship::SameThread
                      : order == Protocols::Order::Blocks ? Kinship::SameBlock
                                                          : Kinship::Unknown;
    std::vector<Rounds*> all = protocols_->rounds_of(first.instruction, second.instruction, pair);
    if (GridBarriers& own = *facts_.barriers;
        own.rounds && !own.is_pending[first.instruction] && !own.is_pending[second.instruction])
      all.push_back(&*own.rounds);
    for (Rounds* rounds : all) {
      if (kinship == Kinship::Unknown) kinship = compare_in_round(a, b, *rounds, may_require);
    }
    if (kinship != Kinship::Unknown) result_.rests_on_protocols = result_.rests_on_order = true;
    return kinship;
  }

  void check_pair(const Place& a, const Place& b) {
    const Event &first = event_of(a), &second = event_of(b);
    polynomials_.spend(1);
    if (are_compatible(first, second, true) || exclude_each_other(a, b)) return;
    if (facts_.barriers && facts_.barriers->separate(first.instruction, second.instruction) && !first.access.is_async &&
        !second.access.is_async && !is_beyond_order(first, second)) {
      result_.rests_on_order = result_.rests_on_protocols = true;
      return;
    }
    Decoder pair = decoder(&a == &b ? std::vector{&a} : std::vector{&a, &b});
    Kinship kinship = pair.run(&a == &b ? Kinship::SameThread : Kinship::NoCollision, false);
    const auto is_ordered = [&](bool may_require = false) {
      kinship = std::max(kinship, compare_unordered(a, b, pair, may_require));
      return kinship != Kinship::Unknown;
    };
    if (kinship == Kinship::Unknown || (kinship == Kinship::SameBlock && locks_threads())) is_ordered();
    if (kinship == Kinship::Unknown && may_require_ && !is_ordered(true)) {
      kinship = pair.run(Kinship::SameBlock, true);
      // An ordered pair may also need a condition, to be of one row.
      if (kinship == Kinship::Unknown && protocols_) pair.run_until(is_ordered);
    }
    if (kinship == Kinship::Unknown)
      suspect({.space = ir::Space::Global, .first = first.instruction, .second = second.instruction}, first, second,
              true);
    leave_to_walk(first, second, kinship);
  }

  void check_set(const std::vector<const Place*>& set, int depth) {
    const auto writes = [&](const Place* place) { return event_of(*place).access.writes; };
    const auto is_plain = [&](const Place* place) {
      return !are_compatible(event_of(*place), event_of(*set[0]), true) || !writes(place);
    };
    if (std::ranges::none_of(set, writes) ||
        (std::ranges::none_of(set, is_plain) && kernel_[event_of(*set[0]).instruction].op == Op::Atomic &&
         std::ranges::all_of(
             set, [&](const Place* place) { return kernel_[event_of(*place).instruction].op == Op::Atomic; })))
      return;
    std::deque<Place> merged;
    Decoder all = decoder(merge_copies(polynomials_, set, merged));
    Kinship kinship = set.size() == 2 ? Kinship::Unknown : all.run(Kinship::SameThread, false);
    if (kinship < Kinship::SameThread && partition(set, depth)) return;
    const bool has_protocol = protocols_ && (!result_.reliances.empty() || facts_.barriers->is_used());
    // Conditions for the whole set would force the layout of one array on the other.
    if (kinship == Kinship::Unknown && !has_protocol && check_parts(find_arrays(polynomials_, translator, set), depth))
      return;
    if (may_require_ && set.size() != 2 && !has_protocol) {
      // Barriers seldom order one write after another.
      if (kinship < Kinship::SameThread && std::ranges::all_of(set, writes))
        kinship = all.run(Kinship::SameThread, true);
      if (kinship == Kinship::Unknown) kinship = all.run(Kinship::SameBlock, true);
    }
    if (kinship == Kinship::Unknown && !has_protocol && check_parts(find_parts(polynomials_, set), depth)) return;
    if (kinship == Kinship::Unknown || (kinship == Kinship::SameBlock && locks_threads()))
      return for_each_pair(set, [&](const Place& a, const Place& b) { check_pair(a, b); });
    const auto is_unusual = [&](const Place* place) {
      return needs_order(event_of(*place), event_of(*set[0])) || event_of(*place).access.by_warp;
    };
    if (kinship < Kinship::SameThread || std::ranges::any_of(set, is_unusual))
      for_each_pair(set, [&](const Place& a, const Place& b) { leave_to_walk(event_of(a), event_of(b), kinship); });
  }

  /// Returns whether there are any.
  bool check_parts(const std::vector<Part>& parts, int depth) {
    for (const Part& part : parts) check_set(part, depth);
    for (size_t i = 0; i < parts.size(); ++i) {
      for (size_t j = 0; j < i; ++j) {
        const auto writes = [&](const Place* place) { return event_of(*place).access.writes; };
        if (std::ranges::none_of(parts[i], writes) && std::ranges::none_of(parts[j], writes)) continue;
        // Arrays that interleave need no condition, and would meet none.
        const bool may_require =
            may_require_ && decoder({parts[j][0], parts[i][0]}).run(Kinship::SameBlock, false) == Kinship::Unknown;
        if (are_apart(polynomials_, layout_, parts[j], parts[i], may_require)) continue;
        for (const Place* a : parts[j]) {
          for (const Place* b : parts[i]) check_pair(*a, *b);
        }
      }
    }
    return !parts.empty();
  }

  /// One launch takes only one side of a branch on its arguments.
  bool partition(const std::vector<const Place*>& set, int depth) {
    std::set<Value> seen;
    for (const Place* place : set) {
      for (const Value fact : place->facts) {
        if (fact->level != domain::Level::Block || depth == kMaxPartitions) continue;
        const Value opposite = polynomials_.algebra.negate(fact);
        if (seen.insert(fact); !seen.contains(opposite)) continue;
        for (const Value excluded : {fact, opposite}) {
          std::vector<const Place*> part;
          std::ranges::copy_if(set, std::back_inserter(part),
                               [&](const Place* one) { return !domain::holds(one->facts, excluded); });
          check_set(part, depth + 1);
        }
        return true;
      }
    }
    return false;
  }

  Kinship compare_in_block(const ordering::Footprint& earlier, const Event& first, const Event& second, Kinship goal) {
    std::array accesses{access_of(source_, first), access_of(source_, second)};
    accesses[0].footprint = earlier;
    const Places places = translator.translate(accesses, true);
    Kinship least = Kinship::NoCollision;
    for (const Place& a : places.all) {
      for (const Place& b : places.all) {
        if (a.origin != 0 || b.origin != 1 || least < goal || is_out_of_work()) continue;
        least =
            std::min(least, Decoder(polynomials_, translator, layout_, places, {&a, &b}, true).run(goal, may_require_));
      }
    }
    return is_out_of_work() ? Kinship::Unknown : least;
  }

  /// A walk is slowest where threads do collide. So of many pairs, a few go first.
  void check_within_blocks() {
    const size_t known = result_.suspects.size();
    if (in_block_.size() > kManyPairs) {
      const auto rest = std::next(in_block_.begin(), kFewPairs);
      walk({in_block_.begin(), rest});
      in_block_.erase(in_block_.begin(), rest);
    }
    if (result_.suspects.size() > known)
      result_.is_partial = true;
    else if (!in_block_.empty())
      walk(in_block_);
  }

  void walk(const std::set<std::pair<ValueId, ValueId>>& instructions) {
    if (facts_.is_walk_lost) throw Stop();
    result_.rests_on_order = true;
    bool has_given_up = false;
    const ordering::GlobalPairs pairs{
        instructions, [&](const ordering::Footprint& earlier, const Event& first, const Event& second, bool is_over) {
          // The walk ends soonest if it need not look closer.
          if (has_given_up |= is_out_of_work() && result_.suspects.empty(); has_given_up) return true;
          if (first.block == second.block && are_compatible(first, second, false)) return true;
          const Kinship goal = is_over && !first.access.by_warp && !second.access.by_warp && first.block == second.block
                                   ? Kinship::SameThread
                                   : Kinship::NoCollision;
          return compare_in_block(earlier, first, second, goal) >= goal;
        }};
    const auto conflicts = ordering::find_conflicts(kernel_, source_.flow, source_.launch.block, facts_.walker, &pairs);
    facts_.is_walk_lost |= has_given_up || !conflicts;
    if (has_given_up || !conflicts) throw Stop();
    const auto event_for = [&](ValueId id) -> const Event& {
      return events_[*std::ranges::find(buffer_, id, [&](EventId one) { return events_[one].instruction; })];
    };
    for (const ordering::Conflict& conflict : *conflicts) {
      if (conflict.excuse != ordering::Conflict::Excuse::SameValue)
        suspect(conflict, event_for(conflict.first), event_for(conflict.second), false);
    }
  }

  void check(const std::vector<EventId>& buffer) {
    buffer_ = buffer;
    std::vector<std::vector<Access>> cases = split_by_pointer(source_, accesses_of(source_, buffer));
    if (cases.size() > 1) result_.reliances.insert({values::Premise::DistinctPointers, kernel_.site});
    for (std::vector<Access>& accesses : cases) {
      accesses_ = std::move(accesses);
      places_ = translator.translate(accesses_);
      std::vector<const Place*> all;
      for (const Place& place : places_.all) all.push_back(&place);
      in_block_.clear();
      check_set(all, 0);
      check_within_blocks();
    }
  }

  Facts& facts_;
  const Source& source_;
  const ir::Kernel& kernel_;
  const std::vector<Event>& events_;
  bool may_require_;
  bool thorough_;
  Polynomials& polynomials_;

 public:
  Translator translator;
  size_t cleared = 0;

 private:
  Layout layout_{polynomials_, translator};
  std::optional<Protocols> protocols_;
  std::span<const EventId> buffer_;
  std::vector<Access> accesses_;
  Places places_;
  std::set<std::pair<ValueId, ValueId>> in_block_;
  Races result_;
};

}  // namespace

std::vector<Access> accesses_of(const Source& source, std::span<const EventId> buffer) {
  std::vector<Access> accesses;
  accesses.reserve(buffer.size());
  for (const EventId id : buffer) accesses.push_back(access_of(source, source.graph.events[id]));
  return accesses;
}

Facts::Facts(const Source& from, ordering::Walker& walks, Memory& kept)
    : source(from), walker(walks), memory(kept), patterns(from.kernel, from.flow), known_sizes(find_sizes(from)) {
  if (std::ranges::any_of(from.kernel.instructions, is_strong_and_global)) barriers.emplace(from, paths());
  buffers.emplace(from.kernel, from.graph, from.uniformity,
                  barriers ? barriers->is_own : Marks(from.kernel.instructions.size()));
  if (barriers) tickets = find_tickets(from, paths(), *buffers);
  uint64_t accesses = 0;
  for (const std::vector<EventId>& buffer : buffers->written) accesses += buffer.size();
  work_limit = kWorkToStart + kWorkPerAccess * accesses + kWorkPerEarlyAccess * std::min(accesses, kEarlyAccesses);
}

Givens Facts::with_known(Givens givens) const {
  givens.sizes.insert(known_sizes.begin(), known_sizes.end());
  givens.tickets = &tickets;
  return givens;
}

void Facts::expect_little(uint64_t work) { work_limit = std::min(work_limit, kWorkToStart / 2 + 2 * work); }

Attempted attempt(Facts& facts, Givens givens, std::span<const std::vector<EventId>> buffers, Aim aim) {
  Attempt one(facts, std::move(givens), aim.may_require, aim.seeks_faults);
  Races races = one.run(buffers);
  return {std::move(races), one.cleared, std::move(one.translator.divisors)};
}

}  // namespace syncprove::global
