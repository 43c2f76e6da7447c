#include "witness/race_detector.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "ir/async.h"

namespace syncprove::witness {
namespace {

using ir::Strength;

constexpr size_t kMaxRecordsPerByte = 6;
constexpr unsigned kVectorBits = 4;

bool overlap(const Touch& a, const Touch& b) {
  return a.place.space == b.place.space && a.place.address < b.place.address + b.bytes &&
         b.place.address < a.place.address + a.bytes;
}

}  // namespace

bool are_atomic(const ir::Kernel& kernel, const Touch& first, const Touch& second) {
  const auto strength = [&](const Touch& touch) {
    const ir::Instruction& access = kernel[touch.instruction];
    return access.op == ir::Op::BulkCopy && ir::BulkCopy(access).reduces ? Strength::Relaxed : access.memory.strength;
  };
  const auto [weaker, stronger] = std::minmax({strength(first), strength(second)});
  return weaker != Strength::Weak && stronger != Strength::Volatile &&
         (first.bytes == second.bytes || first.is_async || second.is_async);
}

RaceDetector::RaceDetector(const ir::Kernel& kernel, const std::vector<bool>& watched, unsigned threads)
    : kernel_(kernel), watched_(watched), threads_(threads) {
  int64_t vectors_over_scalars = 0;
  for (ir::ValueId id = 0; id < watched.size(); ++id) {
    const ir::Instruction& step = kernel[id];
    if (!watched[id] || !ir::is_access(step.op)) continue;
    watches_global_writes_ |= step.op != ir::Op::Load && step.memory.space != ir::Space::Shared;
    if (step.memory.space == ir::Space::Shared) vectors_over_scalars += step.memory.bytes >= 1U << kVectorBits ? 4 : -1;
  }
  if (vectors_over_scalars > 0) chunk_bits_ = kVectorBits;
}

void RaceDetector::wait(unsigned id, ir::ValueId /*instruction*/, uint32_t count) {
  Thread& thread = threads_[id];
  for (; thread.landed < thread.copies.size() && thread.copies[thread.landed].group < thread.groups - count;
       ++thread.landed) {
    thread.copies[thread.landed].landed = {epoch_, thread.clocks[id % 32]};
  }
}

void RaceDetector::warp_barrier(unsigned warp, uint32_t lanes) {
  std::array<uint32_t, ir::kWarpSize> joined{};
  for (uint32_t rest = lanes; rest != 0; rest &= rest - 1) {
    const unsigned lane = std::countr_zero(rest);
    auto& clocks = threads_[32 * warp + lane].clocks;
    ++clocks[lane];
    std::transform(joined.begin(), joined.end(), clocks.begin(), joined.begin(),
                   [](uint32_t a, uint32_t b) { return std::max(a, b); });
  }
  for (uint32_t rest = lanes; rest != 0; rest &= rest - 1) threads_[32 * warp + std::countr_zero(rest)].clocks = joined;
}

std::optional<RaceDetector::Moment> RaceDetector::completed_at(const Record& record) const {
  return record.touch.is_async ? threads_[record.touch.thread].copies[record.copy].landed : record.moment;
}

bool RaceDetector::is_ordered_for_all(const Record& record) const {
  const auto moment = completed_at(record);
  const Thread& thread = threads_[record.touch.thread];
  // A thread that exits gets no credit from the barrier, unless it has met a lane that may carry the order on.
  return moment && moment->epoch < epoch_ &&
         (thread.exit_epoch != moment->epoch || thread.clocks[record.touch.thread % 32] > moment->clock);
}

bool RaceDetector::is_ordered(const Record& record, const Touch& later) const {
  const auto moment = completed_at(record);
  if (!moment) return false;
  const Touch& earlier = record.touch;
  if (is_ordered_for_all(record)) return true;
  // A fence and a strong read may make up a release and an acquire.
  if (fenced_at_[earlier.thread / 32] >= earlier.step && polled_at_ >= earlier.step) return true;
  if (earlier.thread / 32 != later.thread / 32) return false;
  const bool by_warp = kernel_[earlier.instruction].memory.by_warp || kernel_[later.instruction].memory.by_warp;
  return (earlier.thread == later.thread && !by_warp) ||
         threads_[later.thread].clocks[earlier.thread % 32] > moment->clock;
}

void RaceDetector::compare(const Record& earlier, const Touch& later) {
  const Touch& first = earlier.touch;
  if ((!first.writes && !later.writes) || !overlap(first, later)) return;
  if ((first.instruction == later.instruction && are_atomic(kernel_, first, later)) || is_ordered(earlier, later))
    return;
  const Thread& thread = threads_[first.thread];
  const bool in_flight = !completed_at(earlier) && first.step != later.step;
  const Race race{first, later, in_flight, in_flight ? thread.groups - thread.copies[earlier.copy].group - 1 : -1,
                  thread.exit_epoch != UINT32_MAX};
  const auto badness = [](const Race& one) { return std::pair(!one.stores_agree(), one.crosses_warps()); };
  const auto [entry, is_new] = races_.try_emplace({first.instruction, later.instruction, in_flight}, race);
  if (!is_new && badness(race) > badness(entry->second)) entry->second = race;
}

/// Keeps a few records of each instruction, from different threads and if possible different warps.
void RaceDetector::remember(std::vector<Record>& records, const Record& record) const {
  const Touch& touch = record.touch;
  size_t alike = 0, alike_in_warp = 0;
  for (Record& old : records) {
    if (old.touch.instruction != touch.instruction || old.touch.place.address != touch.place.address) continue;
    if (old.touch.thread == touch.thread) {
      old = record;
      return;
    }
    ++alike;
    alike_in_warp += old.touch.thread / 32 == touch.thread / 32 ? 1 : 0;
  }
  if (alike < 3 && alike_in_warp < 2 && records.size() < kMaxRecordsPerByte << chunk_bits_) records.push_back(record);
}

RaceDetector::Chunk& RaceDetector::chunk_at(ir::Space space, uint64_t number) {
  if (space == ir::Space::Shared && number >= shared_chunks_.size()) shared_chunks_.resize(number + 1);
  Chunk& chunk = space == ir::Space::Shared ? shared_chunks_[number] : global_chunks_[number];
  if (std::exchange(chunk.epoch, epoch_) != epoch_) {
    std::erase_if(chunk.records, [&](const Record& old) { return is_ordered_for_all(old); });
    chunk.has_write = std::ranges::any_of(chunk.records, [](const Record& old) { return old.touch.writes; });
  }
  return chunk;
}

void RaceDetector::touch(const Touch& touch) {
  const ir::Instruction& instruction = kernel_[touch.instruction];
  if (instruction.memory.strength != Strength::Weak && instruction.op != ir::Op::Store) polled_at_ = touch.step;
  if (!watched_[touch.instruction] || (touch.place.space == ir::Space::Global && !watches_global_writes_)) return;
  Thread& thread = threads_[touch.thread];
  const Record record{touch, {epoch_, thread.clocks[touch.thread % 32]}, thread.copies.size()};
  if (touch.is_async) thread.copies.push_back({touch.instruction, thread.groups});
  for (uint64_t number = touch.place.address >> chunk_bits_;
       number <= (touch.place.address + touch.bytes - 1) >> chunk_bits_; ++number) {
    Chunk& chunk = chunk_at(touch.place.space, number);
    chunk.has_write |= touch.writes;
    for (size_t i = 0; chunk.has_write && i < chunk.records.size(); ++i) compare(chunk.records[i], touch);
    remember(chunk.records, record);
  }
}

std::optional<unsigned> RaceDetector::abandons(ir::ValueId instruction) const {
  for (unsigned id = 0; id < threads_.size(); ++id) {
    const auto is_abandoned = [&](const Copy& copy) { return copy.instruction == instruction && !copy.landed; };
    if (std::ranges::any_of(threads_[id].copies, is_abandoned)) return id;
  }
  return std::nullopt;
}

}  // namespace syncprove::witness
