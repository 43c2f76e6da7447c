#include "witness/hazards.h"

#include <algorithm>

#include "ir/async.h"
#include "ir/tensor_memory.h"

namespace syncprove::witness {
namespace {

using ir::Queue;

constexpr uint64_t kHazardChunkBytes = 16;
/// More than a chunk has bytes, or a pass over single bytes would drop each record just before it is needed.
constexpr size_t kMaxHazardsPerChunk = 20;

}  // namespace

Hazards::Hazards(const ir::Kernel& kernel, const std::vector<bool>& watched, unsigned threads_per_block,
                 unsigned blocks)
    : kernel_(kernel),
      watched_(watched),
      threads_per_block_(threads_per_block),
      clocks_(threads_per_block * blocks),
      threads_(size_t{threads_per_block} * blocks) {}

void Hazards::wait(unsigned thread, const ir::SyncPoint& wait) {
  Groups& groups = groups_of(thread, wait.queue);
  const auto done = static_cast<size_t>(std::max<int64_t>(groups.committed - wait.count, 0));
  const uint32_t time = clocks_.now(thread).time;
  groups.read_at.resize(std::max(groups.read_at.size(), done), time);
  if (!wait.reads_only) groups.ended_at.resize(std::max(groups.ended_at.size(), done), time);
}

void Hazards::tie(unsigned thread, Queue queue, uint32_t channel, uint32_t phase) {
  threads_[thread].ties.push_back({serial_, queue, channel, phase});
  if (queue != Queue::TensorCore) return;
  for (const unsigned other : threads_[thread].continued)
    threads_[other].ties.push_back({serial_, queue, channel, phase});
}

void Hazards::proxy_fence(unsigned thread, bool covers_cluster) {
  threads_[thread].in_block = {clocks_.tick(thread), clocks_.view(thread)};
  if (covers_cluster) threads_[thread].in_cluster = threads_[thread].in_block;
}

std::optional<Stamp> Hazards::awaited_by(unsigned thread, const Record& record) const {
  const Groups& groups = threads_[thread].groups[static_cast<size_t>(record.ending.queue)];
  const std::vector<uint32_t>& times = record.touch.writes ? groups.ended_at : groups.read_at;
  return record.group < std::ssize(times) ? std::optional(Stamp{thread, times[record.group]}) : std::nullopt;
}

bool Hazards::is_ordered(const Record& record, unsigned thread) const {
  const Touch& touch = record.touch;
  if (has_fenced_ && polled_at_ > record.serial) return true;
  const ir::Instruction& step = kernel_[touch.instruction];
  if (step.memory.is_collective && record.stamp.agent / ir::kWarpSize == thread / ir::kWarpSize) return true;
  if (!touch.is_async) return clocks_.is_before(record.stamp, thread);
  if (record.ending.queue == Queue::Mbarrier)
    return clocks_.has_seen(thread, record.ending.channel, record.ending.phase);
  const unsigned makers = !record.ending.has_group()        ? 0
                          : step.op == ir::Op::MatrixRead   ? ir::kWarpgroupSize
                          : step.op == ir::Op::TensorAccess ? ir::kWarpSize
                                                            : 1;
  for (unsigned other = record.stamp.agent; other < record.stamp.agent + makers; ++other) {
    const auto end = other < threads_.size() ? awaited_by(other, record) : std::nullopt;
    if (end && clocks_.is_before(*end, thread)) return true;
  }
  const std::vector<Tie>& ties = threads_[record.stamp.agent].ties;
  for (auto tie = ties.rbegin(); tie != ties.rend() && tie->serial >= record.serial; ++tie) {
    if (tie->queue == record.ending.queue && clocks_.has_seen(thread, tie->channel, tie->phase)) return true;
  }
  return false;
}

bool Hazards::is_pipelined(const Record& earlier, const Record& later) const {
  const Touch &first = earlier.touch, &second = later.touch;
  if (first.place.space != ir::Space::Tensor) return false;
  if (!first.is_async && !second.is_async) return true;
  return first.is_async && second.is_async && clocks_.is_before(earlier.stamp, thread_of(second)) &&
         ir::order_of(kernel_, first.instruction, second.instruction,
                      first.place.address == second.place.address && first.bytes == second.bytes) !=
             ir::TensorOrder::None;
}

/// Only each thread's last fence is kept, so one that follows the access counts wherever the issuer is.
bool Hazards::may_be_fenced(const Record& record) const {
  const auto fence_of = [&](unsigned thread) -> const Fence& {
    return thread / threads_per_block_ == record.touch.place.block ? threads_[thread].in_block
                                                                   : threads_[thread].in_cluster;
  };
  if (fence_of(record.stamp.agent).stamp.time > record.stamp.time) return true;
  for (unsigned thread = 0; thread < threads_.size(); ++thread) {
    if (fence_of(thread).view != nullptr && Clocks::knows(fence_of(thread).view, record.stamp)) return true;
  }
  return false;
}

void Hazards::compare(const Record& earlier, const Record& later) {
  const Touch &first = earlier.touch, &second = later.touch;
  const bool overlap = first.place.space == second.place.space &&
                       first.place.address < second.place.address + second.bytes &&
                       second.place.address < first.place.address + first.bytes;
  if ((!first.writes && !second.writes) || !overlap || last_in_order_ == std::pair(earlier.serial, later.serial) ||
      ((first.instruction == second.instruction || first.is_async || second.is_async) &&
       are_atomic(kernel_, first, second)) ||
      (first.place.space == ir::Space::Register && second.is_async))
    return;
  last_in_order_ = {earlier.serial, later.serial};
  const bool at_once = first.step == second.step && first.block == second.block;
  // The lane that names a row of a matrix is not the one that moves it.
  const bool by_warp = kernel_[first.instruction].memory.by_warp || kernel_[second.instruction].memory.by_warp;
  const bool by_neighbour = by_warp && !first.is_async && thread_of(first) == thread_of(second);
  if (!is_ordered(earlier, thread_of(second) ^ (by_neighbour ? 1 : 0))) {
    if (is_pipelined(earlier, later)) {
      if (first.is_async && earlier.stamp.agent != later.stamp.agent)
        threads_[later.stamp.agent].continued.insert(earlier.stamp.agent);
      return;
    }
    const bool has_group = first.is_async && earlier.ending.has_group();
    const bool in_flight = first.is_async && !at_once && (!has_group || !awaited_by(earlier.stamp.agent, earlier));
    const int64_t age =
        has_group ? groups_of(earlier.stamp.agent, earlier.ending.queue).committed - earlier.group - 1 : -1;
    const auto badness = [](const Race& one) { return std::pair(!one.stores_agree(), one.crosses_warps()); };
    const Race race{first, second, in_flight, age};
    const auto [entry, is_new] = races_.try_emplace({first.instruction, second.instruction, in_flight}, race);
    if (!is_new && badness(race) > badness(entry->second)) entry->second = race;
  } else if (later.ending.by_async_proxy && first.writes && !first.is_async && !earlier.is_overwritten &&
             first.place.space == ir::Space::Shared && !may_be_fenced(earlier)) {
    unfenced_.try_emplace({first.instruction, second.instruction, false}, Race{first, second});
  }
}

void Hazards::touch(const Touch& touch, Ending ending) {
  const ir::Instruction& instruction = kernel_[touch.instruction];
  const unsigned thread = thread_of(touch);
  ++serial_;
  if (instruction.memory.strength != ir::Strength::Weak && instruction.op != ir::Op::Store) polled_at_ = serial_;
  if (!watched_[touch.instruction] || touch.bytes == 0) return;
  const Record record{touch, ending, clocks_.now(thread),
                      ending.has_group() ? groups_of(thread, ending.queue).committed : 0, serial_};
  if (touch.is_async && touch.place.space == ir::Space::Shared) last_copies_[touch.instruction] = record;
  for (uint64_t chunk = touch.place.address / kHazardChunkBytes;
       chunk <= (touch.place.address + touch.bytes - 1) / kHazardChunkBytes; ++chunk) {
    std::vector<Record>& records = by_chunk_[chunk];
    for (Record& old : records) {
      compare(old, record);
      old.is_overwritten |= touch.writes && touch.place.address <= old.touch.place.address &&
                            touch.place.address + touch.bytes >= old.touch.place.address + old.touch.bytes;
    }
    const auto is_alike = [&](const Record& old) {
      return old.touch.instruction == touch.instruction && old.touch.place.address == touch.place.address &&
             old.stamp.agent / ir::kWarpSize == thread / ir::kWarpSize;
    };
    auto replaced = std::find_if(records.begin(), records.end(), is_alike);
    if (replaced == records.end() && records.size() == kMaxHazardsPerChunk) replaced = records.begin();
    if (replaced != records.end()) records.erase(replaced);
    records.push_back(record);
  }
}

std::optional<unsigned> Hazards::abandons(ir::ValueId copy) const {
  const auto last = last_copies_.find(copy);
  if (last == last_copies_.end()) return std::nullopt;
  for (unsigned thread = 0; thread < threads_.size(); ++thread) {
    if (is_ordered(last->second, thread)) return std::nullopt;
  }
  return last->second.touch.thread;
}

}  // namespace syncprove::witness
