#include "witness/machine.h"

#include <algorithm>
#include <bit>
#include <deque>

#include "witness/executor.h"

namespace syncprove::witness {
namespace {

using ir::BlockId;
using ir::Op;

class Machine {
 public:
  Machine(const ir::Kernel& kernel, const ir::ControlFlow& flow, const Inputs& inputs, Memory& memory, unsigned rank,
          Observer& observer, Outcome& outcome)
      : kernel_(kernel),
        flow_(flow),
        memory_(memory),
        observer_(observer),
        outcome_(outcome),
        executor_(kernel, inputs, memory, rank, observer, outcome),
        threads_(inputs.block.threads()) {}

  /// Returns false if no thread can go on. Lanes that can go on together do so first, which keeps the block in
  /// lockstep.
  bool step() {
    return release_warps() || (observer_.runs_barriers() && retry_blocked()) || run_earliest() || release_barrier();
  }
  bool has_ended() const { return count(State::Exited) == threads_.size(); }
  bool is_stuck() const { return count(State::Stuck) > 0; }

 private:
  enum class State : uint8_t { Running, InWarpOperation, AtBarrier, Blocked, Stuck, Exited };
  struct Thread {
    BlockId block = 0;
    uint32_t offset = 0;
    State state = State::Running;
  };

  size_t count(State state) const {
    return std::count_if(threads_.begin(), threads_.end(), [&](const Thread& thread) { return thread.state == state; });
  }
  ir::ValueId instruction_of(unsigned thread) const {
    return kernel_.blocks[threads_[thread].block].body[threads_[thread].offset];
  }
  int64_t operand(unsigned thread, size_t index) const {
    return executor_.get(kernel_[instruction_of(thread)].operands[index], thread);
  }
  void resume(unsigned thread) {
    threads_[thread] = {threads_[thread].block, threads_[thread].offset + 1, State::Running};
  }

  bool retry_blocked() {
    bool any = false;
    for (unsigned id = 0; id < threads_.size(); ++id) {
      if (threads_[id].state != State::Blocked) continue;
      const Progress progress = executor_.execute(instruction_of(id), id);
      if (progress == Progress::Done) resume(id);
      if (progress == Progress::Stuck) threads_[id].state = State::Stuck;
      any |= progress != Progress::Blocked;
    }
    return any;
  }

  bool run_earliest() {
    std::vector<unsigned>& active = active_;
    active.clear();
    Thread at;
    for (unsigned id = 0; id < threads_.size(); ++id) {
      const Thread& thread = threads_[id];
      if (thread.state != State::Running) continue;
      const auto order = std::tie(thread.block, thread.offset) <=> std::tie(at.block, at.offset);
      if (active.empty() || order < 0) {
        at = thread;
        active.assign(1, id);
      } else if (order == 0) {
        active.push_back(id);
      }
    }
    outcome_.steps += threads_.size() / 4 + 1;
    if (active.empty()) return false;
    const std::vector<ir::ValueId>& body = kernel_.blocks[at.block].body;
    for (; at.offset < body.size() && outcome_.is_valid() && !active.empty(); ++at.offset) {
      const Op op = kernel_[body[at.offset]].op;
      if ((op == Op::Barrier && !observer_.runs_barriers()) || op == Op::WarpBarrier || op == Op::Meet ||
          ir::is_exchange(op)) {
        at.state = op == Op::Barrier ? State::AtBarrier : State::InWarpOperation;
        some_in_warp_operation_ |= op != Op::Barrier;
        for (const unsigned id : active) threads_[id] = at;
        return true;
      }
      outcome_.steps += active.size();
      if (op == Op::Unsupported && pass_unknown(kernel_[body[at.offset]], active.size())) continue;
      if (!ir::has_effect(op)) {
        executor_.compute_together(body[at.offset], active);
        continue;
      }
      std::erase_if(active, [&](unsigned id) {
        const Progress progress = executor_.execute(body[at.offset], id);
        if (progress != Progress::Done)
          threads_[id] = {at.block, at.offset, progress == Progress::Blocked ? State::Blocked : State::Stuck};
        return progress != Progress::Done;
      });
      // Those whom this has let go must see it before anything else changes, and go on together with these.
      if (ir::is_rendezvous(kernel_[body[at.offset]])) {
        for (const unsigned id : active) threads_[id] = {at.block, at.offset + 1};
        return true;
      }
    }
    if (!active.empty()) leave_block(at.block, active);
    return true;
  }

  /// An instruction that is not modelled may be a barrier, and may write anything. If the whole block runs it together,
  /// what follows is as good as the start of a run on unknown data.
  bool pass_unknown(const ir::Instruction& unknown, size_t threads) {
    if (static_cast<ir::Ignorance>(unknown.detail) != ir::Ignorance::NoJump || observer_.runs_barriers() ||
        threads + count(State::Exited) != threads_.size())
      return false;
    memory_.forget();
    observer_.order_all();
    return true;
  }

  void leave_block(BlockId from, ThreadList leaving) {
    const ir::Block& block = kernel_.blocks[from];
    if (block.exit == ir::Block::Exit::Trap && outcome_.is_valid()) outcome_.end = Outcome::End::Trapped;
    for (std::vector<unsigned>& side : sides_) side.clear();
    for (const unsigned id : leaving) {
      if (block.successors.empty()) {
        threads_[id].state = State::Exited;
        executor_.note_exit(id);
        observer_.exit(id);
        continue;
      }
      const int64_t condition = block.exit == ir::Block::Exit::Jump ? 1 : executor_.get(block.condition, id);
      is_unknown(condition) ? skip_branch(id, condition) : sides_[condition != 0 ? 0 : 1].push_back(id);
    }
    for (size_t side = 0; side < sides_.size(); ++side) {
      if (sides_[side].empty()) continue;
      const ir::Block& next = kernel_.blocks[block.successors[side]];
      executor_.registers().enter(kernel_, next, std::ranges::find(next.predecessors, from) - next.predecessors.begin(),
                                  sides_[side]);
      outcome_.steps += next.phis.size() * sides_[side].size();
      for (const unsigned id : sides_[side]) threads_[id] = {block.successors[side]};
    }
  }

  /// A branch on an unknown value can be passed if its arms only compute: whichever is taken, the rest is the same.
  void skip_branch(unsigned id, int64_t condition) {
    Thread& thread = threads_[id];
    const BlockId join = flow_.post_dominator[thread.block];
    thread.state = State::Stuck;
    if (join <= thread.block || join >= kernel_.blocks.size()) return;
    for (BlockId block = thread.block; block < join; ++block) {
      const ir::Block& inside = kernel_.blocks[block];
      const auto escapes = [&](BlockId next) { return next <= thread.block || next > join; };
      const auto acts = [&](ir::ValueId step) {
        return ir::has_effect(kernel_[step].op) && kernel_[step].op != Op::Load;
      };
      if (inside.successors.empty() || std::any_of(inside.successors.begin(), inside.successors.end(), escapes) ||
          (block != thread.block && std::any_of(inside.body.begin(), inside.body.end(), acts))) {
        return;
      }
    }
    for (BlockId block = thread.block + 1; block <= join; ++block) {
      for (const ir::ValueId phi : kernel_.blocks[block].phis)
        executor_.set(phi, id, unknown_named(mix(condition, phi)));
      if (block == join) break;
      for (const ir::ValueId step : kernel_.blocks[block].body)
        executor_.set(step, id, unknown_named(mix(condition, step)));
      outcome_.steps += kernel_.blocks[block].body.size();
    }
    thread = {join};
  }

  /// The lanes that a waiting thread needs and that have not exited; 0 if its mask is unknown or leaves it out.
  uint32_t members_of(unsigned id) const {
    const int64_t mask = operand(id, kernel_[instruction_of(id)].operands.size() - 1);
    uint32_t members = is_unknown(mask) ? 0 : static_cast<uint32_t>(mask);
    for (unsigned lane = 0, first = id / 32 * 32; lane < 32; ++lane) {
      if (first + lane >= threads_.size() || threads_[first + lane].state == State::Exited) members &= ~(1U << lane);
    }
    return (members >> id % 32 & 1) != 0 ? members : 0;
  }

  bool is_at(unsigned id, Op op) const {
    return id < threads_.size() && threads_[id].state == State::InWarpOperation && kernel_[instruction_of(id)].op == op;
  }

  /// Whether the other lane waits for the same meeting.
  bool joins_meeting(unsigned id, unsigned other) const {
    if (!is_at(other, Op::Meet) || operand(other, 0) != 1 || operand(other, 1) != operand(id, 1)) return false;
    const ir::Instruction &own = kernel_[instruction_of(id)], &theirs = kernel_[instruction_of(other)];
    return &own == &theirs || (own.detail == 0 && theirs.detail == 0 && own.immediate == theirs.immediate);
  }

  bool release_meeting(unsigned id) {
    const ir::ValueId meet = instruction_of(id);
    const int64_t guard = operand(id, 0), mask = operand(id, 1);
    const auto fail = [&](BarrierFault::Kind kind, unsigned other) {
      if (!outcome_.barrier_fault) outcome_.barrier_fault = {kind, {meet, meet}, {id, other}};
      threads_[id].state = State::Stuck;
      return true;
    };
    if (guard != 1 || is_unknown(mask)) {
      resume(id);
      return true;
    }
    if ((mask >> id % 32 & 1) == 0) return fail(BarrierFault::Kind::OutsideMask, id);
    uint32_t present = 0;
    for (auto rest = static_cast<uint32_t>(mask); rest != 0; rest &= rest - 1) {
      const unsigned other = id / 32 * 32 + std::countr_zero(rest);
      if (other >= threads_.size() || threads_[other].state == State::Exited) {
        if (kernel_[meet].detail != 0) return fail(BarrierFault::Kind::PartOfWarp, other);
      } else if (joins_meeting(id, other)) {
        present |= 1U << other % 32;
      } else {
        const bool disagrees = is_at(other, Op::Meet) && instruction_of(other) == meet && operand(other, 0) == 1 &&
                               !is_unknown(operand(other, 1));
        return disagrees && fail(BarrierFault::Kind::DifferentMasks, other);
      }
    }
    for (; present != 0; present &= present - 1) resume(id / 32 * 32 + std::countr_zero(present));
    return true;
  }

  int64_t reduce(std::span<const unsigned> lanes) const {
    const auto kind = static_cast<ir::AtomicOp>(kernel_[instruction_of(lanes[0])].detail);
    int64_t result = operand(lanes[0], 0);
    for (const unsigned lane : lanes.subspan(1)) result = apply_atomic(kind, 32, result, operand(lane, 0), 0);
    return result;
  }

  bool release_warp_operation(unsigned id) {
    const Op op = kernel_[instruction_of(id)].op;
    if (op == Op::Meet) return release_meeting(id);
    const uint32_t members = members_of(id);
    std::vector<unsigned>& lanes = lanes_;
    lanes.clear();
    for (uint32_t rest = members; rest != 0; rest &= rest - 1) {
      const unsigned other = id / 32 * 32 + std::countr_zero(rest);
      if (threads_[other].state != State::InWarpOperation || kernel_[instruction_of(other)].op != op) return false;
      lanes.push_back(other);
    }
    if (members == 0 && op == Op::WarpBarrier) threads_[id].state = State::Stuck;
    if (members == 0 && op != Op::WarpBarrier) lanes.push_back(id);
    // If every thread says no, it does not matter which of them vote.
    const bool is_void = op == Op::Ballot && operand(id, 0) == 0 &&
                         executor_.registers().is_common(kernel_[instruction_of(id)].operands[0]);
    int64_t votes = is_void ? 0 : members == 0 ? kUnknown : op == Op::WarpReduce ? reduce(lanes) : 0;
    for (const unsigned lane : lanes) {
      if (op != Op::Ballot) break;
      const int64_t vote = operand(lane, 0);
      votes = is_unknown(votes) || is_unknown(vote) ? unknown_named(mix(votes, vote))
                                                    : ir::wrap(votes | vote << lane % 32, 32);
    }
    for (const unsigned lane : lanes) {
      const int64_t source = op == Op::Shuffle ? operand(lane, 1) : kUnknown;
      const bool takes_part = !is_unknown(source) && (members >> (source & 31) & 1) != 0;
      if (op == Op::WarpBarrier) break;
      executor_.set(instruction_of(lane), lane,
                    op == Op::Ballot || op == Op::WarpReduce ? votes
                    : op == Op::Elect && members != 0        ? ir::elected_lane(members, 0)
                    : takes_part                             ? operand(id / 32 * 32 + (source & 31), 0)
                                                             : kUnknown);
    }
    if (op == Op::WarpBarrier) observer_.warp_barrier(id / 32, members);
    for (const unsigned lane : lanes) resume(lane);
    outcome_.steps += 2 * lanes.size();
    return true;
  }

  bool release_warps() {
    if (!some_in_warp_operation_) return false;
    bool released = false;
    for (unsigned id = 0; id < threads_.size(); ++id) {
      if (threads_[id].state == State::InWarpOperation) released |= release_warp_operation(id);
    }
    some_in_warp_operation_ = count(State::InWarpOperation) > 0;
    return released;
  }

  void report(BarrierFault::Kind kind, unsigned first, unsigned second, std::optional<BarrierFault>& into) const {
    if (!into) into = {kind, {instruction_of(first), instruction_of(second)}, {first, second}};
  }

  /// When no thread can go on.
  void find_stuck_warp_operation() {
    for (unsigned id = 0; id < threads_.size(); ++id) {
      const bool meets = is_at(id, Op::Meet);
      if (!meets && !is_at(id, Op::WarpBarrier)) continue;
      for (uint32_t rest = members_of(id); rest != 0; rest &= rest - 1) {
        const unsigned other = id / 32 * 32 + std::countr_zero(rest);
        const bool is_held =
            threads_[other].state == State::AtBarrier ||
            (meets && (is_at(other, Op::WarpBarrier) || (is_at(other, Op::Meet) && !joins_meeting(id, other))));
        if (is_held)
          report(meets ? BarrierFault::Kind::MeetingStuck : BarrierFault::Kind::WarpBarrierStuck, id, other,
                 outcome_.barrier_fault);
      }
    }
  }

  /// Returns false if the threads can never meet.
  bool check_meeting(const std::vector<unsigned>& waiting) {
    const auto is_aligned = [&](unsigned id) { return kernel_.sync_points[kernel_[instruction_of(id)].index].aligned; };
    if (mismatch_ && waiting.size() < threads_at_mismatch_ && !outcome_.barrier_fault)
      outcome_.barrier_fault = mismatch_;
    for (size_t i = 0; i < waiting.size(); ++i) {
      const unsigned id = waiting[i], before = waiting[i == 0 ? 0 : i - 1];
      if (is_unknown(operand(id, 0)) || (operand(id, 1) != 0 && operand(id, 1) != static_cast<int64_t>(waiting.size())))
        return false;
      if (operand(id, 0) != operand(before, 0)) {
        report(BarrierFault::Kind::DifferentIds, before, id, outcome_.barrier_fault);
        return false;
      }
      if (instruction_of(id) == instruction_of(before) || !(is_aligned(id) || is_aligned(before))) continue;
      if (id / 32 == before / 32) report(BarrierFault::Kind::SplitWarp, before, id, outcome_.barrier_fault);
      if (!mismatch_) threads_at_mismatch_ = waiting.size();
      report(BarrierFault::Kind::UnequalCounts, before, id, mismatch_);
    }
    return true;
  }

  bool release_barrier() {
    if (count(State::Stuck) > 0) return false;
    if (some_in_warp_operation_) find_stuck_warp_operation();
    std::vector<unsigned> waiting;
    for (unsigned id = 0; id < threads_.size(); ++id) {
      if (threads_[id].state == State::AtBarrier) waiting.push_back(id);
    }
    if (some_in_warp_operation_ || waiting.empty() || !check_meeting(waiting)) return false;
    int64_t yes = 0;
    for (const unsigned id : waiting)
      yes = is_unknown(yes) || is_unknown(operand(id, 2)) ? kUnknown : yes + operand(id, 2);
    for (const unsigned id : waiting) {
      executor_.reduce(instruction_of(id), id, yes, std::ssize(waiting));
      resume(id);
    }
    outcome_.steps += waiting.size();
    observer_.barrier();
    return true;
  }

  const ir::Kernel& kernel_;
  const ir::ControlFlow& flow_;
  Memory& memory_;
  Observer& observer_;
  Outcome& outcome_;
  Executor executor_;
  std::vector<Thread> threads_;
  std::vector<unsigned> active_, lanes_;
  std::array<std::vector<unsigned>, 2> sides_;
  bool some_in_warp_operation_ = false;
  /// Whole warps met at different barriers. That is a fault only if some of them then run out of barriers.
  std::optional<BarrierFault> mismatch_;
  size_t threads_at_mismatch_ = 0;
};

}  // namespace

Outcome run_block(const ir::Kernel& kernel, const ir::ControlFlow& flow, const Inputs& inputs, Observer& observer,
                  uint64_t max_steps) {
  return run_blocks(kernel, flow, inputs, std::array{&observer}, max_steps);
}

Outcome run_blocks(const ir::Kernel& kernel, const ir::ControlFlow& flow, const Inputs& inputs,
                   std::span<Observer* const> observers, uint64_t max_steps) {
  Outcome outcome;
  Memory memory(kernel, inputs);
  std::deque<Machine> machines;
  for (Observer* observer : observers)
    machines.emplace_back(kernel, flow, inputs, memory, machines.size(), *observer, outcome);
  bool moves = true;
  while (moves && outcome.end == Outcome::End::Finished) {
    if (outcome.steps > max_steps) outcome.end = Outcome::End::Stopped;
    moves = false;
    for (Machine& machine : machines) moves |= machine.step();
  }
  if (outcome.end == Outcome::End::Finished &&
      !std::all_of(machines.begin(), machines.end(), [](const Machine& one) { return one.has_ended(); })) {
    outcome.end = Outcome::End::Stopped;
    outcome.all_wait =
        std::none_of(machines.begin(), machines.end(), [](const Machine& one) { return one.is_stuck(); });
  }
  outcome.static_bytes_written = memory.static_bytes_written();
  return outcome;
}

}  // namespace syncprove::witness
