// Edits a module's text in place. Every byte outside an edit stays as it was.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/precondition.h"
#include "ptx/syntax.h"

namespace syncprove::ptx {

struct SyncEdit {
  /// Additions go before the statement, in this order.
  enum class Action : uint8_t {
    AddWaitForAll,
    AddWait,
    AddProxyFence,
    AddWarpBarrier,
    AddBarrier,
    AddClusterBarrier,
    AddDeviceFence,
    AddGridWait,
    Remove,
    Narrow,
    SetCount
  };
  uint32_t origin = 0;  ///< As in ir::SyncPoint
  Action action = Action::Remove;
  uint32_t count = 0;
  ir::Queue queue = ir::Queue::Copy;  ///< Of an added wait
  bool reads_only = false;
};

/// The text of an added wait, proxy fence or block barrier.
std::string added_instructions(const SyncEdit& edit);

struct KernelEdit {
  const Function* kernel = nullptr;
  std::vector<SyncEdit> edits;
  /// The block shapes for which the edits hold; empty if they hold for all. A launch with another shape then fails.
  std::vector<ir::Shape> shapes;
  std::optional<ir::Shape> grid;
  std::optional<ir::Shape> cluster;
  /// A launch that breaks one of these traps.
  std::vector<ir::Precondition> preconditions;
  std::vector<std::string> assumptions;  ///< Recorded in a comment
  uint64_t least_dynamic_bytes = 0;      ///< A launch with less dynamic shared memory traps
  bool is_restructured = false;          ///< The body rests on all this even if there are no `edits`
};

std::string apply_edits(const Module& module, const std::vector<KernelEdit>& kernels);

/// A scope that branches to `otherwise` in a launch for which the edit does not hold; empty if it holds for all.
std::string entry_test(const KernelEdit& edit, std::string_view otherwise, std::string_view newline);

/// The dynamic shared memory that `apply_edits` made a kernel need; 0 if it did not.
uint64_t least_dynamic_bytes(const Function& kernel);

/// Only the edits to statements, so that every line keeps its number. It is for trying edits out.
std::string apply_in_place(const Module& module, const KernelEdit& kernel);

}  // namespace syncprove::ptx
