// Finds the synchronization that a kernel lacks. It takes one conflict at a time, tries each kind of insertion at the
// places between its two accesses, and keeps the cheapest of those that leave the fewest conflicts. Every trial is a
// whole analysis of the edited kernel, so an insertion that only some threads reach is seen to be worse.
#pragma once

#include <functional>

#include "edit/explanation.h"

namespace syncprove::edit {

struct Repair {
  /// The cheapest first.
  enum class Kind : uint8_t { TightenWait, WarpBarrier, Wait, Barrier, WaitAndBarrier };
  Kind kind = Kind::Barrier;
  uint32_t input_line = 0;  ///< Of the wait, or of the instruction that the insertion goes before
  uint32_t count = 0;       ///< Of a tightened wait

  auto operator<=>(const Repair&) const = default;
};

/// The front end's kernel with these repairs made. Its input lines must stay what they were.
using Rebuild = std::function<ir::Kernel(const std::vector<Repair>&)>;

/// Repairs under which the kernel is proved, with none to spare; empty if none were found. `options` must give a shape,
/// unless the kernel does.
std::vector<Repair> find_repairs(const Rebuild& rebuild, check::Options options);

std::vector<SyncNote> describe_repairs(const ir::Kernel& kernel, const std::vector<Repair>& repairs);

}  // namespace syncprove::edit
