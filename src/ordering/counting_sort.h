// Stores at the ranks of a counting sort, which is one pass of a radix sort:
//
//   ticket = count[digit]++;  ...  start = exclusive_sum(count);  ...  s[start[digit] + ticket] = key;
//
// The items of one cell have different tickets. The cells are put in the order of their starts, and each start is shown
// to exceed the one before by that cell's count, whatever the counts. The tickets may as well come from a second tally
// of the same items, which begins at the starts.
#pragma once

#include "ordering/counted_memory.h"

namespace syncprove::ordering {

/// The bytes from `base + offsets.low` to `base + offsets.high`.
struct Region {
  Value base;
  domain::Range offsets;
};

class CountingSorts {
 public:
  /// `in_conflict` is by instruction.
  CountingSorts(const ir::Kernel& kernel, const values::EventGraph& graph, const values::Transfers& transfers,
                domain::Algebra& algebra, const std::vector<bool>& in_conflict);

  /// Where the stores lie, if no two threads can meet in them. Each must run at most once.
  std::optional<Region> region_of(std::span<const values::EventId> stores);
  uint64_t work() const { return work_ + (memory_ ? memory_->work() : 0); }

 private:
  struct Scatter;

  void add_store(Scatter& scatter, values::EventId id);
  /// For each cell of `tickets`, the cell of the counted tally whose count is no less.
  std::vector<uint32_t> match_cells(const Tally& tickets);
  Region prove(const Scatter& scatter);

  const ir::Kernel& kernel_;
  const values::EventGraph& graph_;
  const values::Transfers& transfers_;
  domain::Algebra& algebra_;
  Tallies tallies_;
  /// Keys and values are scattered by the same ranks.
  const Tally* last_tickets_ = nullptr;
  std::optional<CountedMemory> memory_;
  uint64_t work_ = 0;
};

/// The address without the reductions that make no difference at 32 bits.
Value unwrapped_address(domain::Algebra& algebra, Value address);

}  // namespace syncprove::ordering
