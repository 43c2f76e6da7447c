#include "roles/scheduler.h"

#include "ir/async.h"
#include "roles/first_laps.h"
#include "roles/misalignments.h"
#include "roles/starvation.h"

namespace syncprove::roles {
namespace {

using values::Event;
using values::EventId;
using values::Problem;
using Status = Strand::Status;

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

Scheduler::Scheduler(values::Context& context, InputBounds& input_bounds)
    : context_(context),
      kernel_(context.kernel),
      algebra_(context.algebra),
      input_bounds_(input_bounds),
      interpreter_(context),
      evaluator_(interpreter_.evaluator()),
      quiet_(kernel_, context.flow),
      registers_(kernel_, context.flow, context.slice, context.launch, quiet_),
      pacing_(context, quiet_, registers_),
      lengths_(context, evaluator_),
      decider_(context),
      channels_(context),
      rings_(context, evaluator_, registers_, channels_),
      checkpoints_(context, evaluator_, registers_, lengths_, rings_, pacing_, decider_) {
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
    input_bounds_.apply(context_, interpreter_);
    rings_.find();
    if (!context_.launch.thorough) explore_all(false);
    if (graph.is_cut_short && decider_.lengths_vary && pacing_.keep_idlers_in_step()) {
      last_step_ = UINT64_MAX;
      explore_all(false);
    }
    if (context_.launch.thorough || graph.is_cut_short) look_again();
    graph.is_vacuous = !some_state_ends_ && (met_precondition_ || interpreter_.has_met_precondition());
    drop_unreachable(graph.events);
    relate_first_laps(graph, algebra_);
    if (!graph.is_cut_short && starves_a_thread(context_))
      throw values::GiveUp{kernel_.site, "some of its threads loop for ever without meeting the others"};
    report_narrow_waits();
  });
  blur_misalignments(graph, algebra_);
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
  rings_.reset();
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
      if (!Checkpoints::is_outdated(state)) explore(std::move(state));
      if (!decider_.forks.empty()) continue;
      if (auto next = checkpoints_.take_unexplored()) decider_.forks.push_back(std::move(*next));
    }
  } catch (const StartAgain&) {
    return explore_all(thorough);
  }
  return true;
}

void Scheduler::explore(State state) {
  state_ = std::move(state);
  try {
    while (!state_.strands.empty()) {
      const std::optional<size_t> next = pacing_.choose(state_, current_);
      if (!next && !release_rejoining()) report_deadlock();
      if (!next) continue;
      current_ = *next;
      Strand& chosen = strand();
      if (chosen.status == Status::Turned && pacing_.needs_checkpoint(state_, chosen))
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
  if (state_.knowledge->is_contradictory()) throw DeadEnd();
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
  InputBounds input_bounds;
  const auto by_schedule = [&](values::Context& context) { return Scheduler(context, input_bounds).run(); };
  try {
    if (!ir::has_roles(kernel))
      return values::build_event_graph(kernel, flow, slice, launch, algebra, solver, lockstep);
  } catch (const values::PartialBarrier&) {
    // Some of its warps meet without the others, so it has roles after all.
  }
  for (;;) {
    try {
      return values::build_event_graph(kernel, flow, slice, launch, algebra, solver, by_schedule);
    } catch (const InputNarrowed&) {
      continue;
    }
  }
}

}  // namespace syncprove::roles
