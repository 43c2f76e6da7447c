// Finds the cheapest synchronization that a kernel lacks. A greedy pass takes one conflict at a time and keeps the move
// that leaves the fewest. Then each repair, and each pair, is taken out and the kernel mended anew for less. Every
// trial is a whole analysis of the edited kernel, so an insertion that only some threads reach is seen to be worse.
#pragma once

#include <functional>

#include "edit/explanation.h"

namespace syncprove::edit {

struct Repair {
  /// Insertions at one place go in this order.
  enum class Kind : uint8_t {
    TightenWait,
    WaitForAll,
    Wait,
    ProxyFence,
    WarpBarrier,
    Barrier,
    ClusterBarrier,
    DeviceFence,
    GridWait
  };
  Kind kind = Kind::Barrier;
  uint32_t place = 0;  ///< An input line to insert before, or that of the wait; or else the front end's own number
  uint32_t count = 0;  ///< The groups that an added wait leaves in flight, or by how many a wait is tightened
  ir::Queue queue = ir::Queue::Copy;  ///< Of an added wait
  bool reads_only = false;            ///< Likewise, as in ir::SyncPoint

  auto operator<=>(const Repair&) const = default;
};

using Repairs = std::vector<Repair>;

/// A kernel as its front end can edit it.
struct RepairTarget {
  /// The kernel with these repairs made. Its input lines must stay what they were.
  std::function<ir::Kernel(const Repairs&)> rebuild;
  /// If given, only these input lines can be edited: each holds an `Observe` to insert at, or a wait. Lines with the
  /// same place are copies of one another and are edited together.
  std::optional<std::map<uint32_t, uint32_t>> places;
  std::function<bool(const Repair&)> permits = [](const Repair&) { return true; };
};

struct RepairOutcome {
  Repairs repairs;      ///< Sorted. The kernel is proved with them, and with none to spare
  std::string failure;  ///< Why there are none
  /// A race between blocks no longer shows in any run, but is not ruled out either, as in a look-back scan.
  bool leaves_doubt = false;
};

/// The work that a search may take, in the analysis's own steps.
inline constexpr uint64_t kRepairWork = 150'000'000, kRepairWorkForAdvice = 3'000'000;

/// `before` is the check of `target.rebuild({})`. The repairs hold for its shapes, even if those are guesses.
RepairOutcome find_repairs(const RepairTarget& target, const check::Result& before, check::Options options,
                           uint64_t work);

/// For a repair whose place is an input line of this kernel.
SyncNote describe_repair(const ir::Kernel& kernel, const Repair& repair);

/// Where the source's author would put a repair of the same kind: "between lines 10 and 12".
std::string describe_place(const check::Result& result, const Repair& repair);

}  // namespace syncprove::edit
