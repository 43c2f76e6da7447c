// What can come before what, in one thread and across the barriers of its block.
#pragma once

#include <functional>

#include "global/translator.h"
#include "values/agreement.h"

namespace syncprove::global {

/// By instruction.
using Marks = std::vector<bool>;

template <class Range>
bool is_among(const Range& all, const std::ranges::range_value_t<Range>& one) {
  return std::ranges::find(all, one) != all.end();
}

class Paths {
 public:
  explicit Paths(const Source& source);

  struct Spread {
    Marks reached;           ///< Those that stop it among them
    Marks is_left;           ///< By block: it gets to the far end
    bool meets_end = false;  ///< The kernel's entry, or going forwards its exit
  };
  using Stop = std::function<bool(ir::ValueId)>;
  struct Route {
    std::span<const ir::ValueId> starts = {};
    std::span<const ir::BlockId> blocks = {};  ///< It also starts at the near end of these
    bool forwards = true;
    std::optional<unsigned> thread = {};
    ir::BlockId cut = ir::kNone;  ///< It takes no edge that leads to this block
  };

  /// What follows, or precedes, the starts on a path that no instruction stops.
  Spread spread(const Route& route, const Stop& stops) const;
  /// With no start, it begins at the entry.
  Spread spread(std::span<const ir::ValueId> starts, bool forwards, const Stop& stops,
                std::optional<unsigned> thread = {}) const {
    return spread({starts, std::span(&kEntry, starts.empty() && forwards ? 1 : 0), forwards, thread}, stops);
  }
  /// The same for any thread, as far as the next block barrier.
  Spread spread_to_barriers(const Route& route) const {
    return spread(route, [&](ir::ValueId id) { return is_barrier(id); });
  }
  std::vector<ir::ValueId> barriers_among(const Marks& marks) const;
  /// What other threads may run while this one makes one of the accesses. With `cut`, in the same turn of that loop.
  Marks beside(std::span<const ir::ValueId> accesses, std::optional<unsigned> thread,
               ir::BlockId cut = ir::kNone) const;
  Marks after(ir::ValueId start) const {
    return spread({&start, 1}, true, [](ir::ValueId) { return false; }).reached;
  }
  /// Whether the thread can take this way out of a block, as far as its index tells.
  bool may_take(ir::BlockId block, size_t side, std::optional<unsigned> thread) const;
  /// The value that a phi or select has in this thread, if its index alone chooses; else the same.
  ir::ValueId chosen(ir::ValueId id, std::optional<unsigned> thread) const;
  /// Whether all threads of the block meet at it, none having left.
  bool is_barrier(ir::ValueId id) const { return is_barrier_[id]; }
  /// The barriers that come first on the paths from an instruction; nothing if some path has none.
  std::optional<std::vector<ir::ValueId>> next_barriers(ir::ValueId id, bool forwards) const;
  /// The thread that runs the access, if no other ever does.
  std::optional<unsigned> sole_thread(ir::ValueId access) const { return sole_threads_[access]; }
  std::optional<unsigned> sole_thread(std::span<const ir::ValueId> accesses) const;
  /// Whether every block runs it if any does, each in the same threads.
  bool is_run_by_all_blocks(ir::ValueId id) const;
  /// Whether the instruction's guard holds in this thread.
  bool is_enabled(ir::ValueId access, std::optional<unsigned> thread) const;
  /// The headers of the loops that it is in, the outermost first.
  std::vector<ir::BlockId> loops_around(ir::ValueId id) const {
    return global::loops_around(source_.flow, block_of[id]);
  }
  bool is_written_before(ir::ValueId first, ir::ValueId second) const {
    return std::pair(block_of[first], offset_of_[first]) < std::pair(block_of[second], offset_of_[second]);
  }

  static constexpr ir::BlockId kEntry = 0;
  const std::vector<ir::BlockId>& block_of;

 private:
  const Source& source_;
  std::vector<uint32_t> offset_of_;
  std::vector<std::optional<domain::Lanes>> thread_functions_;
  Marks is_barrier_;
  std::vector<std::optional<unsigned>> sole_threads_;
};

}  // namespace syncprove::global
