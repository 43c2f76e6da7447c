// A shuffle, vote, reduction or match waits for each lane in its mask that has not exited, and every lane that runs it
// must be in its own mask and agree on it with the others (PTX ISA, "shfl.sync"). A matrix operation needs its whole
// warp. A named lane that goes to another barrier instead leaves the rest waiting for ever.
#include <algorithm>
#include <bit>

#include "values/carried_masks.h"
#include "values/interpreter.h"

namespace syncprove::values {

bool masks_are_sound(const LaneMask& lanes, domain::Lanes masks) {
  const auto disagrees = [&](unsigned lane) {
    const auto mask = static_cast<uint32_t>(masks[lane]);
    for (uint32_t rest = masks.level() <= Level::Warp ? 0 : mask & lanes.warp(lane / 32); rest != 0; rest &= rest - 1) {
      if (static_cast<uint32_t>(masks[lane / 32 * 32 + std::countr_zero(rest)]) != mask) return true;
    }
    return (mask >> lane % 32 & 1) == 0;
  };
  return masks.is(-1) || lanes.where(disagrees).empty();
}

bool Interpreter::come_together(ir::ValueId meet, const LaneMask& lanes, domain::Lanes masks, bool may_exit) {
  Agreement::Pairs pairs;
  lanes.for_each([&](unsigned lane) {
    const uint32_t named = static_cast<uint32_t>(masks[lane]) & algebra_.pool().all().warp(lane / 32);
    // The first lane of each mask speaks for the others.
    if (std::countr_zero(named & lanes.warp(lane / 32)) != static_cast<int>(lane % 32)) return;
    for (uint32_t rest = named; rest != 0; rest &= rest - 1)
      pairs.push_back({lane, lane / 32 * 32 + std::countr_zero(rest)});
  });
  const auto [known, is_new] =
      together_.try_emplace({slice_.block_of[meet], kernel_[meet].operands[0], may_exit, pairs});
  if (!is_new) return known->second;
  std::vector<ir::ValueId> conditions{kernel_[meet].operands[0]};
  for (const ir::BlockId branch : context_.flow.all_controllers({slice_.block_of[meet]})) {
    const ir::Block& fork = kernel_.blocks[branch];
    if (!may_exit || (slice_.reaches_meeting[fork.successors[0]] && slice_.reaches_meeting[fork.successors[1]]))
      conditions.push_back(fork.condition);
  }
  return known->second = agree_on(conditions, pairs);
}

bool Interpreter::agree_on(const std::vector<ir::ValueId>& conditions, const Agreement::Pairs& pairs) {
  std::vector<ir::ValueId> quotients;
  if (!evaluator_.agreement().holds(conditions, pairs, true, context_.launch.is_strict ? nullptr : &quotients))
    return false;
  for (const ir::ValueId id : quotients)
    recorder_.rely(Premise::NoOverflow, kernel_[id].site, "the thread's number in the grid fits an `int`");
  if (const ir::ValueId load = find_uniform_load(kernel_, conditions); load != ir::kNone)
    recorder_.rely(Premise::UniformLoads, kernel_[load].site);
  return true;
}

bool Interpreter::is_carried_mask(ir::ValueId mask, ir::BlockId user) {
  const auto [known, is_new] = carried_masks_.try_emplace({mask, user});
  std::optional<MaskOrigins> origins =
      is_new ? trace_carried_mask(kernel_, context_.flow, slice_.block_of, mask, user) : std::nullopt;
  if (!origins || algebra_.pool().size() % ir::kWarpSize != 0) return known->second;
  for (const ir::BlockId branch : context_.flow.all_controllers(origins->whole_warp))
    origins->uniform.push_back(kernel_.blocks[branch].condition);
  Agreement::Pairs pairs;
  for (unsigned lane = 0; lane < algebra_.pool().size(); ++lane) pairs.push_back({lane / 32 * 32, lane});
  return known->second = agree_on(origins->uniform, pairs);
}

const char* Interpreter::doubt_voted_mask(const Group& group, ir::ValueId id, Value guard, Value members) {
  const Value named = evaluator_.named_by(members);
  if (named == nullptr) return "its mask is not known";
  const LaneMask& lanes = algebra_.possible_lanes(guard);
  Conditions here = group.known, named_parts, parts;
  domain::add_condition(here, guard);
  domain::add_condition(named_parts, named);
  domain::add_condition(parts, guard);
  const auto follows_from = [&](const Conditions& facts, const LaneMask& where, const Conditions& conditions) {
    return std::ranges::all_of(conditions, [&](Value part) { return context_.solver.proves(facts, where, part); });
  };
  if (!follows_from(here, lanes, named_parts)) return "a lane may be outside its own mask";
  // What holds for the whole warp holds for the lanes that are named.
  for (const Value part : here) {
    if (part->level <= Level::Warp) domain::add_condition(named_parts, part);
  }
  const bool all_come = follows_from(named_parts, algebra_.possible_lanes(named) & lanes.whole_warps(), parts);
  return all_come || come_together(id, lanes, {-1}, true) ? nullptr : "its mask names lanes that may be elsewhere";
}

const char* Interpreter::doubt_meeting(const World& world, const Group& group, ir::ValueId id) {
  const ir::Instruction& meet = kernel_[id];
  const Value predicate = evaluator_.current_value(group, meet.operands[0]),
              members = evaluator_.current_value(group, meet.operands[1]);
  const Value guard = algebra_.both(group.guard(), predicate);
  const bool is_aligned = meet.detail != 0;
  if (members->is(-1) && guard->level <= Level::Warp && (!is_aligned || algebra_.pool().size() % ir::kWarpSize == 0))
    return nullptr;
  const LaneMask lanes = context_.lanes_where(group, predicate);
  if (lanes.empty()) return nullptr;
  for (const Group& other : world.groups) {
    if (other.state == Group::State::Running) continue;
    const LaneMask parked = context_.lanes(other);
    ahead_ = ahead_ | lanes.where([&](unsigned lane) {
      const int64_t named = members->is_concrete() ? members->constant[lane] : -1;
      return (named & parked.warp(lane / ir::kWarpSize)) != 0;
    });
  }
  if (!members->is_concrete()) {
    const bool is_carried = kernel_.constant(meet.operands[0]) == 1 && is_carried_mask(meet.operands[1], group.block);
    return is_carried ? nullptr : doubt_voted_mask(group, id, guard, members);
  }
  if (is_aligned) {
    const bool is_whole = (lanes.whole_warps() - algebra_.pool().all()).empty() &&
                          (guard->level <= Level::Warp || come_together(id, lanes, {-1}, false));
    return is_whole ? nullptr : "only part of a warp may run it";
  }
  if (!masks_are_sound(lanes, members->constant)) return "its lanes may disagree about the mask, or be outside it";
  World others{.absent = world.absent | context_.lanes_where(group, algebra_.negate(predicate))};
  for (const Group& other : world.groups) {
    if (slice_.reaches_meeting[other.block]) others.absent = others.absent | context_.lanes(other);
  }
  return is_converged(others, guard, members) || come_together(id, lanes, members->constant, true)
             ? nullptr
             : "its mask names lanes that may be elsewhere";
}

}  // namespace syncprove::values
