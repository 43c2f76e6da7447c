#include "values/loops.h"

#include <utility>

namespace syncprove::values {
namespace {

constexpr int kMaxUnrolledTrips = 64;
/// Each doubles the work on the loops within it.
constexpr int kMaxPeeledLoops = 2;
constexpr uint64_t kMaxUnrolledSteps = 20'000;
constexpr size_t kMaxUnrolledEvents = 1'500;

bool has_way_out(const Context& context, ir::Loop loop) {
  for (ir::BlockId block = loop.header; block < loop.end; ++block) {
    for (const ir::BlockId next : context.kernel.blocks[block].successors) {
      if (!loop.contains(next) && !context.slice.always_traps[next]) return true;
    }
  }
  return false;
}

}  // namespace

std::optional<Group> take_returning_group(World& world, ir::Loop loop) {
  const auto found = std::find_if(world.groups.begin(), world.groups.end(), [&](const Group& group) {
    return group.state == Group::State::AtBackEdge && group.block == loop.header;
  });
  if (found == world.groups.end()) return std::nullopt;
  std::optional<Group> group = std::move(*found);
  world.groups.erase(found);
  group->state = Group::State::Running;
  return group;
}

LoopPlan& Loops::plan_for(ir::BlockId header) {
  const auto [entry, is_new] = plans_.try_emplace(header);
  const Slice& slice = context_.slice;
  for (const ir::ValueId phi : context_.kernel.blocks[header].phis) {
    if (!is_new || !slice.contains(phi)) continue;
    entry->second.slots.push_back(slice.slot[phi]);
    entry->second.carried.emplace_back(context_.kernel[phi].width, slice.places_shared[slice.slot[phi]]);
  }
  return entry->second;
}

void Loops::note_unknown_branch(const ir::Block& block) {
  for (Unrolling& unrolling : unrollings_) {
    unrolling.abandoned |= unrolling.loop.contains(block.successors[0]) != unrolling.loop.contains(block.successors[1]);
  }
}

std::optional<std::vector<World>> Loops::unroll(const World& entry, ir::Loop loop) {
  const Recorder::Mark mark = context_.recorder.mark();
  const uint64_t first_step = context_.steps;
  unrollings_.push_back({loop});
  std::vector<World> running{entry}, finished;
  for (int trips = 0; !running.empty(); ++trips) {
    if (unrollings_.back().abandoned || trips == kMaxUnrolledTrips || context_.steps - first_step > kMaxUnrolledSteps ||
        context_.recorder.mark().events - mark.events > kMaxUnrolledEvents) {
      break;
    }
    const size_t first_event = context_.recorder.mark().events;
    for (World& world : interpreter_.run_region(std::exchange(running, {}), loop)) {
      std::optional<Group> group = take_returning_group(world, loop);
      if (group) interpreter_.insert(world, std::move(*group));
      (group ? running : finished).push_back(std::move(world));
    }
    if (const size_t end = context_.recorder.mark().events; peeling_ == 0 && end > first_event)
      context_.recorder.graph.known_turns.push_back({{first_event, end}, loop.header, trips});
  }
  unrollings_.pop_back();
  if (running.empty()) return finished;
  context_.recorder.roll_back(mark, entry);
  return std::nullopt;
}

std::vector<World> Loops::summarise(const World& entry, ir::Loop loop, LoopPlan& plan) {
  const domain::Atom* counter = context_.algebra.fresh_symbol({{0, INT64_MAX}, Level::Block, {}, 32})->atom();
  if (unrollings_.empty() && peeling_ == 0) context_.recorder.graph.counters[counter] = loop.header;
  for (size_t i = 0; i < plan.slots.size(); ++i) plan.carried[i].enter(entry.groups[0].values[plan.slots[i]], counter);
  const auto count_exact = [&] {
    return std::count_if(plan.carried.begin(), plan.carried.end(),
                         [](const Induction& one) { return one.form() == Induction::Form::Finite; });
  };
  for (const Recorder::Mark mark = context_.recorder.mark();; context_.recorder.roll_back(mark, entry)) {
    const auto exact_before = count_exact();
    if (auto results = try_summary(context_, interpreter_, evaluator_, plan, entry, loop, counter)) {
      // What follows would go unchecked on the strength of an assumption that the loop itself contradicts.
      if (results->empty() && count_exact() == 0 && has_way_out(context_, loop)) {
        throw GiveUp{context_.kernel.blocks[loop.header].exit_site,
                     "no way out of this loop was found, short of a trap or an overflow"};
      }
      return std::move(*results);
    }
    // The inner loops have just seen a stage index as a growing number, and may have given up on it for no reason.
    if (count_exact() > exact_before) plans_.erase(plans_.upper_bound(loop.header), plans_.lower_bound(loop.end));
  }
}

bool Loops::starts_unset(const Group& entry, ir::Loop loop, const LoopPlan& plan) const {
  const Slice& slice = context_.slice;
  return (slice.has_barrier(loop) || slice.has_warp_barrier(loop) || slice.has_meet(loop)) &&
         std::ranges::any_of(plan.slots, [&](uint32_t slot) {
           return slice.steers[slice.value_in[slot]] && evaluator_.may_be_unset(entry.values[slot]);
         });
}

std::vector<World> Loops::peel(const World& entry, ir::Loop loop) {
  std::vector<World> results;
  for (World& world : interpreter_.run_region({entry}, loop)) {
    if (std::optional<Group> group = take_returning_group(world, loop)) {
      std::ranges::move(run(std::move(world), std::move(*group), false), std::back_inserter(results));
    } else {
      results.push_back(std::move(world));
    }
  }
  return results;
}

std::vector<World> Loops::run(World world, Group group, bool may_peel) {
  const ir::Loop loop = context_.flow.loop_at(group.block);
  const std::vector<Group> waiting = std::exchange(world.groups, {});
  const LaneMask absent_outside = world.absent;
  for (const Group& other : waiting) world.absent = world.absent | context_.lanes(other);
  world.groups.push_back(std::move(group));

  LoopPlan& plan = plan_for(loop.header);
  std::optional<std::vector<World>> results = plan.summarised ? std::nullopt : unroll(world, loop);
  if (!results) {
    plan.summarised = true;
    const bool peels = may_peel && peeling_ < kMaxPeeledLoops && starts_unset(world.groups[0], loop, plan);
    peeling_ += peels ? 1 : 0;
    results = peels ? peel(world, loop) : summarise(world, loop, plan);
    peeling_ -= peels ? 1 : 0;
  }
  if (results->empty() && !world.absent.empty()) {
    throw GiveUp{context_.kernel.blocks[loop.header].exit_site,
                 "some threads never leave this loop, while others go on"};
  }
  for (World& result : *results) {
    result.absent = absent_outside;
    for (const Group& other : waiting) interpreter_.insert(result, other);
  }
  return std::move(*results);
}

}  // namespace syncprove::values
