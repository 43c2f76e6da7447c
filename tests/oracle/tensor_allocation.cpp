// The columns of tensor memory that a block holds (PTX ISA, "Tensor Memory Allocation and Management Instructions").
// The two warps of a pair wait for each other, which orders no access.
#include <algorithm>
#include <bit>
#include <numeric>

#include "oracle/machine.h"

namespace syncprove::oracle {
namespace {

constexpr uint32_t kFewestColumns = 32;
constexpr uint32_t kBands = 8;

std::array<uint32_t, 32> lanes_of(uint32_t warp) {
  std::array<uint32_t, 32> lanes{};
  std::iota(lanes.begin(), lanes.end(), warp * lanes.size());
  return lanes;
}

}  // namespace

void Machine::request_allocation(Lanes lanes) {
  const uint32_t rank = threads_[lanes[0]].rank;
  blocks_[rank].allocating_warps.push_back(lanes[0] / kWarpSize);
  serve_allocations(rank);
}

void Machine::serve_allocations(uint32_t rank) {
  const auto instruction_of = [&](uint32_t warp) { return threads_[warp * kWarpSize].waiting_at; };
  for (const uint32_t warp : std::vector(blocks_[rank].allocating_warps)) {
    const Instruction& instruction = *instruction_of(warp);
    std::vector<uint32_t> warps{warp};
    if (instruction.is_paired) {
      if (tensor_ranks(threads_[warp * kWarpSize], instruction).empty()) return;
      const std::vector<uint32_t>& others = blocks_[rank ^ 1].allocating_warps;
      const auto partner = std::find_if(others.begin(), others.end(),
                                        [&](uint32_t other) { return instruction_of(other)->op == instruction.op; });
      if (partner == others.end()) continue;
      warps.push_back(*partner);
    }
    if (instruction.op == Op::Dealloc) {
      deallocate(warps);
    } else if (!try_allocate(warps)) {
      continue;
    }
    for (const uint32_t served : warps) {
      std::erase(blocks_[threads_[served * kWarpSize].rank].allocating_warps, served);
      resume(lanes_of(served));
    }
    return serve_allocations(rank);
  }
}

bool Machine::try_allocate(std::span<const uint32_t> warps) {
  const Thread& first = threads_[warps[0] * kWarpSize];
  const auto columns = static_cast<uint32_t>(read(first, first.waiting_at->sources.at(1)).bits);
  const Block& own = blocks_[first.rank];
  if (!std::has_single_bit(columns) || columns < kFewestColumns || columns > own.most_columns) {
    is_stopped_ = true;
    report(Event::TensorMemoryMisuse, first, *first.waiting_at);
    return false;
  }
  // Sizes only shrink, so aligned places never fragment the memory.
  std::vector<uint32_t> places;
  for (uint32_t column = 0; column < kTensorColumns; column += columns) {
    const auto holds = [&](const Allocation& other) { return column - other.column < other.columns; };
    if (std::none_of(own.allocations.begin(), own.allocations.end(), holds)) places.push_back(column);
  }
  if (places.empty()) return false;
  const uint32_t column = places[launch_.seed == 0 ? 0 : random_.below(places.size())];

  const Stamp made{ordering_.new_source(), 1};
  for (const uint32_t warp : warps) {
    const auto lanes = lanes_of(warp);
    Thread& thread = threads_[lanes[0]];
    const Instruction& instruction = *thread.waiting_at;
    Block& block = blocks_[thread.rank];
    block.most_columns = std::min(block.most_columns, columns);
    block.allocations.push_back({column, columns, allocations_++, made, {thread.id, instruction.ptx_line}});
    for (const uint32_t lane : lanes) ordering_.acquire(lane, made);
    std::optional<Access> slot = locate(thread, instruction, 0, instruction.space, 4);
    if (!slot) continue;
    // No lane in particular stores the address, and all of them may read it back.
    slot->writes = true;
    slot->value_digest = allocations_;
    const Clock view = ordering_.common_view(lanes);
    const Stamp stored{ordering_.new_source(), 1};
    ordering_.add_end(record(*slot, &view), stored);
    put(thread, slot->address, 4, {column});
    for (const uint32_t lane : lanes) ordering_.acquire(lane, stored);
  }
  return true;
}

/// Each warp's release counts as a write of the columns in all blocks of its group.
void Machine::deallocate(std::span<const uint32_t> warps) {
  std::vector<std::pair<uint32_t, uint32_t>> freed;
  for (const uint32_t warp : warps) {
    const Thread& thread = threads_[warp * kWarpSize];
    const Instruction& instruction = *thread.waiting_at;
    const auto column = static_cast<uint32_t>(read(thread, instruction.sources.at(0)).bits);
    const auto columns = static_cast<uint32_t>(read(thread, instruction.sources.at(1)).bits);
    const std::vector<Allocation>& held = blocks_[thread.rank].allocations;
    const auto is_named = [&](const Allocation& each) { return each.column == column && each.columns == columns; };
    if (std::none_of(held.begin(), held.end(), is_named)) {
      is_stopped_ = true;
      return report(Event::TensorMemoryMisuse, thread, instruction);
    }
    const Clock view = ordering_.common_view(lanes_of(warp));
    for (const uint32_t rank : tensor_ranks(thread, instruction))
      record_rectangle({&instruction, thread.id, 0, 0, true}, rank, {(1U << kBands) - 1, column, columns}, &view);
    freed.emplace_back(thread.rank, column);
  }
  for (const auto& place : freed)
    std::erase_if(blocks_[place.first].allocations,
                  [&](const Allocation& each) { return each.column == place.second; });
}

std::vector<Ordering::AccessId> Machine::record_rectangle(Access access, uint32_t rank, Rectangle rectangle,
                                                          const Clock* view) {
  constexpr uint32_t kCellBytes = 4;
  const Thread& thread = threads_[access.thread];
  const std::vector<Allocation>& held = blocks_[rank].allocations;
  const auto home = std::find_if(held.begin(), held.end(),
                                 [&](const Allocation& each) { return rectangle.column - each.column < each.columns; });
  if (home == held.end() || !(view != nullptr ? *view : ordering_.clock_of(thread.id)).ended.include(home->made) ||
      rectangle.column + rectangle.columns > home->column + home->columns) {
    report(Event::TensorMemoryMisuse, thread, *access.instruction);
    return {};
  }
  std::vector<Ordering::AccessId> ids;
  access.bytes = rectangle.columns * kCellBytes;
  for (uint32_t band = 0; band < kBands; ++band) {
    if ((rectangle.bands >> band & 1) == 0) continue;
    const uint64_t cell = (home->number * kBands + band) * kTensorColumns + rectangle.column - home->column;
    access.address = in_block(rank, kSharedWindow + kTensorMemory + cell * kCellBytes);
    ids.push_back(ordering_.record(access, view));
  }
  return ids;
}

void Machine::check_leaks() {
  for (const Block& block : blocks_) {
    for (const Allocation& leaked : block.allocations)
      outcome_.add({Event::TensorMemoryMisuse, leaked.site, leaked.site});
  }
}

}  // namespace syncprove::oracle
