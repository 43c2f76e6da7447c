// A loop is compared by induction. All that it may change is sorted into classes of equal values, across threads and
// versions, and each class becomes a new unknown. Classes are split until a trip keeps every one of them together.
#include "restructure/sameness.h"

#include "restructure/symbolic_block.h"

namespace syncprove::restructure {
namespace {

constexpr uint64_t kMaxThreadLines = 400'000'000;
constexpr unsigned kMaxRounds = 24, kMaxSwitches = 4;
constexpr uint64_t kUsualDynamicBytes = 48 << 10;

Extents extents_of(const Traced& kernel) {
  Extents extents;
  const auto extend = [&](const ir::Variable& variable, uint64_t bytes) {
    extents[variable.name] = std::max(extents[variable.name], (bytes + kWordBytes - 1) / kWordBytes);
  };
  for (const ir::Variable& variable : kernel.machine.variables()) {
    if (variable.space == ir::Space::Shared)
      extend(variable,
             variable.bytes != 0 ? variable.bytes : kernel.launch.dynamic_shared_bytes.value_or(kUsualDynamicBytes));
  }
  for (const Step& step : kernel.trace.steps) {
    for (const Touch& touch : step.touches) {
      if (touch.variable != kNone) extend(kernel.machine.variables()[touch.variable], touch.span().second);
    }
  }
  return extents;
}

/// Threads on their way to a block.
struct Front {
  Path path;
  Presence when;
};
using Fronts = std::map<BlockId, Front>;

/// One version, as far as it has run.
struct Side {
  Side(const Traced& traced, Terms& shared, const Extents& reach, std::set<BlockId> finite)
      : kernel(traced), terms(shared), block(traced, shared, reach, extents_of(traced)), run_out(std::move(finite)) {
    fronts[0] = {kernel.machine.entry(), Presence(kernel.machine.threads(), kAlways)};
  }

  /// Runs what is left of a loop's body, or with kNone of the kernel. It stops at a loop within, and gives its header.
  BlockId advance(BlockId loop) {
    const BlockId end = loop == kNone ? kernel.flow.size() : kernel.flow[loop].loop_end;
    for (auto front = fronts.lower_bound(loop + 1); front != fronts.end() && front->first < end;) {
      const BlockId id = front->first, loop_end = kernel.flow[id].loop_end;
      if (loop_end != kNone && ++front != fronts.end() && front->first < loop_end) continue;
      if (loop_end != kNone && !run_out.contains(id)) return id;
      if (work > kMaxThreadLines) break;
      run_block(id);
      front = fronts.lower_bound(loop + 1);
    }
    return kNone;
  }

  void run_block(BlockId id) {
    const Block& here = kernel.flow[id];
    Front front = std::move(fronts.extract(id).mapped());
    Presence taken(front.when.size(), kNever), falls = front.when;
    for (LineId line = here.first; line < here.end; ++line, work += taken.size()) {
      const Presence& runs = block.run(line, front.path, front.when);
      if (line + 1 == here.end && here.taken != kNone) taken = runs;
    }
    block.land_copies();
    for (size_t thread = 0; thread < falls.size(); ++thread)
      falls[thread] = terms.both(falls[thread], terms.negate(taken[thread]));
    for (const auto& [target, own, other] :
         {std::tuple(here.taken, &taken, &falls), std::tuple(here.next, &falls, &taken)}) {
      if (target == kNone || !kernel.flow[target].only_traps) continue;
      // A trap ends the whole launch, so the threads that go on are all the threads.
      block.note_traps(*own);
      for (size_t thread = 0; thread < falls.size(); ++thread)
        (*other)[thread] = (*other)[thread] == kNever ? kNever : front.when[thread];
      own->assign(own->size(), kNever);
    }
    send(here.taken, {front.path, std::move(taken)});
    send(here.next, {std::move(front.path), std::move(falls)});
  }

  void send(BlockId target, Front front) {
    front.path.lanes = front.path.lanes.where([&](unsigned thread) { return front.when[thread] != kNever; });
    if (target == kNone || front.path.lanes.empty()) return;
    if (!fronts.contains(target)) return void(fronts[target] = std::move(front));
    Front& joined = fronts[target];
    kernel.machine.join(joined.path, front.path);
    front.path.lanes.for_each(
        [&](unsigned thread) { joined.when[thread] = terms.either(joined.when[thread], front.when[thread]); });
  }

  const Traced& kernel;
  Terms& terms;
  SymbolicBlock block;
  const std::set<BlockId> run_out;
  Fronts fronts;
  uint64_t work = 0;
};

/// The one condition that the threads have which have any, or else kAlways.
Condition shared_by_all(const Presence& when, bool& differs) {
  Condition common = kNever;
  for (const Condition one : when) {
    differs |= one != kNever && common != kNever && one != common;
    if (one != kNever) common = one;
  }
  return differs ? kAlways : common;
}

class Comparison {
 public:
  Comparison(const Traced& old, const Traced& changed, const Correspondence& correspondence)
      : reach_(extents_of(old)),
        sides_{Side(old, terms_, reach_, correspondence.unrolled), Side(changed, terms_, reach_, {})},
        switches_(correspondence.switches) {}

  bool run() { return run_body({kNone, kNone}) && sides_[0].block.histories() == sides_[1].block.histories(); }

 private:
  using Headers = std::array<BlockId, 2>;
  using Switches = std::vector<const Correspondence::Switch*>;

  /// Something that a loop may change.
  struct Variable {
    SymbolicBlock::Place place;
    Condition entered;  ///< Its value matters to the loop only then
    Term outside;
    Term before;  ///< At the start of a trip
    Term after = 0;
    bool is_unknown = false;
  };
  struct Loop {
    Headers headers;
    std::array<Front, 2> entries;
    std::array<Fronts, 2> outside;
    std::vector<Variable> variables;
    bool diverges = false;  ///< Its threads may make different numbers of trips
  };

  bool run_body(Headers loop) {
    for (;;) {
      const Headers inner{sides_[0].advance(loop[0]), sides_[1].advance(loop[1])};
      if (sides_[0].work + sides_[1].work > kMaxThreadLines) return false;
      if (inner[0] == kNone || inner[1] == kNone) return inner[0] == inner[1];
      if (!run_loop(inner)) return false;
    }
  }

  Loop enter(Headers headers) {
    Loop loop{headers};
    for (size_t i = 0; i < 2; ++i) {
      Side& side = sides_[i];
      Front& entry = loop.entries[i] = std::move(side.fronts.extract(headers[i]).mapped());
      loop.outside[i] = std::exchange(side.fronts, {});
      any_line_in_loop(side.kernel.flow, headers[i],
                       [&](LineId line) { return side.kernel.machine.forget_written(line, entry.path), false; });
      bool differs = false;
      const Condition common = shared_by_all(entry.when, differs);
      for (const SymbolicBlock::Place& place : side.block.places_in(headers[i])) {
        const Condition entered = place.thread == kNone ? common : entry.when[place.thread];
        if (entered != kNever)
          loop.variables.push_back({place, entered, *place.term, terms_.under(*place.term, entered)});
      }
    }
    return loop;
  }

  /// Those that the loop itself turns, as opposed to one within it.
  Switches switches_of(BlockId header) const {
    const Traced& kernel = sides_[1].kernel;
    Switches own;
    for (BlockId id = header; id < kernel.flow[header].loop_end;) {
      const Block& block = kernel.flow[id];
      id = id > header && block.loop_end != kNone ? block.loop_end : id + 1;
      if (block.loop_end != kNone && &block != &kernel.flow[header]) continue;
      for (LineId line = block.first; line < block.end; ++line) {
        const std::span<const ptx::Operand> results = results_of(kernel.listing[line].front());
        for (const Correspondence::Switch& one : switches_) {
          if (!results.empty() && results[0].name == one.name) own.push_back(&one);
        }
      }
    }
    return own;
  }

  void install(const Loop& loop, Term Variable::*value) {
    for (const Variable& one : loop.variables)
      *one.place.term = one.*value == terms_.under(one.outside, one.entered)
                            ? one.outside
                            : terms_.choose(one.entered, one.*value, one.outside);
    for (Side& side : sides_) side.block.note_change();
  }

  /// One trip, with the switches as in the bits of `setting`.
  bool run_trip(Loop& loop, const Switches& switches, unsigned setting) {
    install(loop, &Variable::before);
    for (size_t i = 0; i < 2; ++i) sides_[i].fronts = {{loop.headers[i], loop.entries[i]}};
    for (size_t i = 0; i < switches.size(); ++i)
      sides_[1].block.set(switches[i]->name, (setting >> i & 1) * switches[i]->value,
                          sides_[1].fronts.begin()->second.path);
    for (size_t i = 0; i < 2; ++i) sides_[i].run_block(loop.headers[i]);
    if (!run_body(loop.headers)) return false;
    for (Variable& one : loop.variables) {
      const Term after = terms_.under(*one.place.term, one.entered);
      one.after = setting == 0 || one.after == after ? after : term_for(combine(one.after, after));
    }
    const std::array again{repeats(loop, 0), repeats(loop, 1)};
    shared_by_all(again[0], loop.diverges);
    const auto disagrees = [&](unsigned thread) { return again[0][thread] != again[1][thread]; };
    return (loop.entries[0].path.lanes & loop.entries[1].path.lanes).where(disagrees).empty();
  }

  Presence repeats(const Loop& loop, size_t side) const {
    const auto back = sides_[side].fronts.find(loop.headers[side]);
    return back != sides_[side].fronts.end() ? back->second.when : Presence(loop.entries[side].when.size(), kNever);
  }

  static bool is_stable(const Loop& loop) {
    std::unordered_map<Term, Term> successors;
    return std::ranges::all_of(loop.variables, [&](const Variable& one) {
      return one.after == (one.is_unknown ? successors.try_emplace(one.before, one.after).first->second : one.before);
    });
  }

  void split_classes(Loop& loop) {
    ++serial_;
    for (Variable& one : loop.variables) {
      one.is_unknown |= one.after != one.before;
      if (one.is_unknown)
        one.before =
            term_for(combine(combine(combine(serial_, one.before), one.after), loop.diverges ? one.place.thread : 0));
    }
  }

  /// The trip that was run last stands for each thread's last.
  void leave(Loop& loop) {
    install(loop, &Variable::after);
    for (size_t i = 0; i < 2; ++i) {
      Side& side = sides_[i];
      Presence again = repeats(loop, i);
      side.fronts.erase(loop.headers[i]);
      for (auto& [target, front] : std::exchange(side.fronts, std::move(loop.outside[i]))) {
        Presence& when = front.when;
        front.path.lanes.for_each(
            [&](unsigned thread) { when[thread] = terms_.either(when[thread], std::exchange(again[thread], kNever)); });
        side.send(target, std::move(front));
      }
    }
  }

  bool run_loop(Headers headers) {
    Loop loop = enter(headers);
    const Switches switches = switches_of(headers[1]);
    for (unsigned round = 0; round < kMaxRounds && switches.size() <= kMaxSwitches; ++round) {
      const bool diverged = loop.diverges;
      for (unsigned setting = 0; setting < 1U << switches.size(); ++setting) {
        if (!run_trip(loop, switches, setting)) return false;
      }
      if (diverged == loop.diverges && is_stable(loop)) return leave(loop), true;
      split_classes(loop);
    }
    return false;
  }

  Terms terms_;
  const Extents reach_;
  std::array<Side, 2> sides_;
  const std::vector<Correspondence::Switch>& switches_;
  uint64_t serial_ = 0;
};

}  // namespace

bool keeps_values(const Traced& old, const Traced& changed, const Correspondence& correspondence) {
  try {
    return Comparison(old, changed, correspondence).run();
  } catch (const Terms::TooMany&) {
    return false;
  }
}

}  // namespace syncprove::restructure
