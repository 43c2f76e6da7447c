#include "witness/hazards.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "ir/async.h"
#include "ir/tensor_memory.h"

namespace syncprove::witness {
namespace {

using ir::Queue;

constexpr unsigned kWordBits = 2, kVectorBits = 4;
/// More than a chunk has bytes, or a pass over single bytes would drop each record just before it is needed.
constexpr size_t kMaxRecordsPerChunk = 32;
/// Of one instruction and address. Two lanes of a warp are enough to race with any third, and warps without roles all
/// synchronize alike.
constexpr size_t kMaxAlikeInWarp = 2, kMaxAlikeInBlock = 3, kMaxAlikeAmongRoles = 20;

}  // namespace

Hazards::Hazards(const ir::Kernel& kernel, const std::vector<bool>& watched, unsigned threads_per_block,
                 unsigned blocks)
    : kernel_(kernel),
      watched_(watched),
      threads_per_block_(threads_per_block),
      clocks_(threads_per_block * blocks),
      threads_(size_t{threads_per_block} * blocks),
      chunk_bits_(kVectorBits),
      fenced_at_(threads_.size() / ir::kWarpSize + 1) {}

Hazards::Hazards(const ir::Kernel& kernel, const std::vector<bool>& watched, unsigned threads)
    : Hazards(kernel, watched, threads, 1) {
  has_channels_ = watches_global_writes_ = false;
  int64_t vectors_over_scalars = 0;
  for (ir::ValueId id = 0; id < watched.size(); ++id) {
    const ir::Instruction& step = kernel[id];
    if (!watched[id] || !ir::is_access(step.op)) continue;
    watches_global_writes_ |= step.op != ir::Op::Load && step.memory.space != ir::Space::Shared;
    if (step.memory.space == ir::Space::Shared) vectors_over_scalars += step.memory.bytes >= 1U << kVectorBits ? 4 : -1;
  }
  if (vectors_over_scalars <= 0) chunk_bits_ = kWordBits;
}

void Hazards::meet_all() {
  std::vector<unsigned> living;
  for (unsigned thread = 0; thread < threads_.size(); ++thread) {
    if (!threads_[thread].has_exited) living.push_back(thread);
  }
  clocks_.meet(living);
  known_to_all_ = clocks_.view(living.front());
  ++barriers_;
}

void Hazards::meet_in_warp(unsigned first_thread, uint32_t lanes) {
  std::vector<unsigned> members;
  for (; lanes != 0; lanes &= lanes - 1) members.push_back(first_thread + std::countr_zero(lanes));
  clocks_.meet(members);
}

void Hazards::forget_all() {
  shared_chunks_.clear();
  other_chunks_.clear();
  last_copies_.clear();
}

void Hazards::fence(unsigned thread, uint64_t step) {
  has_fenced_ = true;
  fenced_at_[thread / ir::kWarpSize] = step;
}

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

/// A fence and a strong read may make up a release and an acquire. Through a channel, any warp may fence for another.
bool Hazards::may_be_released(const Record& record) const {
  if (!has_fenced_ || polled_at_ < record.touch.step) return false;
  return has_channels_ || (fenced_at_[record.stamp.agent / ir::kWarpSize] >= record.touch.step &&
                           (!record.touch.is_async || awaited_by(record.stamp.agent, record)));
}

bool Hazards::is_ordered(const Record& record, unsigned thread) const {
  const Touch& touch = record.touch;
  if (may_be_released(record)) return true;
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
  const bool by_neighbour =
      by_warp && !first.is_async && thread_of(first) == thread_of(second) && (thread_of(second) ^ 1) < threads_.size();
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
    const Race race{first, second, in_flight, age, !has_channels_ && threads_[earlier.stamp.agent].has_exited};
    const auto [entry, is_new] = races_.try_emplace({first.instruction, second.instruction, in_flight}, race);
    if (!is_new && race.weight() > entry->second.weight()) entry->second = race;
  } else if (later.ending.by_async_proxy && first.writes && !first.is_async && !earlier.is_overwritten &&
             first.place.space == ir::Space::Shared && !may_be_fenced(earlier)) {
    unfenced_.try_emplace({first.instruction, second.instruction, false}, Race{first, second});
  }
}

Hazards::Chunk& Hazards::chunk_at(const Place& place, uint64_t number) {
  const bool is_near = place.space == ir::Space::Shared && place.block == 0;
  if (is_near && number >= shared_chunks_.size()) shared_chunks_.resize(number + 1);
  Chunk& chunk = is_near ? shared_chunks_[number] : other_chunks_[number];
  if (std::exchange(chunk.barriers, barriers_) == barriers_) return chunk;
  std::erase_if(chunk.records, [&](const Record& old) {
    const std::optional<Stamp> end = old.touch.is_async ? awaited_by(old.stamp.agent, old) : old.stamp;
    return end && Clocks::knows(known_to_all_, *end);
  });
  chunk.has_write = std::ranges::any_of(chunk.records, [](const Record& old) { return old.touch.writes; });
  return chunk;
}

/// Keeps a few records of each instruction, from different threads and if possible different warps.
void Hazards::remember(std::vector<Record>& records, const Record& record) const {
  const unsigned thread = record.stamp.agent;
  size_t alike = 0, alike_in_warp = 0;
  auto dropped = records.end();
  for (auto old = records.begin(); old != records.end(); ++old) {
    if (old->touch.instruction != record.touch.instruction || old->touch.place.address != record.touch.place.address)
      continue;
    const bool is_in_warp = old->stamp.agent / ir::kWarpSize == thread / ir::kWarpSize;
    // Among roles, records stay for the sake of proxy fences, and old ones must make way.
    const bool is_stale = has_channels_ && is_in_warp && old->touch.step != record.touch.step;
    if (old->stamp.agent == thread || (is_stale && dropped == records.end())) dropped = old;
    ++alike;
    alike_in_warp += is_in_warp ? 1 : 0;
  }
  if (dropped == records.end()) {
    if (alike_in_warp == kMaxAlikeInWarp || alike == (has_channels_ ? kMaxAlikeAmongRoles : kMaxAlikeInBlock)) return;
    if (records.size() == kMaxRecordsPerChunk) dropped = records.begin();
  }
  if (dropped != records.end()) records.erase(dropped);
  records.push_back(record);
}

void Hazards::touch(const Touch& touch, Ending ending) {
  const ir::Instruction& instruction = kernel_[touch.instruction];
  if (instruction.memory.strength != ir::Strength::Weak && instruction.op != ir::Op::Store) polled_at_ = touch.step;
  if (!watched_[touch.instruction] || touch.bytes == 0 ||
      (touch.place.space == ir::Space::Global && !watches_global_writes_))
    return;
  const unsigned thread = thread_of(touch);
  const Record record{touch, ending, clocks_.now(thread),
                      ending.has_group() ? groups_of(thread, ending.queue).committed : 0, ++serial_};
  if (touch.is_async && touch.place.space == ir::Space::Shared) last_copies_[{touch.instruction, thread}] = record;
  for (uint64_t number = touch.place.address >> chunk_bits_;
       number <= (touch.place.address + touch.bytes - 1) >> chunk_bits_; ++number) {
    Chunk& chunk = chunk_at(touch.place, number);
    chunk.has_write |= touch.writes;
    for (size_t i = 0; chunk.has_write && i < chunk.records.size(); ++i) {
      Record& old = chunk.records[i];
      compare(old, record);
      old.is_overwritten |= touch.writes && touch.place.address <= old.touch.place.address &&
                            touch.place.address + touch.bytes >= old.touch.place.address + old.touch.bytes;
    }
    remember(chunk.records, record);
  }
}

std::optional<unsigned> Hazards::abandons(ir::ValueId copy) const {
  for (auto last = last_copies_.lower_bound({copy, 0}); last != last_copies_.end() && last->first.first == copy;
       ++last) {
    const Record& record = last->second;
    bool is_awaited = is_ordered(record, record.stamp.agent);
    for (unsigned thread = 0; has_channels_ && !is_awaited && thread < threads_.size(); ++thread)
      is_awaited = is_ordered(record, thread);
    if (!is_awaited) return record.touch.thread;
  }
  return std::nullopt;
}

}  // namespace syncprove::witness
