#include "roles/scheduler.h"

#include "ir/async.h"
#include "roles/producers.h"
#include "roles/starvation.h"

namespace syncprove::roles {
namespace {

using values::Event;
using values::EventId;
using values::Problem;
using Status = Strand::Status;

/// A strand that does not lead comes to a checkpoint only after this many turns of its loops.
constexpr int kMaxTurnsUnchecked = 3;
constexpr uint64_t kStepsForSecondLook = 5'000'000;
constexpr uint64_t kStepsAfterFailure = 200'000;

/// Drops the events of checkpoints that have been replaced, and keeps the order of the rest.
void drop_unreachable(std::vector<Event>& events) {
  std::vector<EventId> renumbered(events.size(), ir::kNone);
  for (std::vector<EventId> work{0}; !work.empty();) {
    const EventId id = work.back();
    work.pop_back();
    if (std::exchange(renumbered[id], 0) != 0) work.insert(work.end(), events[id].next.begin(), events[id].next.end());
  }
  EventId count = 0;
  for (EventId id = 0; id < events.size(); ++id) {
    if (renumbered[id] == ir::kNone) continue;
    if (count != id) events[count] = std::move(events[id]);
    renumbered[id] = count++;
  }
  events.resize(count);
  for (Event& event : events) {
    for (EventId& next : event.next) next = renumbered[next];
  }
}

}  // namespace

Scheduler::Scheduler(values::Context& context)
    : context_(context),
      kernel_(context.kernel),
      algebra_(context.algebra),
      interpreter_(context),
      evaluator_(interpreter_.evaluator()),
      quiet_(kernel_, context.flow),
      fills_(find_filling_blocks(kernel_, context.flow)),
      registers_(kernel_, context.flow, context.slice, quiet_),
      decider_(context),
      checkpoints_(context, evaluator_, registers_, decider_),
      channels_(context) {
  decider_.lengths_vary = registers_.has_varying_length();
}

values::EventGraph Scheduler::run() {
  values::EventGraph& graph = context_.recorder.graph;
  graph.has_roles = true;
  interpreter_.guard([&] {
    if (ir::reaches_peers(kernel_) && !context_.launch.cluster)
      throw values::GiveUp{kernel_.site,
                           "it works with a cluster, whose shape is not in the PTX; `--cluster X[,Y[,Z]]` gives it"};
    if (context_.slice.peer_address_escapes)
      throw values::GiveUp{kernel_.site, "it stores an address in another block's shared memory"};
    graph.blocks = ir::reaches_peers(kernel_) ? context_.launch.cluster->threads() : 1;
    if (!context_.launch.thorough) explore_all(false);
    if (graph.is_cut_short && decider_.lengths_vary && !std::exchange(keeps_idlers_in_step_, true)) {
      last_step_ = UINT64_MAX;
      explore_all(false);
    }
    if (context_.launch.thorough || graph.is_cut_short) look_again();
    graph.is_vacuous = !some_state_ends_ && (met_precondition_ || interpreter_.has_met_precondition());
    drop_unreachable(graph.events);
    if (!graph.is_cut_short && starves_a_thread(context_))
      throw values::GiveUp{kernel_.site, "some of its threads loop for ever without meeting the others"};
    report_narrow_waits();
  });
  return std::move(graph);
}

/// A schedule that ends badly may be one that no input leads to. If that stays open, the suspicion stands.
void Scheduler::look_again() {
  values::EventGraph& graph = context_.recorder.graph;
  std::vector<Problem> suspected = graph.problems;
  last_step_ = work() + kStepsForSecondLook;
  if (explore_all(true) || graph.is_cut_short) return;
  if (suspected.empty()) throw values::GiveUp{kernel_.site, "following its values takes more than the limit on work"};
  graph.problems = std::move(suspected);
  graph.is_cut_short = some_state_ends_ = true;
}

bool Scheduler::explore_all(bool thorough) {
  values::EventGraph& graph = context_.recorder.graph;
  graph.events.assign(1, {});
  graph.problems.clear();
  context_.recorder.fits.clear();
  graph.is_cut_short = some_state_ends_ = false;
  checkpoints_.reset(thorough);
  decider_.leaves_traces = thorough;
  State start{.knowledge = decider_.knowledge_of({}), .tails = {0}};
  for (unsigned rank = 0; rank < graph.blocks; ++rank) {
    Strand& whole = start.strands.emplace_back(Strand{rank});
    whole.group.values.resize(context_.slice.slot_count);
    set_lanes(whole, algebra_.pool().all());
  }
  decider_.forks.assign(1, std::move(start));
  try {
    while (!decider_.forks.empty()) {
      if (work() > last_step_) return false;
      State state = std::move(decider_.forks.back());
      decider_.forks.pop_back();
      explore(std::move(state));
      if (!decider_.forks.empty()) continue;
      if (auto next = checkpoints_.take_unexplored()) decider_.forks.push_back(std::move(*next));
    }
  } catch (const StartAgain&) {
    return explore_all(thorough);
  }
  return true;
}

bool Scheduler::can_run(const Strand& strand) const {
  if (strand.status != Status::AtPhase) return strand.status <= Status::Turned;
  const auto phase = state_.phases.find(strand.channel);
  return phase == state_.phases.end() || phase->second.parity != strand.parity;
}

bool Scheduler::produces(const Strand& strand) { return (channels_.bit_of(strand) & channels_.producers) != 0; }

bool Scheduler::takes_rest(const ir::Instruction& next) {
  Strand& own = strand();
  if (!ir::is_rendezvous(next)) return false;
  own.idle_in = ir::kNone;
  if (!fills_[own.group.block]) return false;
  channels_.producers |= channels_.bit_of(own);
  // A wait on an mbarrier is a rest in itself.
  const bool rests = own.pace == Strand::Pace::OwesRest && next.op != ir::Op::AwaitPhase;
  own.pace = rests ? Strand::Pace::Resting : Strand::Pace::Free;
  return rests;
}

/// Roles that skip the same turns, as for an empty tile, must skip them together: no invariant can say that all the
/// turns between two roles are idle.
void Scheduler::pace_turn(bool goes_round) {
  Strand& own = strand();
  const ir::BlockId header = own.group.block;
  const bool was_idle = goes_round && own.idle_in == header;
  own.pace = Strand::Pace::OwesRest;
  if (!quiet_.may_idle[header]) return;
  if (own.idle_in == ir::kNone || !context_.flow.loop_at(own.idle_in).contains(header)) own.idle_in = header;
  if (!goes_round) return;
  // A loop that idles in all its turns or in none needs no such care.
  if (was_idle && own.busy_in == header && !std::exchange(keeps_idlers_in_step_, true)) throw StartAgain();
  if (!was_idle) own.busy_in = header;
  if (!keeps_idlers_in_step_) return;
  if (fills_[header]) own.pace = Strand::Pace::Resting;
  if (was_idle && !std::exchange(own.has_kept_up, true)) let_others_keep_up();
}

/// They take their next turn with no checkpoint before it, at which they would be one behind.
void Scheduler::let_others_keep_up() {
  for (Strand& other : state_.strands) {
    if (other.status != Status::Turned || !quiet_.may_idle[other.group.block] || std::exchange(other.has_kept_up, true))
      continue;
    other.status = Status::Running;
    other.pace = Strand::Pace::OwesRest;
  }
}

bool Scheduler::leads(const Strand& strand) {
  return !produces(strand) || std::all_of(state_.strands.begin(), state_.strands.end(),
                                          [&](const Strand& other) { return produces(other); });
}

/// Any choice is sound that starves nobody (starvation.h). Each place where a strand rests, and each distance between
/// two roles, is a state of its own. So consumers go round their loops when everybody else has come to rest, and
/// producers go on only when needed. In a cluster, whose blocks would drift apart, the consumers go round together.
std::optional<size_t> Scheduler::choose() {
  const bool together = context_.recorder.graph.blocks > 1;
  uint64_t awaited = 0;
  for (const bool of_producers : {false, true}) {
    for (const Strand& waiting : state_.strands) {
      const bool is_needed =
          of_producers ? (channels_.bit_of(waiting) & awaited & channels_.producers) != 0 : !produces(waiting);
      if (waiting.status == Status::AtPhase && is_needed && !can_run(waiting))
        awaited |= channels_.feeders(waiting.channel) & ~state_.phases.at(waiting.channel).contributors;
    }
  }
  std::optional<size_t> chosen;
  int most_urgent = 0;
  for (size_t i = 0; i < state_.strands.size(); ++i) {
    const Strand& candidate = state_.strands[i];
    if (!can_run(candidate)) continue;
    const bool rests =
        candidate.pace == Strand::Pace::Resting || (candidate.status == Status::AtPhase && produces(candidate));
    const int urgency = rests ? ((channels_.bit_of(candidate) & awaited) != 0 ? (together ? 3 : 2) : 1)
                        : candidate.status == Status::Turned && leads(candidate) ? (together ? 2 : 3)
                                                                                 : 4;
    // With nothing to go by, producers take turns.
    const bool is_due = together && urgency == 1 && most_urgent == 1 && *chosen <= current_ && i > current_;
    if (urgency <= most_urgent && !is_due) continue;
    most_urgent = urgency;
    chosen = i;
  }
  return chosen;
}

void Scheduler::explore(State state) {
  state_ = std::move(state);
  try {
    while (!state_.strands.empty()) {
      const std::optional<size_t> next = choose();
      if (!next && !release_rejoining()) report_deadlock();
      if (!next) continue;
      current_ = *next;
      Strand& chosen = strand();
      if (chosen.status == Status::Turned && (leads(chosen) || ++chosen.turns > kMaxTurnsUnchecked))
        return checkpoints_.arrive(std::move(state_), current_);

      run_strand();
    }
    some_state_ends_ = true;
  } catch (const DeadEnd&) {
    return;
  }
}

Focus* Scheduler::focus_on(const LaneMask& lanes) {
  return &focuses_.try_emplace(lanes, algebra_, lanes).first->second;
}

void Scheduler::set_lanes(Strand& strand, const LaneMask& lanes) {
  strand.focus = focus_on(lanes);
  strand.group.members = context_.splits.root(strand.focus->guard());
}

void Scheduler::insert(Strand strand) {
  const auto place = std::find_if(state_.strands.begin(), state_.strands.end(), [&](const Strand& other) {
    return std::pair(other.rank, other.lanes().front()) > std::pair(strand.rank, strand.lanes().front());
  });
  state_.strands.insert(place, std::move(strand));
}

void Scheduler::take_viewpoint() {
  const Strand& running = strand();
  values::Viewpoint& view = context_.viewpoint.emplace();
  view.rank = running.rank;
  view.focus = [focus = running.focus](Value value) { return (*focus)(value); };
  view.simplify = [this](Value value) { return state_.knowledge->simplify(value); };
  view.facts = [this]() -> const Conditions& { return state_.knowledge->facts(); };
  view.stable_loads = &registers_.stable_loads();
  view.allocations = &state_.allocations;
  for (const Strand& other : state_.strands) view.peers_present |= running.has_met_cluster ? 1U << other.rank : 0;
  context_.recorder.block = running.rank;
}

values::World Scheduler::world() {
  return {.tails = state_.tails, .absent = state_.living(strand().rank) - strand().lanes()};
}

void Scheduler::record(Event event, const Strand& by) {
  values::Recorder& recorder = context_.recorder;
  if (event.guard == nullptr) event.guard = by.focus->guard();
  values::World path{.tails = std::move(state_.tails)};
  const auto running = std::exchange(recorder.block, by.rank);
  recorder.add(path, std::move(event));
  recorder.block = running;
  state_.tails = std::move(path.tails);
}

void Scheduler::fail(Problem::Kind kind, std::vector<ir::SiteId> sites, std::string reason) {
  context_.recorder.report({kind, std::move(sites), std::move(reason)});
  context_.recorder.graph.is_cut_short = some_state_ends_ = true;
  // Only a last look goes on, for the sake of other faults.
  last_step_ = last_step_ == UINT64_MAX ? 0 : std::min(last_step_, work() + kStepsAfterFailure);
  throw DeadEnd();
}

ir::ValueId Scheduler::instruction_at(const Strand& waiting) const {
  return kernel_.blocks[waiting.group.block].body[waiting.group.offset];
}

values::EventGraph build_event_graph(const ir::Kernel& kernel, const ir::ControlFlow& flow, const values::Slice& slice,
                                     const values::Launch& launch, domain::Algebra& algebra, domain::Solver& solver) {
  const auto lockstep = [](values::Context& context) { return values::Interpreter(context).run(); };
  const auto by_schedule = [](values::Context& context) { return Scheduler(context).run(); };
  try {
    if (!ir::has_roles(kernel))
      return values::build_event_graph(kernel, flow, slice, launch, algebra, solver, lockstep);
  } catch (const values::PartialBarrier&) {
    // Some of its warps meet without the others, so it has roles after all.
  }
  return values::build_event_graph(kernel, flow, slice, launch, algebra, solver, by_schedule);
}

}  // namespace syncprove::roles
