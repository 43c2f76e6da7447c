// A group that reaches a barrier waits there until every other group has reached one too, or has exited. Arrivals pair
// up by their count and not by their instruction (PTX ISA, "bar, barrier"), so the graph stays faithful even when they
// meet at different instructions. For aligned barriers that is reported.
#include "values/interpreter.h"

namespace syncprove::values {
namespace {

using State = Group::State;

/// Whether `to` follows `from` with no turn of a loop between them.
bool leads_to(const ir::Kernel& kernel, const Group& from, const Group& to) {
  if (from.block >= to.block) return from.block == to.block;
  std::vector<bool> reached(to.block + 1);
  reached[from.block] = true;
  for (ir::BlockId block = from.block; block < to.block; ++block) {
    for (const ir::BlockId next : kernel.blocks[block].successors) {
      if (reached[block] && next > block && next <= to.block) reached[next] = true;
    }
  }
  return reached[to.block];
}

/// Whether a warp barrier's mask is the set of active lanes, read with no branch since.
bool has_fresh_mask(const ir::Kernel& kernel, ir::ValueId barrier) {
  const ir::ValueId mask = kernel[barrier].operands[0];
  return kernel[mask].op == ir::Op::Observe && kernel[mask].operands.empty() &&
         std::any_of(kernel.blocks.begin(), kernel.blocks.end(), [&](const ir::Block& block) {
           return std::count_if(block.body.begin(), block.body.end(),
                                [&](ir::ValueId id) { return id == mask || id == barrier; }) == 2;
         });
}

}  // namespace

void Interpreter::require_whole_block(const Group& group, const ir::Instruction& barrier) {
  const Value id = evaluator_.current_value(group, barrier.operands[0]),
              count = evaluator_.current_value(group, barrier.operands[1]);
  const bool whole_block = count->is(0) || (count->is(context_.launch.block.threads()) &&
                                            count->constant.offset % ir::kWarpSize == 0 && group.guard()->is(1));
  if (!id->scalar() || !whole_block) throw PartialBarrier();
}

bool Interpreter::is_converged(const World& world, Value guard, Value members) {
  if (guard->level <= Level::Warp) return true;
  LaneMask elsewhere = world.absent;
  for (const Group& other : world.groups) elsewhere = elsewhere | context_.lanes(other);
  return algebra_.possible_lanes(guard)
      .where([&](unsigned lane) { return (members->constant[lane] & elsewhere.warp(lane / ir::kWarpSize)) != 0; })
      .empty();
}

void Interpreter::pass_warp_barrier(World& world, Value guard, Value members,
                                    const std::vector<ir::ValueId>& instructions) {
  const auto report = [&](const char* reason) {
    Problem problem{Problem::Kind::DivergentWarpBarrier, {}, reason};
    for (const ir::ValueId id : instructions) problem.sites.push_back(kernel_[id].site);
    recorder_.report(std::move(problem));
  };
  if (!members->is_concrete()) {
    // A mask that was just read from the hardware names lanes that are here. Which they are is unknown: no credit.
    if (!has_fresh_mask(kernel_, instructions[0])) report("its mask is not known");
    return;
  }
  const World stalled{.absent = guard->is_concrete() ? ahead_ - algebra_.possible_lanes(guard) : ahead_};
  if (!is_converged(world, guard, members) || !is_converged(stalled, guard, members))
    return report("its mask names lanes that may be elsewhere");
  const domain::Lanes masks = members->constant;
  if (!masks_are_sound(algebra_.possible_lanes(guard), masks))
    return report("its lanes may disagree about the mask, or be outside it");
  recorder_.add(world,
                {.kind = Event::Kind::WarpBarrier, .instruction = instructions[0], .guard = guard, .members = masks});
}

void Interpreter::check_exchange(const World& world, const Group& group, const ir::Instruction& exchange) {
  const Value members = evaluator_.value_of(group, exchange.operands.back());
  // A mask that a loop carries is first guessed to stay what it was.
  if (context_.lessons.exchanges_in_step && members->is_concrete() && !is_converged(world, group.guard(), members) &&
      !is_carried_mask(exchange.operands.back(), group.block))
    throw ExchangeOutOfStep();
}

std::vector<Group> Interpreter::take_groups(World& world, State state) {
  const auto others = std::stable_partition(world.groups.begin(), world.groups.end(),
                                            [&](const Group& group) { return group.state != state; });
  std::vector<Group> taken(std::make_move_iterator(others), std::make_move_iterator(world.groups.end()));
  world.groups.erase(others, world.groups.end());
  return taken;
}

bool Interpreter::release_warp_barrier(World& world) {
  std::vector<Group> met = take_groups(world, State::AtWarpBarrier);
  Membership together;
  Value members = nullptr;
  std::vector<ir::ValueId> instructions;
  for (const Group& group : met) {
    instructions.push_back(instruction_at(group));
    const Value own = evaluator_.current_value(group, kernel_[instructions.back()].operands[0]);
    members = members == nullptr ? own : algebra_.select(group.guard(), own, members);
    together = together.guard == nullptr ? group.members : context_.splits.join(together, group.members);
  }
  if (met.empty()) return false;
  pass_warp_barrier(world, together.guard, members, instructions);
  for (Group& group : met) {
    group.state = State::Running;
    ++group.offset;
    insert(world, std::move(group));
  }
  return true;
}

void Interpreter::report_meeting(const World& world, const std::vector<Group>& met) {
  Problem problem{Problem::Kind::MatchedBarriers};
  const ir::Instruction& first = kernel_[instruction_at(met[0])];
  const Value first_id = evaluator_.current_value(met[0], first.operands[0]);
  bool aligned = false, skipped = false, mixed = false;
  for (const Group& group : met) {
    const ir::Instruction& barrier = kernel_[instruction_at(group)];
    problem.sites.push_back(barrier.site);
    aligned |= kernel_.sync_points[barrier.index].aligned;
    mixed |= barrier.detail != first.detail || evaluator_.current_value(group, barrier.operands[0]) != first_id;
    skipped |= group.guard()->level == Level::Thread || std::any_of(met.begin(), met.end(), [&](const Group& other) {
                 return &other != &group && leads_to(kernel_, group, other);
               });
  }
  if (!world.groups.empty() || !world.absent.empty() || mixed || (met.size() > 1 && aligned && skipped)) {
    problem.kind = Problem::Kind::DivergentBarrier;
  } else if (met.size() == 1 && !met[0].guard()->is(1)) {
    problem.kind = Problem::Kind::ExitBeforeBarrier;
  } else if (met.size() == 1 || !aligned) {
    return;
  }
  recorder_.note_doubtful_path(met[0].known);
  recorder_.report(std::move(problem));
}

bool Interpreter::release_barrier(World& world) {
  std::vector<Group> met = take_groups(world, State::AtBarrier);
  if (met.empty()) return false;
  report_meeting(world, met);
  Value result = nullptr;
  for (size_t i = 0; i < met.size(); ++i) {
    Group& group = met[i];
    const ir::ValueId id = instruction_at(group);
    if (i == 0)
      recorder_.add(world, {Event::Kind::Barrier, id, met.size() == 1 ? kernel_[id].index : ir::kNone, group.guard()});
    if (slice_.contains(id)) {
      if (result == nullptr)
        result =
            algebra_.fresh_symbol({{0, kernel_[id].width == 1 ? 1 : context_.launch.block.threads()}, Level::Block});
      group.values[slice_.slot[id]] =
          kernel_[id].width == 1 && result->range.high > 1 ? evaluator_.unknown(1, Level::Block) : result;
    }
    group.state = State::Running;
    ++group.offset;
    insert(world, std::move(group));
  }
  return true;
}

}  // namespace syncprove::values
