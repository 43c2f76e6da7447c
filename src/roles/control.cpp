// How a strand moves through the control-flow graph: it forks the state where all its threads agree on something
// unknown, splits where they are known to differ, and leaves everything else to the lockstep interpreter.
#include "ir/async.h"
#include "roles/scheduler.h"

namespace syncprove::roles {
namespace {

using domain::Level;
using ir::BlockId;
using ir::Op;
using values::Event;
using Status = Strand::Status;

constexpr size_t kMaxStrands = 128;

std::vector<LaneMask> warps_of(const LaneMask& lanes) {
  std::vector<LaneMask> warps;
  for (unsigned warp = 0; warp < LaneMask::kWarps; ++warp) {
    if (lanes.warp(warp) != 0) warps.emplace_back().set_warp(warp, lanes.warp(warp));
  }
  return warps;
}

bool can_merge(const Strand& a, const Strand& b) {
  return a.rank == b.rank && a.joins == b.joins && a.cluster_phase == b.cluster_phase &&
         a.has_met_cluster == b.has_met_cluster;
}

bool is_single(const LaneMask& lanes) {
  return lanes.where([&](unsigned lane) { return lane != lanes.front(); }).empty();
}

}  // namespace

void Scheduler::run_strand() {
  take_viewpoint();
  if (strand().status == Status::Turned) strand().status = Status::Running;
  for (Step step = Step::Done; step == Step::Done;) {
    values::Group& group = strand().group;
    const ir::Block& block = kernel_.blocks[group.block];
    context_.spend(1, block.exit_site);
    if (context_.slice.always_traps[group.block]) {
      met_precondition_ = true;
      throw DeadEnd();
    }
    // The interpreter does not take the first block of a region for the header of a loop.
    const BlockId before = std::max<BlockId>(group.block, 1) - 1;
    if (group.offset == 0 && !quiet_.reaches_rendezvous[group.block]) {
      step = run_quietly(before, kernel_.blocks.size());
    } else if (group.offset == 0 && quiet_.after_loop[group.block] != ir::kNone) {
      step = run_quietly(before, quiet_.after_loop[group.block]);
    } else {
      while (step == Step::Done && group.offset < block.body.size()) {
        step = execute(block.body[group.offset]);
        if (step == Step::Done) ++group.offset;
      }
      input_bounds_.learn(context_);
      if (step == Step::Done) step = leave_block();
    }
  }
}

Scheduler::Step Scheduler::execute(ir::ValueId id) {
  const ir::Instruction& instruction = kernel_[id];
  values::Group& group = strand().group;
  const bool meets = ir::is_exchange(instruction.op) || instruction.op == Op::Meet;
  if (!ir::has_effect(instruction.op) && !meets) {
    // With no facts at hand, the result is a function of the operands alone, as a checkpoint takes it to be.
    if (!context_.slice.contains(id)) return Step::Done;
    const bool may_read_cell = instruction.op == Op::Element && kernel_[instruction.operands[0]].memory.is_followed;
    may_read_cell ? read_cell(id) : evaluator_.recompute(group, id);
    rings_.tidy(group, id);
    lengths_.name(group, id);
    return Step::Done;
  }
  if (pacing_.rests_before(strand(), instruction)) return Step::Interrupted;
  switch (instruction.op) {
    case Op::Signal: return signal(id);
    case Op::PeekPhase: return peek_phase(id);
    case Op::AwaitPhase: return await_phase(id);
    case Op::Allocate:
    case Op::Free:
    case Op::Relinquish: return manage_tensor_memory(id);
    case Op::Barrier:
    case Op::BarrierArrive: return arrive_at_barrier(id);
    case Op::ClusterArrive:
    case Op::ClusterWait: return cluster_barrier(id);
    case Op::CountDown: return count_down(id);
    case Op::WordBarrier: return meet_in_word(id);
    default: break;
  }
  if (instruction.op == Op::BulkCopy && ir::is_rendezvous(instruction)) return bulk_copy(id);
  if (const auto step = instruction.memory.is_followed ? use_cell(id) : std::nullopt) return *step;
  if (instruction.op == Op::Assume) return assume(id);
  if (ir::serves_products(kernel_, instruction) && !has_whole_warps()) return wait_for_warp();
  values::World path = world();
  if (meets || instruction.op == Op::WarpBarrier) {
    const Value members = operand(instruction.operands.back());
    if (members->is_concrete() && !interpreter_.is_converged(path, group.guard(), members)) return wait_for_warp();
  }
  const auto is_open = [&](ir::ValueId part) { return !decider_.is_fixed(evaluator_.value_of(group, part)); };
  const std::span<const ir::ValueId> read = context_.slice.operands_read(kernel_, id);
  if (!meets && std::any_of(read.begin(), read.end(), is_open)) group.known = state_.knowledge->facts();
  interpreter_.execute(path, group, id);
  group.known.clear();
  if (instruction.op == Op::Load && context_.slice.contains(id)) evaluator_.recompute(group, id);
  state_.tails = std::move(path.tails);
  return Step::Done;
}

Scheduler::Step Scheduler::leave_block() {
  const BlockId id = strand().group.block;
  const ir::Block& block = kernel_.blocks[id];
  if (block.exit == ir::Block::Exit::Return) {
    record({Event::Kind::Exit, ir::kNone, block.exit_site}, strand());
    exit();
    return Step::Interrupted;
  }
  if (block.exit == ir::Block::Exit::Jump) return follow_edge(block.successors[0]);
  if (pacing_.rests_before_branch(strand())) return Step::Interrupted;
  Value condition = operand(block.condition);
  for (const size_t side : {0, 1}) {
    if (!context_.slice.always_traps[block.successors[1 - side]]) continue;
    const Value required = side == 0 ? condition : algebra_.negate(condition);
    met_precondition_ = true;
    if (!required->is(1)) context_.recorder.rely(values::Premise::Assertions, block.exit_site);
    if (!(strand().lanes() - algebra_.possible_lanes(required)).empty()) throw DeadEnd();
    if (required->level == Level::Block && state_.knowledge->decide(required) == false) throw DeadEnd();
    if (required->level == Level::Block) decider_.assume(state_, required);
    return follow_edge(block.successors[side]);
  }
  if (const auto known = condition->level == Level::Block ? state_.knowledge->bounds().decide(condition) : std::nullopt)
    return take_branch(*known ? 0 : 1);
  // The interpreter would leave a fact about the whole of a compound condition, which makes no invariant.
  const bool is_compound = condition->level == Level::Block && Decider::is_compound(condition) &&
                           context_.slice.places_shared[context_.slice.slot[block.condition]];
  if (quiet_.after_branch[id] != ir::kNone && !is_compound) return run_quietly(id, quiet_.after_branch[id]);
  // Whether a loop can end at all must not be forgotten.
  const Value test = condition->negated_atom() != nullptr ? algebra_.negate(condition) : condition;
  if (test->birth == 0 && test->level == Level::Block && registers_.leaves_loop_by_invariant(id))
    decider_.add_mode(test);
  condition = (*strand().focus)(decider_.resolve(state_, condition));
  const BlockId join = context_.flow.post_dominator[id];
  if (!condition->is_concrete()) return make_uniform({condition}, block.exit_site, join);
  if (condition->scalar()) return take_branch(condition->is(1) ? 0 : 1);
  const LaneMask taken = strand().lanes() & algebra_.possible_lanes(condition);
  split({taken, strand().lanes() - taken}, join);
  return Step::Interrupted;
}

Scheduler::Step Scheduler::take_branch(size_t side) {
  const BlockId id = strand().group.block;
  const std::optional<ir::Loop> left = quiet_.role_loop_left(kernel_, id, side);
  if (left && left->contains(id) && state_.origin.checkpoint != nullptr &&
      !std::exchange(state_.may_leave_loop, false)) {
    // What follows a loop is explored for its last checkpoint alone.
    state_.may_leave_loop = true;
    checkpoints_.postpone(std::move(state_), context_.flow.loop_depth[id]);
    throw DeadEnd();
  }
  if (left && has_positions_) land_positions(*left, operand(kernel_.blocks[id].condition));
  const Step step = follow_edge(kernel_.blocks[id].successors[side]);
  return step == Step::Done && left && left->contains(id) && pacing_.rests_after(strand(), *left) ? Step::Interrupted
                                                                                                  : step;
}

Scheduler::Step Scheduler::follow_edge(BlockId target) {
  complete_overdue();
  values::Group& group = strand().group;
  const ir::Block& block = kernel_.blocks[target];
  const auto from =
      std::find(block.predecessors.begin(), block.predecessors.end(), group.block) - block.predecessors.begin();
  std::vector<std::pair<uint32_t, Value>> arriving;
  arriving.reserve(block.phis.size());
  std::vector<Value*> stages;
  for (const ir::ValueId phi : block.phis) {
    if (context_.slice.contains(phi))
      arriving.emplace_back(context_.slice.slot[phi], evaluator_.value_of(group, kernel_[phi].operands[from]));
    if (context_.slice.contains(phi) && evaluator_.has_peek(arriving.back().second))
      arriving.back().second = decider_.settle(state_, (*strand().focus)(arriving.back().second));
    if (context_.slice.contains(phi) && !arriving.back().second->is_concrete() && registers_.is_stage(phi)) {
      Value& value = arriving.back().second;
      value = (*strand().focus)(value);
      stages.push_back(&value);
    }
  }
  // What is computed from a stage that is left unknown soon grows past all use.
  decider_.settle_stages(state_, std::move(stages));
  for (const auto& [slot, value] : arriving) group.values[slot] = value;
  const bool goes_round = target <= group.block;
  if (goes_round) strand().status = Status::Turned;
  if (!state_.has_looped && context_.flow.is_header(target) && !block.phis.empty()) {
    checkpoints_.note_first_facts(state_.knowledge->facts());
    state_.has_looped = true;
  }
  group.block = target;
  group.offset = 0;
  if (context_.flow.is_header(target)) pacing_.note_turn(state_, strand(), goes_round);
  return enter_block();
}

void Scheduler::merge_with(const Strand& sibling) {
  Strand joined = std::move(strand());
  for (const ir::ValueId id : registers_.at(joined.group.block, joined.group.offset).values) {
    Value& value = joined.group.values[context_.slice.slot[id]];
    value = algebra_.select(joined.focus->guard(), value, sibling.group.values[context_.slice.slot[id]]);
  }
  joined.pace = std::min(joined.pace, sibling.pace);
  set_lanes(joined, joined.lanes() | sibling.lanes());
  std::erase_if(state_.strands, [&](const Strand& other) {
    return other.rank == joined.rank && !(other.lanes() & joined.lanes()).empty();
  });
  const std::pair place(joined.rank, joined.focus);
  insert(std::move(joined));
  for (current_ = 0; std::pair(strand().rank, strand().focus) != place;) ++current_;
}

Scheduler::Step Scheduler::wait_for_warp() {
  Strand& own = strand();
  const auto sibling = std::find_if(state_.strands.begin(), state_.strands.end(), [&](const Strand& other) {
    return other.status == Status::InWarp && other.group.position() == own.group.position() && can_merge(own, other);
  });
  if (sibling == state_.strands.end()) {
    own.status = Status::InWarp;
  } else {
    merge_with(*sibling);
  }
  return Step::Interrupted;
}

Scheduler::Step Scheduler::enter_block() {
  Strand& own = strand();
  while (!own.joins.empty() && own.joins.back().block == own.group.block) {
    const auto sibling = std::find_if(state_.strands.begin(), state_.strands.end(), [&](const Strand& other) {
      return other.status == Status::Rejoining && can_merge(own, other);
    });
    if (sibling != state_.strands.end()) {
      merge_with(*sibling);
      enter_block();
      return Step::Interrupted;
    }
    if (own.joins.back().threads != own.focus) {
      own.status = Status::Rejoining;
      return Step::Interrupted;
    }
    own.joins.pop_back();
  }
  return own.status == Status::Running ? Step::Done : Step::Interrupted;
}

bool Scheduler::release_rejoining() {
  const auto found = std::find_if(state_.strands.begin(), state_.strands.end(),
                                  [](const Strand& other) { return other.status == Status::Rejoining; });
  if (found == state_.strands.end()) return false;
  const Strand::Join left = found->joins.back();
  const LaneMask rest = left.threads->lanes() - found->lanes();
  found->joins.pop_back();
  for (Strand& other : state_.strands) {
    for (Strand::Join& join : other.joins) {
      if (other.rank == found->rank && join == left) join.threads = focus_on(rest);
    }
  }
  // The join may be the header of a loop, and every loop must lead to a checkpoint.
  found->status = context_.flow.is_header(left.block) ? Status::Turned : Status::Running;
  current_ = found - state_.strands.begin();
  enter_block();
  return true;
}

void Scheduler::split(const std::vector<LaneMask>& parts, BlockId join) {
  Strand whole = std::move(strand());
  state_.strands.erase(state_.strands.begin() + static_cast<ptrdiff_t>(current_));
  if (state_.strands.size() + parts.size() > kMaxStrands)
    throw values::GiveUp{kernel_.blocks[whole.group.block].exit_site, "its threads take too many different paths"};
  // Warps that wait for another role's whole loop would fall behind, and each distance is a state of its own.
  const auto shares_warp = [&](const LaneMask& part) { return (part.whole_warps() & whole.lanes()) != part; };
  const bool rejoins =
      join < kernel_.blocks.size() && quiet_.reaches_rendezvous[join] &&
      (!quiet_.has_role_loop({whole.group.block + 1, join}) || std::ranges::any_of(parts, shares_warp));
  if (rejoins && (whole.joins.empty() || whole.joins.back().block != join)) whole.joins.push_back({join, whole.focus});
  for (const LaneMask& lanes : parts) {
    Strand part = whole;
    set_lanes(part, lanes);
    insert(std::move(part));
  }
}

Scheduler::Step Scheduler::make_uniform(const std::vector<Value>& values, ir::SiteId site, BlockId join,
                                        bool as_indices) {
  const LaneMask lanes = strand().lanes();
  std::vector<LaneMask> parts = strand().focus->classes(values);
  std::vector<const domain::Atom*> symbols;
  bool has_private_symbol = false;
  for (const Value value : values) {
    domain::for_each_atom(value, [&](const domain::Atom* atom) {
      if (atom->kind != domain::Atom::Kind::Symbol || atom->level == Level::Block) return;
      symbols.push_back(atom);
      has_private_symbol |= atom->level == Level::Thread || atom->birth == 0;
    });
  }
  const bool splits_warps = parts.size() > warps_of(lanes).size();
  if (splits_warps || (has_private_symbol && !is_single(lanes)) || (symbols.empty() && parts.size() == 1))
    throw values::GiveUp{site, "which threads take part in a barrier or copy is not known"};
  if (parts.size() == 1) parts = warps_of(lanes);
  if (parts.size() > 1) {
    split(parts, join);
    return Step::Interrupted;
  }
  domain::Substitution own(algebra_), in_warp(algebra_);
  for (const domain::Atom* symbol : symbols) {
    domain::SymbolSpec spec = domain::Algebra::spec_of(*symbol);
    spec.level = Level::Block;
    if (as_indices && spec.range.within(domain::Range::of_width(32))) spec.index_width = 32;
    const Value common = algebra_.fresh_symbol(spec);
    own.replace(symbol, common);
    if (symbol->level == Level::Warp) in_warp.replace(symbol, common);
  }
  // The rest of the warp must still agree with this strand when they are together again.
  for (Strand& other : state_.strands) {
    if (other.rank != strand().rank || other.lanes().whole_warps() != lanes.whole_warps()) continue;
    domain::Substitution& renamed = &other == &strand() ? own : in_warp;
    for (Value& value : other.group.values) value = value != nullptr ? renamed(value) : nullptr;
  }
  return Step::Interrupted;
}

Scheduler::Step Scheduler::run_quietly(BlockId first, BlockId end) {
  const auto exit_block = static_cast<BlockId>(kernel_.blocks.size());
  if (end < exit_block && !quiet_.reaches_rendezvous[end]) end = exit_block;
  values::World start = world();
  start.groups.push_back(strand().group);
  start.groups[0].known = state_.knowledge->facts();
  std::vector<values::World> ends = interpreter_.run_region({std::move(start)}, {first, end});
  if (ends.empty()) throw DeadEnd();
  const State entry = ends.size() > 1 ? state_ : State();
  const size_t index = current_;
  for (values::World& after : ends) {
    if (&after != ends.data()) decider_.forks.push_back(std::exchange(state_, entry));
    current_ = index;
    state_.tails = std::move(after.tails);
    if (end == exit_block) {
      exit();
      continue;
    }
    if (after.groups.size() != 1 || after.groups[0].block != end || after.groups[0].guard() != strand().focus->guard())
      throw values::GiveUp{kernel_.blocks[first].exit_site, "it is not known which threads get past this point"};
    values::Group& group = strand().group = std::move(after.groups[0]);
    for (const ir::ValueId phi : kernel_.blocks[end].phis) lengths_.name(group, phi);
    std::erase_if(group.known, [](Value fact) { return fact->level != Level::Block; });
    state_.knowledge = decider_.knowledge_of(std::exchange(group.known, {}));
    if (enter_block() == Step::Done && ends.size() == 1) return Step::Done;
  }
  return Step::Interrupted;
}

void Scheduler::exit() {
  const Strand gone = std::move(strand());
  state_.strands.erase(state_.strands.begin() + static_cast<ptrdiff_t>(current_));
  for (Strand& other : state_.strands) {
    if (other.status == Status::InWarp) other.status = Status::Running;
  }
  pacing_.note_exit(state_);
  std::vector<uint32_t> channels;
  for (const auto& [channel, round] : state_.rounds) {
    if (channels_[channel].block == gone.rank && round.threads == 0) channels.push_back(channel);
  }
  for (const uint32_t channel : channels) release_block(channel);
  complete_cluster_barrier();
  if (!state_.living(gone.rank).empty()) return;
  const ir::SiteId end = kernel_.blocks.back().exit_site;
  record({Event::Kind::BlockEnd, ir::kNone, end}, gone);
  for (const values::Allocation& left : state_.allocations) {
    if (left.rank == gone.rank)
      context_.recorder.report({values::Problem::Kind::TensorMisuse,
                                {kernel_[left.instruction].site},
                                "a block may end without freeing its tensor memory"});
  }
  for (const auto& [channel, phase] : state_.phases) {
    if (channels_[channel].block == gone.rank) require_known_end(phase, end);
  }
}

}  // namespace syncprove::roles
