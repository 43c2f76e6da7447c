// Which invariants are worth a try at a checkpoint: mostly what the loops' own tests suggest.
#include "roles/checkpoints.h"

namespace syncprove::roles {
namespace {

using domain::Level;
using domain::Range;

constexpr int64_t kMaxUnrolling = 32;
constexpr size_t kMaxEntries = 6;

/// The first lane in which a counter has come furthest.
unsigned fastest_lane(Value counter) {
  const domain::Lanes pace = counter->is_concrete() ? counter->constant : counter->terms[0].coefficient;
  if (pace.is_uniform()) return 0;
  return std::ranges::max_element(pace.table->values) - pace.table->values.begin();
}

Value in_lane(domain::Algebra& algebra, Value value, unsigned lane) {
  if (value->level == Level::Block) return value;
  std::vector<domain::Term> terms = value->terms;
  for (domain::Term& term : terms) term.coefficient = {term.coefficient[lane]};
  return algebra.polynomial({value->constant[lane]}, std::move(terms));
}

unsigned first_warp(const Strand& strand) {
  return (strand.rank * ir::kMaxThreads + strand.lanes().front()) / ir::kWarpSize;
}

/// Such as that its length is odd, or not positive: a fact about a tile that does not count anything.
bool is_about_tile(Value fact) {
  const domain::Atom* test = comparison_in(fact);
  const auto is_symbol = [](const domain::Term& term) {
    return term.atom->birth != 0 && term.atom->kind == domain::Atom::Kind::Symbol;
  };
  return fact->birth != 0 && std::ranges::none_of((test != nullptr ? test->operands[0] : fact)->terms, is_symbol);
}

/// How many turns of a loop of the source a strand may have done.
struct Progress {
  size_t strand = 0;
  Value turns = nullptr;
  /// In the loop for the last `n % 4` turns: those that an unrolled copy has done, which no register need hold.
  Value unrolled = nullptr;
  Value left = nullptr;  ///< In that loop: the turns to go
};

void note_progress(domain::Algebra& algebra, size_t strand, Value distance, Value gap, std::vector<Progress>& known) {
  const Value length = algebra.add(gap, distance);
  for (const int64_t sign : {1, -1}) {
    const domain::Atom* rest = algebra.scale(length, {sign})->atom();
    if (rest != nullptr && rest->kind == domain::Atom::Kind::Remainder && rest->modulus <= kMaxUnrolling) {
      const Value unrolled = algebra.subtract(rest->operands[0], rest->value);
      known.push_back({strand, algebra.add_multiple(unrolled, distance, {sign}), unrolled, algebra.scale(gap, {sign})});
    } else {
      known.push_back({strand, algebra.scale(distance, {sign})});
    }
  }
}

}  // namespace

void Checkpoints::note_entry(Knowledge& knowledge, Value length) {
  if (length->birth != 0 || length->is_concrete() || length->level != Level::Block) return;
  for (const int64_t sign : {1, -1}) {
    const Value entry = algebra_.less(algebra_.zero(), algebra_.scale(length, {sign}));
    if (entries_.size() < kMaxEntries && !entry->is_concrete() && knowledge.bounds().decide(entry) == true)
      domain::add_condition(entries_, entry);
  }
}

void Checkpoints::note_unrolling(Value length) {
  for (const domain::Term& term : length->terms) {
    const domain::Atom* rest = term.atom;
    if (rest->kind == domain::Atom::Kind::Remainder && rest->modulus <= kMaxUnrolling && rest->birth == 0 &&
        last_turns_.size() < kMaxEntries && std::ranges::find(last_turns_, rest) == last_turns_.end())
      last_turns_.push_back(rest);
  }
}

void Checkpoints::note_length(const Root& counter, const Strand& strand, Value length) {
  if (length->birth == 0 && !length->is_concrete() && length->level == Level::Block && counter.stride != 0 &&
      !counter.is_outer)
    lengths_of_loops_.try_emplace({first_warp(strand), context_.slice.block_of[counter.id]},
                                  algebra_.scale(length, {counter.stride < 0 ? -1 : 1}));
}

/// One role may do in several loops what another does in one. No register need count the turns of those that are over.
void Checkpoints::guess_progress(InvariantFinder& finder, const State& state, const Row& turns) {
  Row done;
  for (const Strand& strand : state.strands) {
    Value& sum = done.emplace_back(algebra_.zero());
    for (const auto& [loop, length] : lengths_of_loops_) {
      if (loop.first == first_warp(strand) && registers_.has_ended(loop.second, strand.group.block))
        sum = algebra_.add(sum, length);
    }
  }
  for (size_t own = 0; own < done.size(); ++own) {
    for (size_t other = 0; !done[own]->is(0) && other < done.size(); ++other) {
      if (other == own || (turns[other] == nullptr && done[other]->is(0))) continue;
      const auto total = [&](size_t i) { return turns[i] != nullptr ? algebra_.add(done[i], turns[i]) : done[i]; };
      finder.guess_constant(algebra_.subtract(total(own), total(other)), algebra_.zero());
    }
  }
}

bool Checkpoints::counts_last_turns(Value fact) const {
  const domain::Atom* test = comparison_in(fact);
  const std::vector<domain::Term>& terms = (test != nullptr ? test->operands[0] : fact)->terms;
  return terms.size() == 1 && std::ranges::find(last_turns_, terms[0].atom) != last_turns_.end();
}

Conditions Checkpoints::find_invariants(const Checkpoint& checkpoint, State& state, const Summary& summary,
                                        const std::vector<Instance>& instances, bool guesses) {
  InvariantFinder finder(algebra_, checkpoint.lattice, checkpoint.variables,
                         choose_variables(checkpoint, state, summary, instances, true), checkpoint.lengths, instances,
                         thorough_);
  Knowledge* const seed = summary.like != nullptr ? summary.like->knowledge : nullptr;
  Knowledge* const like = registers_.is_innermost(state.strands[summary.key.back()].group.block) ? seed : nullptr;
  uint64_t counted = 0, counted_here = 0;
  std::vector<Progress> progress;
  Row turns(state.strands.size());
  std::vector<std::pair<size_t, Value>> look_aheads;
  for (const Place& place : summary.places) {
    if (place.root == nullptr || place.modulus != 0) continue;
    Strand& strand = state.strands[place.strand];
    const auto value_of = [&](ir::ValueId id) { return value_in(strand, *place.root, id); };
    // A counter that only one thread keeps, such as that of a prefetch, is judged in that thread.
    const unsigned keeper = fastest_lane(value_of(place.root->id));
    const Value counter = in_lane(algebra_, value_of(place.root->id), keeper);
    const Value start =
        place.root->start != ir::kNone ? in_lane(algebra_, value_of(place.root->start), keeper) : nullptr;
    // The variables may have either sign, though the counter has never been below its start.
    if (const Range run = summary.row[&place - summary.places.data()]->range;
        start != nullptr && place.root->grows && (run.low >= 0 || run.high > 0))
      finder.guess(algebra_.non_negative(algebra_.subtract(counter, start)));
    if (start != nullptr && place.root->stride < 0 && place.root->steers)
      finder.guess(algebra_.non_negative(algebra_.subtract(start, counter)));
    for (const auto& [bound, step, varies, is_negated] : place.root->bounds) {
      const Value end = algebra_.scale(value_of(bound), {is_negated ? -1 : 1});
      if (start != nullptr && !varies) {
        note_entry(*state.knowledge, algebra_.subtract(end, start));
        note_unrolling(algebra_.subtract(end, start));
        note_length(*place.root, strand, algebra_.subtract(end, start));
      }
      const Value gap = algebra_.subtract(end, counter);
      if (start != nullptr) note_progress(algebra_, place.strand, algebra_.subtract(counter, start), gap, progress);
      counted |= gap->symbols;
      if (place.root->is_innermost) counted_here |= gap->symbols;
      if (!end->is_concrete()) look_aheads.emplace_back(place.strand, gap);
      finder.guess_signs(gap);
      // An unrolled loop makes several turns between two tests.
      if (const uint64_t stride = domain::magnitude(place.root->stride); stride > 1 && stride <= kMaxUnrolling)
        finder.guess_remainder(gap, static_cast<int64_t>(stride));
      if (place.root->looks_ahead) finder.guess_distance(gap);
      if (step != ir::kNone) finder.guess_signs(algebra_.subtract(gap, value_of(step)));
    }
    if (start != nullptr && place.root->stride != 0 && !place.root->bounds.empty() && !place.root->is_outer)
      turns[place.strand] = algebra_.scale(algebra_.subtract(counter, start), {place.root->stride < 0 ? -1 : 1});
    if (const auto threshold = place.root->threshold)
      finder.guess(algebra_.non_negative(algebra_.add(counter, -*threshold)));
    if (place.root->period > 1 && counter->range.low < 0) finder.guess(algebra_.non_negative(counter));
    if (place.residue >= 0)
      finder.guess(algebra_.equal(algebra_.remainder(counter, place.root->period), algebra_.constant(place.residue)));
  }
  guess_progress(finder, state, turns);
  // A role that has left its unrolled loop may keep no counter for the last turns.
  for (const domain::Atom* rest : last_turns_) {
    const Value skipped = algebra_.subtract(rest->value, rest->operands[0]);
    for (const Progress& other : progress) finder.guess_constant(algebra_.add(other.turns, skipped), skipped);
  }
  for (const Progress& rest : progress) {
    // A prefetch in the last turns still compares the source's own counter with its end.
    for (const auto& [strand, gap] : look_aheads) {
      if (rest.left != nullptr && strand == rest.strand)
        finder.guess_constant(algebra_.subtract(gap, rest.left), rest.unrolled);
    }
    for (const Progress& other : progress) {
      if (rest.unrolled != nullptr && other.strand != rest.strand)
        finder.guess_constant(
            algebra_.subtract(rest.turns, other.turns),
            algebra_.subtract(rest.unrolled, other.unrolled != nullptr ? other.unrolled : algebra_.zero()));
    }
  }
  for (const Value mode : decider_.modes()) {
    const Value known = state.knowledge->simplify(mode);
    // What a checkpoint like this one has had to give up is not worth a try.
    const bool is_hopeless = like != nullptr && !like->simplify(mode)->is_concrete();
    if (known->is_concrete() && !is_hopeless) finder.guess(algebra_.equal(mode, known));
  }
  for (const Value entry : entries_) {
    if (state.knowledge->bounds().decide(entry) == true) finder.guess(entry);
  }
  // What else is known of a loop's length is mostly true of its first turns only, and each guess that fails later costs
  // another exploration.
  finder.guess_facts([&](Value fact) {
    return thorough_ || counts_last_turns(fact) || (decider_.lengths_vary && is_about_tile(fact)) ||
           (fact->symbols & counted) == 0 || domain::holds(first_facts_, fact) ||
           (seed == nullptr ? (fact->symbols & counted_here) == 0
                            : fact->birth == 0 && domain::holds(seed->facts(), fact));
  });
  // The first tile has a number, and so its facts do not show how they depend on it.
  if (decider_.lengths_vary && guesses && instances.size() > 1) finder.guess_facts(is_about_tile, true);
  if (thorough_ && guesses) {
    finder.guess_widely();
    finder.guess_congruences();
  }
  return finder.invariants();
}

}  // namespace syncprove::roles
