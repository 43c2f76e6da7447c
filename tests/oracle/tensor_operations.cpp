// The tcgen05 instructions that use tensor memory, as asynchronous accesses to rectangles of it. No value is kept or
// computed. The fences do nothing: barriers and mbarriers order these accesses as they do any other.
#include <algorithm>

#include "oracle/machine.h"
#include "oracle/matrix_layout.h"

namespace syncprove::oracle {
namespace {

constexpr uint32_t kBandLanes = 16;
constexpr uint32_t kAllBands = 0xff;
constexpr uint32_t kLowerHalves = 0x55;  ///< Of each warp's 32 lanes
constexpr uint32_t kColumnsOfA = 8;

uint32_t column_of(uint64_t address) { return address & 0xffff; }
uint32_t band_of(uint64_t address) { return (address >> 16 & 0xffff) / kBandLanes; }

/// Apart from two rare modes, the descriptor reads like wgmma's.
std::vector<Region> operand_footprint(uint64_t descriptor, uint32_t rows, bool is_transposed, uint32_t row_bytes = 32) {
  if ((descriptor >> 52 & 1) != 0 || (descriptor >> 61 & 1) != 0) throw Unsupported("mode of a matrix descriptor");
  return matrix_footprint(descriptor, rows, is_transposed, row_bytes);
}

}  // namespace

Stamp Machine::extend(Sequence& sequence) {
  if (!sequence) sequence = Stamp{ordering_.new_source()};
  ++sequence->epoch;
  return *sequence;
}

bool Machine::run_tensor_collective(Lanes lanes) {
  const Thread& first = threads_[lanes[0]];
  const Instruction& instruction = *first.waiting_at;
  const Op op = instruction.op;
  if (op == Op::TensorWaitLd || op == Op::TensorWaitSt) {
    const Warp& warp = warps_[first.id / kWarpSize];
    if (const Sequence& awaited = op == Op::TensorWaitLd ? warp.tensor_loads : warp.tensor_stores) {
      for (const uint32_t lane : lanes) ordering_.acquire(lane, *awaited);
    }
    return true;
  }
  const auto has_other_address = [&](uint32_t lane) {
    return op != Op::Relinquish && static_cast<uint32_t>(read(threads_[lane], instruction.sources.at(0)).bits ^
                                                         read(first, instruction.sources.at(0)).bits) != 0;
  };
  if (lanes.size() != kWarpSize || std::any_of(lanes.begin(), lanes.end(), has_other_address)) {
    is_stopped_ = true;
    report(Event::BadWarpOperation, first, instruction);
  } else if (op == Op::Relinquish) {
    blocks_[first.rank].most_columns = 0;
  } else if (op == Op::TensorLd || op == Op::TensorSt) {
    move_tensor_rows(lanes);
  } else {
    request_allocation(lanes);
    return false;
  }
  return true;
}

/// The warp makes one access, after only what all its lanes are ordered after.
void Machine::move_tensor_rows(Lanes lanes) {
  const Thread& first = threads_[lanes[0]];
  const Instruction& instruction = *first.waiting_at;
  const bool stores = instruction.op == Op::TensorSt;
  const uint64_t address = read_steering(first, instruction, instruction.sources.at(0)).bits;
  const uint32_t bands = (instruction.rows == kWarpSize ? 3U : 1U) << band_of(address) % kWarpSize;
  const uint32_t own_bands = 3U << first.id % threads_per_block_ / kWarpSize % 4 * 2;
  if ((bands & ~own_bands) != 0) return report(Event::TensorMemoryMisuse, first, instruction);

  const uint32_t registers = stores ? instruction.sources.size() - 1 : instruction.results.size();
  const Rectangle rectangle{bands, column_of(address), registers * kWarpSize / instruction.rows << instruction.packs};
  Warp& warp = warps_[first.id / kWarpSize];
  const Stamp end = extend(stores ? warp.tensor_stores : warp.tensor_loads);
  const Clock view = ordering_.common_view(lanes);
  for (const Ordering::AccessId id :
       record_rectangle({&instruction, first.id, 0, 0, stores}, first.rank, rectangle, &view))
    ordering_.add_end(id, end);
  for (const uint32_t lane : lanes) {
    for (const Operand& result : instruction.results)
      write(threads_[lane], result, {mix(end.epoch, lane), kFromInput | kFromThreadId});
  }
}

std::vector<uint32_t> Machine::tensor_ranks(const Thread& thread, const Instruction& instruction) {
  if (!instruction.is_paired) return {thread.rank};
  if ((thread.rank ^ 1) < blocks_.size()) return {thread.rank, thread.rank ^ 1};
  is_stopped_ = true;
  report(Event::AbsentPeer, thread, instruction);
  return {};
}

void Machine::read_tensor_operand(Access access, uint32_t rank, std::span<const Region> regions, Stamp end) {
  for (const Region region : regions) {
    if (!is_in_shared_memory(region.begin, region.bytes))
      return report(Event::OutOfBounds, threads_[access.thread], *access.instruction);
    access.address = in_block(rank, kSharedWindow + region.begin);
    access.bytes = region.bytes;
    ordering_.add_end(record(access), end);
  }
}

void Machine::multiply_tensors(Thread& thread, const Instruction& instruction) {
  const auto operand = [&](size_t index) {
    return read_steering(thread, instruction, instruction.sources.at(index)).bits;
  };
  for (size_t i = 4; i + 1 < instruction.sources.size(); ++i) {
    if (static_cast<uint32_t>(operand(i)) != 0) throw Unsupported("masked lanes or scaling in tcgen05.mma");
  }
  const auto d = static_cast<uint32_t>(operand(0));
  const uint64_t a = operand(1), shape = operand(3);
  const uint32_t m = (shape >> 24 & 31) * 16, n = (shape >> 17 & 63) * 8;
  const bool transposes_a = shape >> 15 & 1, transposes_b = shape >> 16 & 1;
  const uint32_t blocks = instruction.is_paired ? 2 : 1;
  const uint32_t rows = m / blocks;
  if ((rows != 64 && rows != 128) || ((transposes_a || transposes_b) && instruction.type.bits != 16))
    throw Unsupported("shape of tcgen05.mma");

  // 64 rows take half the lanes in one block, and in a pair half the columns.
  const auto bands = [&](uint64_t address) { return m == 64 ? kLowerHalves << band_of(address) % 2 : kAllBands; };
  const Rectangle sums{bands(d), column_of(d), instruction.is_paired && rows == 64 ? n / 2 : n};
  const Access reading{.instruction = &instruction, .thread = thread.id, .value_digest = mix(d, m << 16 | n)};
  Access writing = reading;
  writing.writes = true;
  const Stamp end = extend(thread.tensor_operations);
  for (const uint32_t rank : tensor_ranks(thread, instruction)) {
    if (instruction.lacks_descriptor_of_a) {
      for (const Ordering::AccessId id : record_rectangle(reading, rank, {bands(a), column_of(a), kColumnsOfA}))
        ordering_.add_end(id, end);
    } else {
      read_tensor_operand(reading, rank, operand_footprint(a, rows, transposes_a), end);
    }
    read_tensor_operand(reading, rank, operand_footprint(operand(2), n / blocks, transposes_b), end);
    for (const Ordering::AccessId id : record_rectangle(writing, rank, sums)) ordering_.add_end(id, end);
  }
}

void Machine::copy_to_tensor_memory(Thread& thread, const Instruction& instruction) {
  const uint64_t address = read_steering(thread, instruction, instruction.sources.at(0)).bits;
  const uint64_t descriptor = read_steering(thread, instruction, instruction.sources.at(1)).bits;
  // Shapes of fewer than 128 rows are repeated over all lanes.
  const Rectangle destination{kAllBands, column_of(address), instruction.columns / 32U};
  const std::vector<Region> source = operand_footprint(descriptor, instruction.rows, false, instruction.columns / 8);
  const Stamp end = extend(thread.tensor_operations);
  for (const uint32_t rank : tensor_ranks(thread, instruction)) {
    read_tensor_operand({&instruction, thread.id}, rank, source, end);
    for (const Ordering::AccessId id : record_rectangle({&instruction, thread.id, 0, 0, true}, rank, destination))
      ordering_.add_end(id, end);
  }
}

/// The arrival publishes the thread's operations and what others did before them. The manual does not say that it
/// releases the thread's own plain accesses, so it does not.
void Machine::commit_tensor_operations(Thread& thread, const Instruction& instruction) {
  std::optional<Access> object = locate_mbarrier(thread, instruction, 0, instruction.space);
  if (!object) return;
  const uint64_t receivers =
      instruction.multicasts ? read(thread, instruction.sources.at(1)).bits & 0xffff : 1U << rank_of(object->address);
  if (receivers >> blocks_.size() != 0) return report(Event::OutOfBounds, thread, instruction);
  Clock clock = ordering_.clock_of(thread.id);
  if (thread.tensor_operations) clock.ended.raise(*thread.tensor_operations);
  const SharedClock released = ordering_.publish(std::move(clock));
  const Stamp end = extend(thread.tensor_operations);
  for (uint32_t rank = 0; rank < blocks_.size(); ++rank) {
    if ((receivers >> rank & 1) == 0) continue;
    object->address = in_block(rank, object->address);
    signal_later(*object, {}, 1, 0);
    if (is_stopped_) return;
    in_flight_.back().released = released;
    if (launch_.allowances.tensor_order) ordering_.add_end(in_flight_.back().accesses.back(), end);
  }
}

}  // namespace syncprove::oracle
