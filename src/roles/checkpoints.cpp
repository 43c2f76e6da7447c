#include "roles/checkpoints.h"

#include "roles/positions.h"

namespace syncprove::roles {
namespace {

using domain::Level;
using domain::Provenance;
using domain::Range;
using domain::SymbolSpec;
using values::Event;

constexpr size_t kMaxExactValues = 40;
/// After this many versions a checkpoint only loses invariants, so that it settles.
constexpr int kMaxGuessingVersions = 5;
constexpr int64_t kMaxModulus = 32;
constexpr size_t kMaxLeads = 24;
constexpr size_t kMaxAlike = 24;
constexpr size_t kMaxCheckpoints = 20'000;
constexpr uint64_t kStepsPerVersion = 200;

/// The least that a symbol must allow for in order to stand for both.
SymbolSpec widened(SymbolSpec spec, Value value) {
  spec.level = std::max(spec.level, value->level);
  spec.provenance = spec.provenance | value->provenance;
  spec.index_width = std::max(spec.index_width, value->index_width);
  spec.has_data |= value->has_data;
  spec.is_cut |= value->is_cut;
  if (spec.range.low == 0 && value->range.low < 0) spec.range.low = INT64_MIN;
  if (spec.range.high == 0 && value->range.high > 0) spec.range.high = INT64_MAX;
  return spec;
}

bool stands_for(Value symbol, Value value) {
  const SymbolSpec spec = domain::Algebra::spec_of(*symbol->atom());
  return widened(spec, value) == spec;
}

/// For a symbol that may be any contents of its register.
bool is_as_vague_as(Value symbol, Value value) {
  return symbol->level >= value->level && (symbol->provenance | value->provenance) == symbol->provenance &&
         (symbol->has_data || !value->has_data);
}

}  // namespace

void Checkpoints::settle_stages(State& state) {
  std::vector<Value*> stages;
  for (Strand& strand : state.strands) {
    for (const Root& root : registers_.at(strand.group.block, strand.group.offset).roots) {
      Value& value = strand.group.values[context_.slice.slot[root.id]];
      value = (*strand.focus)(value);
      if (root.restarts) value = decider_.resolve_choices(state, value);
      if (root.modulus != 0) value = state.knowledge->settle_choices(value);
      if (root.modulus != 0 ? count_in(algebra_, value, root.modulus) == nullptr : registers_.is_stage(root.id))
        stages.push_back(&value);
    }
  }
  decider_.settle_stages(state, std::move(stages));
}

void Checkpoints::rotate(State& state) {
  for (domain::Substitution& renaming : rings_.rotate(state)) {
    Conditions facts;
    for (const Value fact : state.knowledge->facts()) domain::add_condition(facts, renaming(fact));
    state.knowledge = decider_.knowledge_of(facts);
  }
}

bool Checkpoints::is_exact(const Strand& strand, const Root& root, Value value) {
  if (evaluator_.is_token(value) || evaluator_.is_peek(value)) return true;
  const bool is_in_prologue = value->scalar() && root.threshold && value->constant.offset < *root.threshold;
  // What is known of a loop that starts at `n - 1` or at `n - 2` may well depend on which it is.
  const bool is_settled =
      decider_.is_fixed(value) || (root.starts_loop && value->birth == 0 && value->level == Level::Block);
  if ((root.grows && !is_in_prologue) || !is_settled) return false;
  std::set<uint32_t>& seen = exact_values_[{root.id, strand.focus}];
  if (seen.size() < kMaxExactValues) seen.insert(value->id);
  return seen.size() < kMaxExactValues;
}

void Checkpoints::summarise_roots(State& state, size_t index, Summary& summary) {
  Strand& strand = state.strands[index];
  for (const Root& root : registers_.at(strand.group.block, strand.group.offset).roots) {
    const Value value = evaluator_.value_of(strand.group, root.id);
    const bool exact = is_exact(strand, root, value);
    summary.key.push_back(exact ? value->id : 0);
    if (exact) continue;
    if (const Value count = root.modulus != 0 ? count_in(algebra_, value, root.modulus) : nullptr) {
      summary.key.back() = 1U << 31;
      summary.positions.emplace_back(Place{.strand = index, .root = &root, .modulus = root.modulus},
                                     algebra_.subtract(count, rings_.origin_of(state, root.id)));
      continue;
    }
    Place& place = summary.places.emplace_back(Place{index, &root});
    summary.layout.insert(summary.layout.end(), {root.id, strand.rank, strand.focus->guard()->id, strand.group.block});
    const Value start = root.start == ir::kNone ? algebra_.zero() : evaluator_.value_of(strand.group, root.start);
    summary.row.push_back(
        domain::wrap(algebra_, algebra_.subtract(value, (*strand.focus)(start)), context_.kernel[root.id].width));
    // A start that has become a number since, as `min(n, 8)` may, must still cancel.
    if (root.start != ir::kNone && start->scalar() && registers_.is_stage(root.start) && value->birth == 0)
      summary.row.back() = state.knowledge->settle_choices(summary.row.back());
    if (!root.grows && root.start != ir::kNone && summary.row.back()->scalar())
      summary.key.back() = summary.row.back()->id;
    if (root.period == 1 || !root.grows || value->level != Level::Block || value->provenance.shared != 0) continue;
    place.residue = decider_.settle(state, algebra_.remainder(value, root.period))->scalar().value_or(-1);
    summary.key.back() = place.residue + 1 + (1U << 31);
  }
}

void Checkpoints::summarise_modes(Knowledge& knowledge, bool ignores_lengths, Summary& summary) {
  for (const Congruence& known : knowledge.congruences()) {
    if (known.modulus > 1 && known.modulus <= kMaxModulus && (known.number->symbols & decider_.stage_symbols()) != 0)
      decider_.add_mode(algebra_.remainder(known.number, known.modulus));
  }
  const size_t modes = decider_.modes().size() + entries_.size() + last_turns_.size() + lengths_of_loops_.size();
  if (std::exchange(modes_known_, modes) != modes && !checkpoints_.empty()) throw StartAgain();
  for (const Value entry : entries_) summary.key.push_back(knowledge.bounds().decide(entry) == false ? 1 : 0);
  for (const Value mode : decider_.modes()) {
    // While a loop runs, it seldom matters where in the ring it will end.
    if (ignores_lengths && comparison_in(mode) == nullptr) continue;
    const Value known = knowledge.simplify(mode);
    summary.key.push_back(known->is_concrete() ? known->id : 0);
  }
}

/// A role that is a whole tile ahead of another may well be at the same place in the ring.
void Checkpoints::summarise_tiles(State& state, Summary& summary) {
  struct Counter {
    size_t place;
    Value tile;
    Value end;
  };
  std::vector<Counter> counters;
  for (size_t i = 0; i < summary.row.size(); ++i) {
    const Root& root = *summary.places[i].root;
    if (root.bounds.empty()) continue;
    Strand& strand = state.strands[summary.places[i].strand];
    const Counter own{i, evaluator_.value_of(strand.group, root.id), value_in(strand, root, root.bounds[0].value)};
    counters.push_back(own);
    const auto goes_alike = [&](const Counter& other) {
      const Root& its = *summary.places[other.place].root;
      return other.place != i && other.end == own.end && its.is_outer && !own.end->is_concrete();
    };
    const auto is_level = [&](const Counter& other) {
      return summary.places[other.place].root->is_outer && summary.row[other.place] == summary.row[i];
    };
    const auto peer = std::ranges::find_if(counters, goes_alike);
    if (!root.is_outer && peer == counters.end()) continue;
    uint32_t mark = root.is_outer ? std::ranges::find_if(counters, is_level)->place : 0;
    // Roles that go through the same tiles need not take the same ones, so their distance says more.
    if (peer != counters.end()) {
      const Value lead = algebra_.subtract(own.tile, peer->tile);
      std::set<uint32_t>& seen = leads_[{root.id, strand.rank, strand.focus}];
      if (lead->birth == 0 && seen.size() < kMaxLeads) seen.insert(lead->id);
      if (seen.contains(lead->id)) mark = lead->id + (1U << 31);
    }
    summary.layout.push_back(summary.key.emplace_back(mark));
  }
}

Value Checkpoints::value_in(Strand& strand, const Root& counter, ir::ValueId id) {
  if (context_.kernel[id].op == ir::Op::Parameter || (id != counter.id && registers_.is_in_loop_of(counter.id, id))) {
    for (const ir::ValueId part : context_.kernel[id].operands) value_in(strand, counter, part);
    look_from(strand);
    evaluator_.recompute(strand.group, id);
    lengths_.name(strand.group, id);
  }
  return (*strand.focus)(evaluator_.value_of(strand.group, id));
}

Row Checkpoints::tile_lengths(State& state) {
  Row lengths;
  // An edit may not take two sums to be equal only because their registers are.
  if (!decider_.lengths_vary || context_.launch.is_strict) return lengths;
  for (Strand& strand : state.strands) {
    for (const ir::ValueId id : registers_.at(strand.group.block, strand.group.offset).values) {
      if (!lengths_.contains(id) || registers_.is_root(id)) continue;
      const Value value = (*strand.focus)(evaluator_.value_of(strand.group, id));
      lengths.push_back(value->level == Level::Block && value->index_width == 32 ? value : nullptr);
    }
  }
  return lengths;
}

void Checkpoints::look_from(const Strand& strand) {
  values::Viewpoint& view = context_.viewpoint.emplace();
  view.rank = strand.rank;
  view.focus = [focus = strand.focus](Value value) { return (*focus)(value); };
  view.stable_loads = &registers_.stable_loads();
}

Checkpoints::Summary Checkpoints::summarise(State& state, bool is_innermost) {
  Summary summary;
  std::vector<uint32_t>& key = summary.key;
  const auto add = [&](auto... parts) { (key.push_back(static_cast<uint32_t>(parts)), ...); };
  add(state.strands.size(), state.phases.size(), state.rounds.size(), state.cluster_parity, state.was_refused,
      state.free_origins);
  for (size_t i = 0; i < state.strands.size(); ++i) {
    const Strand& strand = state.strands[i];
    const bool waits = strand.status >= Strand::Status::AtPhase;
    add(strand.rank, strand.focus->guard()->id, strand.group.block, strand.group.offset, strand.status,
        waits ? strand.channel : 0, waits && strand.parity,
        strand.cluster_phase ? 1 + static_cast<int>(*strand.cluster_phase) : 0, strand.has_met_cluster,
        strand.has_met_pair, strand.joins.size());
    for (const Strand::Join& join : strand.joins) add(join.block, join.threads->guard()->id);
    summarise_roots(state, i, summary);
  }
  summarise_modes(*state.knowledge, is_innermost && !thorough_, summary);
  summarise_tiles(state, summary);
  summary.lengths = tile_lengths(state);
  for (const auto& [channel, phase] : state.phases) {
    add(channel, phase.expected, phase.pending, phase.parity, phase.use, phase.is_exact() ? phase.bytes->id : 0);
    if (phase.is_exact()) continue;
    summary.places.push_back({.channel = channel});
    summary.layout.push_back(channel);
    summary.row.push_back(phase.bytes);
  }
  // They come last, so that the lattice takes its variables from the counters.
  for (const auto& [place, count] : summary.positions) {
    summary.places.push_back(place);
    summary.layout.insert(summary.layout.end(), {place.root->id, static_cast<uint32_t>(place.strand)});
    summary.row.push_back(count);
  }
  add(state.allocations.size(), state.permits.size());
  for (const values::Allocation& one : state.allocations) add(one.rank, one.base->id, one.columns, one.slot);
  for (const auto& [rank, columns] : state.permits) add(rank, columns);
  for (const auto& [channel, round] : state.rounds) {
    add(channel, round.threads);
    for (unsigned warp = 0; warp < LaneMask::kWarps; ++warp)
      add(round.arrived.warp(warp), round.arrived_twice.warp(warp));
  }
  return summary;
}

std::optional<Row> Checkpoints::match(const Checkpoint& checkpoint, const Summary& summary,
                                      Knowledge& knowledge) const {
  Row row = summary.row;
  for (size_t i = 0; i < row.size(); ++i) {
    if (checkpoint.free[i] == nullptr) continue;
    if (!is_as_vague_as(checkpoint.free[i], row[i])) return std::nullopt;
    row[i] = algebra_.zero();
  }
  std::optional<Row> variables = checkpoint.lattice.solve(row);
  if (!variables) return std::nullopt;
  domain::Substitution substitution(algebra_);
  for (size_t j = 0; j < variables->size(); ++j) {
    if (!stands_for(checkpoint.variables[j], (*variables)[j])) return std::nullopt;
    substitution.replace(checkpoint.variables[j]->atom(), (*variables)[j]);
  }
  pair_lengths(algebra_, checkpoint.lengths, summary.lengths, substitution);
  const Conditions& invariants = checkpoint.knowledge->facts();
  const auto holds = [&](Value invariant) { return knowledge.proves(substitution(invariant)); };
  return std::all_of(invariants.begin(), invariants.end(), holds) ? variables : std::nullopt;
}

/// One place has the same symbol at every checkpoint, so that an access can be followed from one to the next.
Value Checkpoints::symbol_for(const State& state, const Place& place, int64_t detail, const SymbolSpec& spec) {
  const Strand& strand = state.strands[place.strand];
  Value& symbol = symbols_[{strand.rank, strand.lanes().front(),
                            place.root != nullptr ? place.root->id : -int64_t{place.channel} - 1, detail,
                            spec.range.low, spec.range.high, static_cast<int64_t>(spec.level), spec.index_width,
                            static_cast<int64_t>(spec.provenance.other), static_cast<int64_t>(spec.provenance.shared),
                            spec.has_data ? 1 : 0, spec.counts_rounds ? 1 : 0, spec.is_cut ? 1 : 0}];
  if (symbol == nullptr) symbol = algebra_.fresh_symbol(spec);
  return symbol;
}

void Checkpoints::free_places(Checkpoint& checkpoint, const State& state, const Summary& summary, Row& earlier,
                              Row& row) {
  for (size_t i = 0; i < row.size(); ++i) {
    Value& symbol = checkpoint.free[i];
    if (symbol == nullptr && Lattice::can_vary(row[i]) && checkpoint.lattice.can_hold(i, row[i])) continue;
    const Root* root = summary.places[i].root;
    const unsigned width = root != nullptr ? std::max<unsigned>(context_.kernel[root->id].width, 1)
                                           : 8 * context_.recorder.graph.channels[summary.places[i].channel].size;
    const SymbolSpec any{Range::of_width(width), Level::Block};
    SymbolSpec spec = widened(widened(any, symbol != nullptr ? symbol : earlier[i]), row[i]);
    spec.range = any.range;
    if (symbol == nullptr) checkpoint.lattice.clear(i);
    symbol = symbol_for(state, summary.places[i], 0, spec);
    earlier[i] = row[i] = algebra_.zero();
  }
}

Row Checkpoints::choose_variables(const Checkpoint& checkpoint, const State& state, const Summary& summary,
                                  const std::vector<Instance>& instances, bool stand_ins) {
  Row variables;
  for (const Lattice::Column& column : checkpoint.lattice.columns()) {
    SymbolSpec spec{{0, 0}, Level::Block, {}, 32};
    for (const Instance& instance : instances) spec = widened(spec, instance.variables[variables.size()]);
    if (summary.places[column.row].modulus != 0) spec.range = {};
    if (spec.range == Range{0, 0}) spec.range.high = INT64_MAX;
    for (size_t i = column.row; i < column.entries.size(); ++i) {
      const Root* root = summary.places[i].root;
      if (!column.entries[i].is(0) && root != nullptr && root->scrambles) spec.index_width = 255;
    }
    spec.counts_rounds = spec.index_width == 32;
    const int64_t detail = column.pivot() * ir::kMaxThreads + column.lane;
    variables.push_back(symbol_for(state, summary.places[column.row], stand_ins ? -detail : detail, spec));
  }
  return variables;
}

void Checkpoints::generalise(State& state, const Summary& summary, const Row& row) {
  const size_t first_position = row.size() - summary.positions.size();
  for (size_t i = first_position; i < row.size(); ++i) {
    const Place& place = summary.places[i];
    state.strands[place.strand].group.values[context_.slice.slot[place.root->id]] =
        algebra_.remainder(algebra_.add(row[i], rings_.origin_of(state, place.root->id)), place.modulus);
  }
  size_t place = 0;
  for (size_t index = 0; index < state.strands.size(); ++index) {
    Strand& strand = state.strands[index];
    values::Group& group = strand.group;
    look_from(strand);
    std::vector<bool> changed(context_.kernel.instructions.size());
    const auto has_changed = [&](ir::ValueId id) { return static_cast<bool>(changed[id]); };
    for (const ir::ValueId id : registers_.at(group.block, group.offset).values) {
      const ir::Instruction& instruction = context_.kernel[id];
      Value& value = group.values[context_.slice.slot[id]];
      const Root* root =
          place < first_position && summary.places[place].strand == index ? summary.places[place].root : nullptr;
      if (root != nullptr && root->id == id) {
        const Value start = root->start == ir::kNone ? algebra_.zero() : evaluator_.value_of(group, root->start);
        value = domain::wrap(algebra_, algebra_.add(row[place++], (*strand.focus)(start)),
                             context_.slice.width[context_.slice.slot[id]]);
      }
      const bool is_root = registers_.is_root(id);
      changed[id] = is_root || value->birth != 0 ||
                    std::any_of(instruction.operands.begin(), instruction.operands.end(), has_changed);
      if (!changed[id] || is_root) continue;
      evaluator_.recompute(group, id);
      rings_.tidy(group, id);
      lengths_.name(group, id);
    }
  }
  for (; place < first_position; ++place) state.phases[summary.places[place].channel].bytes = row[place];
}

void Checkpoints::link(const std::vector<values::EventId>& tails, const Checkpoint& checkpoint, const Row& variables) {
  Event turn{.kind = Event::Kind::Turn, .number = Event::kEverySymbol};
  for (size_t j = 0; j < variables.size(); ++j) {
    const domain::Atom* symbol = checkpoint.variables[j]->atom();
    const Value step = algebra_.subtract(variables[j], symbol->value);
    if (!domain::mentions(step, symbol)) turn.steps.push_back({symbol, step});
  }
  values::World world{.tails = tails};
  context_.recorder.add(world, std::move(turn));
  // Nothing orders the copies of such a loop, so the first ones must be seen to lie behind the counter.
  for (size_t j = 0; checkpoint.counts_bytes && j < variables.size(); ++j) {
    const Value reached = algebra_.non_negative(algebra_.subtract(checkpoint.variables[j], variables[j]));
    if (variables[j]->scalar() && !reached->is_concrete()) context_.recorder.assume(world, {reached});
  }
  context_.recorder.link(world.tails, checkpoint.start);
}

void Checkpoints::widen(Checkpoint& checkpoint, State state, const Summary& summary, uint32_t depth) {
  context_.spend(kStepsPerVersion, context_.kernel.site);
  Row row = summary.row, earlier = checkpoint.versions == 0 ? row : checkpoint.lattice.at(checkpoint.variables);
  free_places(checkpoint, state, summary, earlier, row);
  const bool guesses = checkpoint.versions < kMaxGuessingVersions || !checkpoint.lattice.solve(row);
  checkpoint.lattice.add(row);
  const auto instance = [&](Knowledge* knowledge, const Row& values, const Row& lengths) {
    const std::optional<Row> variables = checkpoint.lattice.solve(values);
    if (!variables) throw values::GiveUp{context_.kernel.site, "its loop counters are too large to follow"};
    return Instance{knowledge, *variables, lengths};
  };
  std::vector instances{instance(state.knowledge, row, summary.lengths)};
  if (checkpoint.versions++ > 0) instances.push_back(instance(checkpoint.knowledge, earlier, checkpoint.lengths));
  checkpoint.variables = choose_variables(checkpoint, state, summary, instances, false);
  row = checkpoint.lattice.at(checkpoint.variables);
  for (size_t i = 0; i < row.size(); ++i) row[i] = checkpoint.free[i] != nullptr ? checkpoint.free[i] : row[i];
  generalise(state, summary, row);
  checkpoint.lengths = tile_lengths(state);
  checkpoint.counts_bytes = std::ranges::any_of(state.phases, [](const auto& entry) {
    return entry.second.use == Phase::Use::Mbarrier && entry.second.bytes->birth != 0;
  });

  state.knowledge = checkpoint.knowledge =
      decider_.knowledge_of(find_invariants(checkpoint, state, summary, instances, guesses));

  values::Recorder& recorder = context_.recorder;
  const values::EventId replaced = checkpoint.start;
  values::World world;
  checkpoint.start = recorder.add(world, {.kind = Event::Kind::Census, .number = recorder.census(state.living())});
  link(state.tails, checkpoint, instances[0].variables);
  if (instances.size() > 1) {
    recorder.graph.events[replaced].next.clear();
    link({replaced}, checkpoint, instances[1].variables);
  }
  recorder.assume(world, state.knowledge->facts());
  state.tails = std::move(world.tails);
  if (!checkpoint.unexplored) queue_[{-int64_t{depth}, queued_++}] = &checkpoint;
  state.origin = {&checkpoint, checkpoint.versions};
  checkpoint.unexplored = std::move(state);
}

/// One whose roles are as far apart as here, but for a constant.
const Checkpoint* Checkpoints::find_like(const Summary& summary) {
  for (const Checkpoint* other : latest_[summary.layout]) {
    const Row base = other->lattice.at(Row(other->variables.size(), algebra_.zero()));
    Row row = summary.row;
    for (size_t i = 0; i < row.size(); ++i)
      row[i] = other->free[i] != nullptr ? base[i] : algebra_.polynomial(base[i]->constant, row[i]->terms);
    if (other->lattice.solve(row)) return other;
  }
  return nullptr;
}

void Checkpoints::arrive(State state, size_t strand) {
  settle_stages(state);
  rotate(state);
  Summary summary = summarise(state, registers_.is_innermost(state.strands[strand].group.block));
  summary.key.push_back(strand);
  // Only now, since a fork made on the way here must come to this checkpoint again.
  state.strands[strand].status = Strand::Status::Running;
  pacing_.release_at_checkpoint(state);
  const uint32_t depth = context_.flow.loop_depth[state.strands[strand].group.block];
  context_.spend(summary.key.size() / 8, context_.kernel.site);
  auto found = checkpoints_.find(summary.key);
  if (found == checkpoints_.end()) {
    if (checkpoints_.size() == kMaxCheckpoints)
      throw values::GiveUp{context_.kernel.site, "its roles have more states than the limit"};
    Row start = summary.row;
    for (Value& value : start) value = Lattice::can_vary(value) ? value : algebra_.zero();
    found = checkpoints_.emplace(summary.key, Checkpoint{Lattice(algebra_, start), {}, Row(start.size())}).first;
    for (size_t i = start.size() - summary.positions.size(); i < start.size(); ++i)
      found->second.lattice.add_period(i, summary.places[i].modulus);
    // Counters that move together at one checkpoint are likely to at all that are like it, which spares them a version.
    summary.like = thorough_ ? nullptr : find_like(summary);
    if (summary.like != nullptr) found->second.lattice.add(summary.like->lattice);
  } else if (const auto variables = match(found->second, summary, *state.knowledge)) {
    return link(state.tails, found->second, *variables);
  }
  for (Strand& other : state.strands) {
    other.turns = 0;
    other.has_kept_up = false;
  }

  widen(found->second, std::move(state), summary, depth);
  std::deque<const Checkpoint*>& alike = latest_[summary.layout];
  std::erase(alike, &found->second);
  alike.push_front(&found->second);
  alike.resize(std::min(alike.size(), kMaxAlike));
}

void Checkpoints::note_first_facts(const Conditions& facts) {
  for (const Value fact : facts) {
    if (fact->birth == 0) domain::add_condition(first_facts_, fact);
  }
}

void Checkpoints::reset(bool thorough) {
  thorough_ = thorough;
  checkpoints_.clear();
  latest_.clear();
  queue_.clear();
  postponed_.clear();
}

void Checkpoints::postpone(State state, uint32_t depth) {
  postponed_.emplace(std::pair(-int64_t{depth}, queued_++), std::move(state));
}

std::optional<State> Checkpoints::take_unexplored() {
  if (!postponed_.empty() && (queue_.empty() || queue_.begin()->first.first > postponed_.begin()->first.first))
    return std::move(postponed_.extract(postponed_.begin()).mapped());
  if (queue_.empty()) return std::nullopt;
  Checkpoint& checkpoint = *queue_.begin()->second;
  queue_.erase(queue_.begin());
  return std::exchange(checkpoint.unexplored, std::nullopt);
}

}  // namespace syncprove::roles
