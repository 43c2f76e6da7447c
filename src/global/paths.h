// What can come before what, in one thread and across the barriers of its block.
#pragma once

#include <functional>

#include "global/translator.h"
#include "values/agreement.h"

namespace syncprove::global {

/// By instruction.
using Marks = std::vector<bool>;

class Paths {
 public:
  explicit Paths(const Source& source);

  struct Spread {
    Marks reached;           ///< Those that stop it among them
    bool meets_end = false;  ///< The kernel's entry, or going forwards its exit
  };
  using Stop = std::function<bool(ir::ValueId)>;

  /// What follows, or precedes, the starts on a path that no instruction stops. With no start, it begins at the entry.
  Spread spread(std::span<const ir::ValueId> starts, bool forwards, const Stop& stops,
                std::optional<unsigned> thread = {}) const;
  Marks after(ir::ValueId start) const {
    return spread({&start, 1}, true, [](ir::ValueId) { return false; }).reached;
  }
  /// Whether the thread can take this way out of a block, as far as its index tells.
  bool may_take(ir::BlockId block, size_t side, std::optional<unsigned> thread) const;
  /// Whether all threads of the block meet at it, none having left.
  bool is_barrier(ir::ValueId id) const { return is_barrier_[id]; }
  /// The barriers that come first on the paths from an instruction; nothing if some path has none.
  std::optional<std::vector<ir::ValueId>> next_barriers(ir::ValueId id, bool forwards) const;
  /// The thread that runs the access, if no other ever does.
  std::optional<unsigned> sole_thread(ir::ValueId access) const;
  /// Whether every block runs it if any does, each in the same threads.
  bool is_run_by_all_blocks(ir::ValueId id) const;
  /// Whether the instruction's guard holds in this thread.
  bool is_enabled(ir::ValueId access, std::optional<unsigned> thread) const;
  bool is_in_loop(ir::ValueId id) const { return source_.flow.loop_depth[block_of[id]] > 0; }

  const std::vector<ir::BlockId>& block_of;

 private:
  const Source& source_;
  std::vector<uint32_t> offset_of_;
  std::vector<std::optional<domain::Lanes>> thread_functions_;
  Marks is_barrier_;
  std::map<ir::ValueId, domain::LaneMask> threads_;
};

}  // namespace syncprove::global
