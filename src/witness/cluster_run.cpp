#include "witness/cluster_run.h"

#include <deque>

#include "ir/matrix_descriptor.h"
#include "witness/block_watcher.h"
#include "witness/executor.h"

namespace syncprove::witness {
namespace {

using ir::Instruction;
using ir::kMbarrierBytes;
using ir::Op;
using ir::Space;
using Route = ir::BulkCopy::Route;

constexpr uint32_t kPieceBytes = 16;
constexpr uint64_t kRegisterSets = uint64_t{0x7c} << 48;

bool orders_memory(const Instruction& instruction) {
  return static_cast<ir::Ordering>(instruction.immediate) != ir::Ordering::Relaxed ||
         (instruction.index & ir::kOrdersTensors) != 0;
}

/// Gives one block's part in the run to the cluster's barriers and to the search for hazards.
class ClusterWatcher : public BlockWatcher {
 public:
  ClusterWatcher(const ir::Kernel& kernel, const Inputs& inputs, unsigned rank, ClusterRun& run)
      : BlockWatcher(run.hazards, rank * inputs.block.threads()),
        kernel_(kernel),
        inputs_(inputs),
        rank_(rank),
        rendezvous_(run.rendezvous),
        run_(run) {}

  void touch(const Touch& touch) override {
    if (touch.place.space == Space::Shared)
      rendezvous_.visit({rank_, touch.thread, touch.instruction}, touch.place.block);
    if (touch.place.space == Space::Global) note_global(touch);
    rendezvous_.touch(touch);
    hazards_.touch(touch);
  }
  void fence(unsigned thread, ir::ValueId instruction, uint64_t step) override {
    BlockWatcher::fence(thread, instruction, step);
    run_.has_awaited_grid |=
        kernel_[instruction].op == Op::Fence && (kernel_[instruction].index & ir::kAwaitsGrids) != 0;
  }
  void exit(unsigned thread) override {
    rendezvous_.exit(rank_, thread);
    if (!rendezvous_.is_alive(rank_)) run_.tensor_memory.end_block(rank_);
  }
  bool runs_barriers() const override { return true; }

  Progress run(Executor& executor, ir::ValueId id, unsigned thread) override {
    const Instruction& instruction = kernel_[id];
    const Actor actor{rank_, thread, id};
    operands_.clear();
    for (size_t i = 0; i < instruction.operands.size() && instruction.op != Op::MatrixProduct; ++i)
      operands_.push_back(executor.get(instruction.operands[i], thread));
    switch (instruction.op) {
      case Op::Commit: hazards_.commit(number(thread), static_cast<ir::Queue>(instruction.detail)); break;
      case Op::Wait:
        wait(thread, id, kernel_.sync_points[instruction.index]);
        if (kernel_.sync_points[instruction.index].queue == ir::Queue::Matrix && thread % ir::kWarpSize == 0)
          rendezvous_.meet_in_warpgroup(actor);
        break;
      case Op::ProxyFence: hazards_.proxy_fence(number(thread), instruction.detail == 0); break;
      case Op::RegisterUse: use_registers(executor, actor); break;
      case Op::MatrixRead: return read_matrix(executor, actor);
      case Op::BulkCopy: return bulk_copy(executor, actor);
      case Op::TensorAccess:
      case Op::OperandRead:
      case Op::Allocate:
      case Op::Free:
      case Op::Relinquish: return run_.tensor_memory.run(executor, actor);
      case Op::Signal:
      case Op::PeekPhase:
      case Op::AwaitPhase: return use_mbarrier(executor, actor);
      case Op::CountDown: return count_down(executor, actor);
      case Op::WordBarrier: return Progress::Stuck;
      case Op::Barrier:
      case Op::BarrierArrive: return meet(executor, actor);
      case Op::ClusterArrive:
      case Op::ClusterWait:
        return rendezvous_.cluster_barrier(actor, instruction.op == Op::ClusterArrive, orders_memory(instruction));
      default: break;
    }
    return Progress::Done;
  }

 private:
  void note_global(const Touch& touch) {
    run_.made.try_emplace(touch.instruction, touch);
    if (!run_.has_awaited_grid) run_.early.try_emplace(touch.instruction, touch);
  }

  void use_registers(const Executor& executor, Actor actor) {
    const Instruction& use = kernel_[actor.instruction];
    if (actor.thread % ir::kWarpgroupSize != 0) return;
    const uint64_t place = kRegisterSets + ((uint64_t{use.index} << 16) + number(actor.thread)) * kPieceBytes;
    hazards_.touch({.instruction = actor.instruction,
                    .thread = actor.thread,
                    .place = {Space::Register, place},
                    .bytes = 1,
                    .writes = use.detail != 0,
                    .is_async = use.detail != 0,
                    .step = executor.steps(),
                    .block = rank_},
                   {ir::Queue::Matrix});
  }

  Progress read_matrix(Executor& executor, Actor actor) {
    const Instruction& read = kernel_[actor.instruction];
    if (actor.thread % ir::kWarpgroupSize != 0) return Progress::Done;
    const auto layout = is_unknown(operands_[0])
                            ? std::nullopt
                            : ir::MatrixLayout::decode(operands_[0], {read.index, read.detail != 0});
    if (!layout) return Progress::Stuck;
    for (const int64_t address : layout->pieces((operands_[0] & (ir::kDescriptorStarts - 1)) * ir::kDescriptorUnit)) {
      auto touch = executor.reach(actor.instruction, actor.thread, Space::Shared, address, kPieceBytes);
      if (!touch) return Progress::Stuck;
      touch->is_async = true;
      hazards_.touch(*touch, {ir::Queue::Matrix, true});
    }
    return Progress::Done;
  }

  Progress bulk_copy(Executor& executor, Actor actor) {
    const ir::BulkCopy copy(kernel_[actor.instruction]);
    const auto value_of = [&](ir::ValueId id) { return executor.get(id, actor.thread); };
    int64_t bytes = value_of(copy.bytes);
    if (copy.needs_box) {
      const auto box = inputs_.boxes.of(ir::tensor_map_of(kernel_, copy));
      bytes = box ? int64_t{*box} : kUnknown;
    }
    const int64_t ranks = copy.multicasts ? value_of(copy.ranks) : 1;
    if (bytes < 0 || bytes > INT32_MAX || is_unknown(ranks)) return Progress::Stuck;
    const auto named = copy.to_pair ? executor.reach(actor.instruction, actor.thread, Space::Shared,
                                                     value_of(copy.mbarrier), kMbarrierBytes)
                                    : std::nullopt;
    if (const ir::ValueId address = copy.space(true) == Space::Global ? copy.destination : copy.source;
        address != ir::kNone)
      note_global({actor.instruction, actor.thread, {.address = static_cast<uint64_t>(value_of(address))}});
    if (copy.route == Route::Answer) ++run_.cancelled;
    for (auto rest = static_cast<uint32_t>(ranks); rest != 0; rest &= rest - 1) {
      const auto in_block = [&](int64_t address, unsigned rank) {
        return copy.multicasts && !is_unknown(address) ? Memory::in_peer(address, rank) : address;
      };
      const unsigned target = std::countr_zero(rest);
      if (!copy_once(executor, actor, in_block(value_of(copy.destination), target),
                     in_block(value_of(copy.mbarrier), named ? (target & ~1U) | (named->place.block & 1) : target),
                     bytes))
        return Progress::Stuck;
    }
    return Progress::Done;
  }

  /// The answer to a request to cancel a launch: the clusters that follow in x, and then a refusal.
  int64_t next_cluster() const {
    const int64_t first = inputs_.block_index[0] + int64_t{run_.cancelled} * inputs_.cluster.extent[0];
    return first < inputs_.grid.extent[0] ? first : -1;
  }

  bool copy_once(Executor& executor, Actor actor, int64_t destination, int64_t mbarrier, uint32_t bytes) {
    const ir::BulkCopy copy(kernel_[actor.instruction]);
    std::optional<Touch> signalled;
    std::optional<Ending> ending = Ending{ir::Queue::Bulk};
    if (copy.signals()) {
      signalled = executor.reach(actor.instruction, actor.thread, Space::Shared, mbarrier, kMbarrierBytes);
      ending = signalled ? rendezvous_.ending_on(actor, signalled->place) : std::nullopt;
    }
    if (!ending) return false;
    ending->by_async_proxy = copy.by_async_proxy();
    if (auto map = copy.is_tensor && writes_maps_
                       ? executor.reach(actor.instruction, actor.thread, Space::Generic,
                                        executor.get(copy.map(), actor.thread), ir::kTensorMapBytes)
                       : std::nullopt) {
      map->is_async = true;
      hazards_.touch(*map, *ending);
    }
    for (const bool writes : {false, true}) {
      const std::optional<Space> space = copy.space(writes);
      if (!space || (space == Space::Global && copy.is_tensor)) continue;
      auto touch = executor.reach(actor.instruction, actor.thread, *space,
                                  writes ? destination : executor.get(copy.source, actor.thread), bytes);
      if (!touch) return false;
      touch->writes = writes;
      touch->is_async = copy.route != Route::Fill;
      if (writes) executor.scramble(*touch);
      if (copy.route == Route::Fill) std::tie(touch->is_store, touch->value) = std::pair(true, 0);
      if (copy.route == Route::Answer) executor.put(*touch, next_cluster());
      rendezvous_.touch(*touch);
      hazards_.touch(*touch, *ending);
    }
    return !signalled || rendezvous_.signal(actor, signalled->place, ir::Signal::Deliver, bytes, false);
  }

  Progress use_mbarrier(Executor& executor, Actor actor) {
    const Instruction& instruction = kernel_[actor.instruction];
    if (operands_.size() > 2 && is_unknown(operands_[2])) return Progress::Stuck;
    const bool is_skipped = instruction.op == Op::AwaitPhase && operands_.size() > 2 && operands_[2] != 0;
    const auto mbarrier = executor.reach(actor.instruction, actor.thread, Space::Shared, operands_[0], kMbarrierBytes);
    if (!mbarrier || is_unknown(operands_[1])) return Progress::Stuck;
    // In another schedule the test fails, and the thread waits here.
    if (is_skipped)
      return rendezvous_.has_ended(actor, mbarrier->place, operands_[1]) == true
                 ? rendezvous_.await_phase(actor, mbarrier->place, operands_[1], false)
                 : Progress::Done;
    if (instruction.op == Op::PeekPhase) {
      const std::optional<bool> has_ended = rendezvous_.has_ended(actor, mbarrier->place, operands_[1]);
      if (has_ended) executor.set(actor.instruction, actor.thread, *has_ended ? 1 : 0);
      if (has_ended != true) return has_ended ? Progress::Done : Progress::Stuck;
    }
    if (instruction.op != Op::Signal)
      return rendezvous_.await_phase(actor, mbarrier->place, operands_[1], orders_memory(instruction));
    if (operands_.size() > 2) return multicast(executor, actor);
    const auto token = rendezvous_.signal(actor, mbarrier->place, static_cast<ir::Signal>(instruction.detail),
                                          operands_[1], orders_memory(instruction));
    if (token) executor.set(actor.instruction, actor.thread, *token);
    return token ? Progress::Done : Progress::Stuck;
  }

  Progress multicast(Executor& executor, Actor actor) {
    for (auto rest = static_cast<uint32_t>(operands_[2]); rest != 0; rest &= rest - 1) {
      const auto target = executor.reach(actor.instruction, actor.thread, Space::Shared,
                                         Memory::in_peer(operands_[0], std::countr_zero(rest)), kMbarrierBytes);
      if (!target || !rendezvous_.signal(actor, target->place, ir::Signal::ArriveAfterProducts, 1, false))
        return Progress::Stuck;
    }
    return Progress::Done;
  }

  Progress count_down(Executor& executor, Actor actor) {
    const auto counter = executor.reach(actor.instruction, actor.thread, kernel_[actor.instruction].memory.space,
                                        operands_[0], ir::kCellBytes);
    const int64_t old = counter ? executor.count_down(*counter) : kUnknown;
    if (is_unknown(old)) return Progress::Stuck;
    for (size_t i = 1; old == 1 && i < operands_.size(); ++i) {
      const auto ended = executor.reach(actor.instruction, actor.thread, Space::Shared, operands_[i], kMbarrierBytes);
      if (!ended || !rendezvous_.signal(actor, ended->place, ir::Signal::Invalidate, 0, false)) return Progress::Stuck;
    }
    return Progress::Done;
  }

  Progress meet(Executor& executor, Actor actor) {
    if (is_unknown(operands_[0]) || is_unknown(operands_[1])) return Progress::Stuck;
    std::array<int64_t, 2> votes{operands_.size() > 2 ? operands_[2] : 0};
    const Progress progress = rendezvous_.barrier(actor, operands_[0], operands_[1], votes);
    if (progress == Progress::Done) executor.reduce(actor.instruction, actor.thread, votes[0], votes[1]);
    return progress;
  }

  const ir::Kernel& kernel_;
  const Inputs& inputs_;
  unsigned rank_;
  Rendezvous& rendezvous_;
  ClusterRun& run_;
  const bool writes_maps_ = ir::writes_tensor_maps(kernel_);
  std::vector<int64_t> operands_;
};

unsigned blocks_of(const ir::Kernel& kernel, const Inputs& inputs) {
  return ir::reaches_peers(kernel) ? inputs.cluster.threads() : 1;
}

}  // namespace

ClusterRun::ClusterRun(const ir::Kernel& kernel, const ir::ControlFlow& flow, const Inputs& inputs,
                       const std::vector<bool>& watched, uint64_t max_steps)
    : hazards(kernel, watched, inputs.block.threads(), blocks_of(kernel, inputs)),
      rendezvous(kernel, inputs.block.threads(), blocks_of(kernel, inputs), hazards),
      tensor_memory(blocks_of(kernel, inputs), hazards, rendezvous) {
  std::deque<ClusterWatcher> blocks;
  std::vector<Observer*> observers(blocks_of(kernel, inputs));
  for (Observer*& observer : observers) observer = &blocks.emplace_back(kernel, inputs, blocks.size(), *this);
  outcome = run_blocks(kernel, flow, inputs, observers, max_steps);
  if (outcome.all_wait) rendezvous.report_deadlock();
}

}  // namespace syncprove::witness
