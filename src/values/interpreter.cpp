#include "values/interpreter.h"

#include "values/bounds.h"
#include "values/digit_widths.h"
#include "values/fits.h"
#include "values/flagged_indices.h"
#include "values/loops.h"

namespace syncprove::values {
namespace {

using ir::BlockId;
using ir::Op;
using State = Group::State;

constexpr size_t kMaxWorlds = 512;
constexpr size_t kManyWorlds = 24;
constexpr uint64_t kMaxWasteOnBranch = 50'000;
/// After this many runs, every sum that may not be assumed to fit is wrapped exactly.
constexpr int kMaxRunsForFits = 5;

/// The whole kernel as a region. It has no back edge, because the entry block has no predecessor.
ir::Loop whole(const ir::Kernel& kernel) { return {0, static_cast<BlockId>(kernel.blocks.size())}; }

}  // namespace

Interpreter::Interpreter(Context& context)
    : context_(context),
      kernel_(context.kernel),
      slice_(context.slice),
      algebra_(context.algebra),
      recorder_(context.recorder),
      evaluator_(context),
      loops_(std::make_unique<Loops>(context, *this, evaluator_)) {}

Interpreter::~Interpreter() = default;

void Interpreter::guard(const std::function<void()>& explore) {
  EventGraph& graph = recorder_.graph;
  try {
    if (const BlockId entry = context_.flow.irreducible_at; entry != ir::kNone) {
      throw GiveUp{kernel_.blocks[entry].exit_site, "it jumps into the middle of a loop"};
    }
    for (const ir::SiteId call : kernel_.indirect_calls) recorder_.rely(Premise::KnownCallees, call);
    explore();
    settle_fits(context_);
    bound_digits(context_);
    drop_flags_of_indices(context_, stated_);
    check_bounds(context_);
  } catch (GiveUp& stop) {
    recorder_.report({Problem::Kind::NotModelled, {stop.site}, std::move(stop.reason)});
    graph.is_complete = false;
  }
  graph.steps = context_.steps + context_.steps_on_terms;
}

EventGraph Interpreter::run() {
  guard([&] {
    World start{.tails = {0}};
    start.groups.push_back(
        {.members = context_.splits.root(algebra_.one()), .values = std::vector<Value>(slice_.slot_count)});
    const bool finishes = !run_region({std::move(start)}, whole(kernel_)).empty();
    const bool loops_for_ever = !met_precondition_ && !slice_.always_traps[0];
    recorder_.graph.is_vacuous = !finishes && !loops_for_ever;
  });
  return std::move(recorder_.graph);
}

void Interpreter::execute(World& world, Group& group, ir::ValueId id) {
  const ir::Instruction& instruction = kernel_[id];
  if (instruction.op == Op::WarpBarrier)
    return pass_warp_barrier(world, group.guard(), evaluator_.current_value(group, instruction.operands[0]), {id});
  if (instruction.op == Op::Meet) {
    if (const char* doubt = doubt_meeting(world, group, id)) {
      recorder_.report({Problem::Kind::WarpMask, {instruction.site}, doubt});
      recorder_.note_doubtful_path(group.known);
    }
    if (instruction.detail != 0 && group.guard()->level <= Level::Warp &&
        kernel_.constant(instruction.operands[0]) == 1)
      evaluator_.exchange(world, id, group.guard(), true);
    return;
  }
  if (ir::is_exchange(instruction.op)) check_exchange(world, group, instruction);
  evaluator_.execute(world, group, id);
}

/// The earliest group runs, but threads on their way to the exit go first if the rest are about to loop round a
/// barrier: what they do belongs before that barrier.
std::optional<size_t> Interpreter::next_group(const World& world, ir::Loop region) const {
  const auto holds_up = [&](ir::Loop loop, const Group& leaving) {
    return slice_.has_barrier(loop) || (slice_.has_warp_barrier(loop) && leaving.guard()->level == Level::Thread);
  };
  const std::vector<Group>& groups = world.groups;
  const bool occupied =
      std::any_of(groups.begin(), groups.end(), [&](const Group& group) { return region.contains(group.block); });
  std::optional<size_t> first;
  for (size_t i = 0; i < groups.size() && groups[i].state == State::Running; ++i) {
    const bool leaving = !slice_.reaches_barrier[groups[i].block];
    if (!region.contains(groups[i].block)) {
      if (leaving && occupied && holds_up(region, groups[i])) return i;
    } else if (!first) {
      first = i;
    } else if (const BlockId ahead = groups[*first].block; leaving && ahead != region.header &&
                                                           context_.flow.is_header(ahead) &&
                                                           holds_up(context_.flow.loop_at(ahead), groups[i])) {
      return i;
    }
  }
  return first;
}

std::vector<World> Interpreter::run_region(std::vector<World> worlds, ir::Loop region) {
  std::vector<World> finished;
  while (!worlds.empty()) {
    if (worlds.size() > 1) merge_worlds(worlds);
    // The world that is furthest behind goes on, so that the others wait for it where they can merge.
    size_t chosen = 0;
    std::optional<size_t> group = next_group(worlds[0], region);
    for (size_t i = 1; group && i < worlds.size(); ++i) {
      const auto other = next_group(worlds[i], region);
      if (other && worlds[i].groups[*other].position() >= worlds[chosen].groups[*group].position()) continue;
      chosen = i;
      group = other;
    }
    World world = std::move(worlds[chosen]);
    worlds.erase(worlds.begin() + static_cast<ptrdiff_t>(chosen));
    if (group) {
      advance(std::move(world), *group, region, worlds);
    } else if (release_warp_barrier(world) || release_barrier(world)) {
      worlds.push_back(std::move(world));
    } else {
      finished.push_back(std::move(world));
    }
    if (worlds.size() > kMaxWorlds)
      throw GiveUp{kernel_.blocks[region.header].exit_site, "it has too many distinct paths"};
  }
  merge_worlds(finished);
  return finished;
}

void Interpreter::advance(World world, size_t index, ir::Loop region, std::vector<World>& out) {
  Group group = std::move(world.groups[index]);
  world.groups.erase(world.groups.begin() + static_cast<ptrdiff_t>(index));
  context_.spend(1 + out.size() + group.values.size() / 256, kernel_.blocks[group.block].exit_site);
  if (group.offset == 0 && group.block != region.header && context_.flow.is_header(group.block)) {
    for (World& after : loops_->run(std::move(world), std::move(group))) out.push_back(std::move(after));
  } else {
    run_block(std::move(world), std::move(group), out);
  }
}

void Interpreter::run_block(World world, Group group, std::vector<World>& out) {
  const ir::Block& block = kernel_.blocks[group.block];
  if (slice_.always_traps[group.block]) {
    recorder_.rely(Premise::Assertions, block.exit_site);
    if (require(world, group, algebra_.zero())) out.push_back(std::move(world));
    return;
  }
  for (; group.offset < block.body.size(); ++group.offset) {
    const ir::ValueId id = block.body[group.offset];
    const ir::Instruction& instruction = kernel_[id];
    if (instruction.op == Op::Assume) {
      const Value condition = evaluator_.current_value(group, instruction.operands[0]);
      domain::add_condition(stated_, condition);
      if (!require(world, group, condition)) return;
    } else if (instruction.op == Op::WarpBarrier) {
      const Value members = evaluator_.current_value(group, instruction.operands[0]);
      if (members->is_concrete() && !is_converged(world, group.guard(), members)) {
        group.state = State::AtWarpBarrier;
        break;
      }
      pass_warp_barrier(world, group.guard(), members, {id});
    } else if (instruction.op == Op::Barrier) {
      require_whole_block(group, instruction);
      group.state = State::AtBarrier;
      break;
    } else {
      execute(world, group, id);
    }
  }
  if (group.state != State::Running) {
    insert(world, std::move(group));
  } else if (block.exit == ir::Block::Exit::Branch) {
    return branch(std::move(world), std::move(group), out);
  } else if (block.exit == ir::Block::Exit::Jump) {
    follow_edge(world, std::move(group), block.successors[0]);
  } else {
    recorder_.add(world, {Event::Kind::Exit, ir::kNone, block.exit_site, group.guard(), std::move(group.known)});
  }
  out.push_back(std::move(world));
}

bool Interpreter::require(World& world, Group& group, Value condition) {
  met_precondition_ = true;
  const bool surely_runs = group.guard()->is_concrete();
  if (surely_runs && context_.lanes_where(group, condition) != context_.lanes(group)) return false;
  domain::add_condition(group.known, condition);
  if (surely_runs && condition->level == Level::Block) learn(world, group, condition);
  return true;
}

void Interpreter::follow_edge(World& world, Group group, BlockId target) {
  const ir::Block& block = kernel_.blocks[target];
  const auto from =
      std::find(block.predecessors.begin(), block.predecessors.end(), group.block) - block.predecessors.begin();
  std::vector<std::pair<uint32_t, Value>> arriving;
  for (const ir::ValueId phi : block.phis) {
    if (slice_.contains(phi))
      arriving.emplace_back(slice_.slot[phi], evaluator_.current_value(group, kernel_[phi].operands[from]));
  }
  for (const auto& [slot, value] : arriving) group.values[slot] = value;
  group.state = target <= group.block ? State::AtBackEdge : State::Running;
  group.block = target;
  group.offset = 0;
  insert(world, std::move(group));
}

/// Roles pass a branch again in each of their states, so the solver is spared one that it keeps failing to decide.
std::array<bool, 2> Interpreter::possible_sides(const Group& group, const std::array<Value, 2>& sides) {
  uint64_t& wasted = wasted_on_branch_[group.block];
  const bool asks = !context_.viewpoint || wasted < kMaxWasteOnBranch;
  const uint64_t before = context_.solver.work();
  const auto is_possible = [&](Value side) {
    return !(asks ? context_.lanes_where(group, side) : context_.lanes(group) & algebra_.possible_lanes(side)).empty();
  };
  const std::array possible{is_possible(sides[0]), is_possible(sides[1])};
  if (possible[0] && possible[1]) wasted += context_.solver.work() - before;
  return possible;
}

void Interpreter::branch(World world, Group group, std::vector<World>& out) {
  const ir::Block& block = kernel_.blocks[group.block];
  const Value tested = evaluator_.current_value(group, block.condition);
  const Value condition = slice_.decides_meeting[group.block] ? evaluator_.sharpen(world, group, tested) : tested;
  // What the program tests stays known, since only that says anything of the data.
  const auto note_test = [&](Group& moving, size_t side) {
    if (tested != condition && tested->has_data)
      domain::add_condition(moving.known, side == 0 ? tested : algebra_.negate(tested));
  };
  const std::array sides{condition, algebra_.negate(condition)};
  const std::array possible = possible_sides(group, sides);
  for (const size_t side : {0, 1}) {
    const bool other_traps = slice_.always_traps[block.successors[1 - side]];
    if (possible[1 - side] && !other_traps) continue;
    if (other_traps && possible[1 - side]) recorder_.rely(Premise::Assertions, block.exit_site);
    if (other_traps && !require(world, group, sides[side])) return;
    if (!condition->is_concrete()) domain::add_condition(group.known, sides[side]);
    note_test(group, side);
    follow_edge(world, std::move(group), block.successors[side]);
    out.push_back(std::move(world));
    return;
  }
  if (!condition->is_concrete()) loops_->note_unknown_branch(block);
  // Worlds whose threads are divided differently never merge, so a long run of such branches divides the group instead.
  const bool has_enough_worlds =
      out.size() >= kManyWorlds && !world.groups.empty() && !slice_.decides_meeting[group.block] && !context_.viewpoint;
  if (condition->level == Level::Block && !has_enough_worlds) {
    const auto take = [&](World forked, Group moving, size_t side) {
      Conditions taken;
      domain::add_condition(taken, sides[side]);
      recorder_.assume(forked, std::move(taken));
      for (Group& other : forked.groups) domain::add_condition(other.known, sides[side]);
      domain::add_condition(moving.known, sides[side]);
      note_test(moving, side);
      if (!slice_.reaches_effect[block.successors[1 - side]]) learn(forked, moving, sides[side]);
      follow_edge(forked, std::move(moving), block.successors[side]);
      out.push_back(std::move(forked));
    };
    take(world, group, 0);
    take(std::move(world), std::move(group), 1);
    return;
  }
  const std::array<Membership, 2> halves = context_.splits.split(group.members, condition);
  const auto take = [&](Group half, size_t side) {
    half.members = halves[side];
    if (!condition->is_concrete()) domain::add_condition(half.known, sides[side]);
    note_test(half, side);
    follow_edge(world, std::move(half), block.successors[side]);
  };
  take(group, 0);
  take(std::move(group), 1);
  out.push_back(std::move(world));
}

EventGraph build_event_graph(const ir::Kernel& kernel, const ir::ControlFlow& flow, const Slice& slice,
                             const Launch& launch, domain::Algebra& algebra, domain::Solver& solver,
                             const std::function<EventGraph(Context&)>& explore) {
  Lessons lessons{.may_wrap = std::vector<bool>(kernel.instructions.size())};
  for (int runs = 0;;) {
    try {
      Context context{kernel, flow, slice, launch, algebra, solver, lessons};
      return explore(context);
    } catch (const ExchangeOutOfStep&) {
      lessons.exchanges_in_step = false;
    } catch (const MayWrap& wraps) {
      for (const ir::ValueId id : wraps.instructions) lessons.may_wrap[id] = true;
      if (++runs < kMaxRunsForFits) continue;
      for (ir::ValueId id = 0; id < lessons.may_wrap.size(); ++id)
        lessons.may_wrap[id] = launch.is_strict || slice.sums.exactness[id] != Exactness::Never;
    }
  }
}

}  // namespace syncprove::values
