#pragma once

#include <vector>

#include "ir/control_flow.h"
#include "values/sums.h"

namespace syncprove::values {

/// What can be said about a kernel before any block shape is known.
struct Slice {
  /// With `follows_stores` it also holds what is stored to shared memory, as Transfers needs.
  Slice(const ir::Kernel& kernel, const ir::ControlFlow& flow, bool follows_stores = false);

  bool contains(ir::ValueId id) const { return slot[id] != ir::kNone; }
  /// Those that the analysis reads when it runs the instruction.
  std::span<const ir::ValueId> operands_read(const ir::Kernel& kernel, ir::ValueId id) const;
  bool has_barrier(ir::Loop loop) const { return barriers_before[loop.end] > barriers_before[loop.header]; }
  bool has_warp_barrier(ir::Loop loop) const {
    return warp_barriers_before[loop.end] > warp_barriers_before[loop.header];
  }

  bool has_meet(ir::Loop loop) const { return meets_before[loop.end] > meets_before[loop.header]; }

  std::vector<ir::BlockId> block_of;  ///< By value
  /// For the values that addresses, guards and branches are computed from: their place in an environment.
  std::vector<uint32_t> slot;
  uint32_t slot_count = 0;
  std::vector<uint8_t> width;         ///< By slot
  std::vector<ir::ValueId> value_in;  ///< By slot
  /// By slot: it helps to decide a shared address or a meeting of roles, so it is worth keeping exact at the price of
  /// more states.
  std::vector<bool> places_shared;
  /// By value: it flows only into addresses, through sums and products.
  std::vector<bool> only_addresses;
  /// By value: more than a global address depends on it, so what is assumed of it is part of a proof.
  std::vector<bool> steers;
  /// By value: it is what a shuffle gives, or is put together from that alone.
  std::vector<bool> is_received;
  Sums sums;
  /// By block: the slots that matter on entry, the block's own phis included.
  std::vector<std::vector<uint32_t>> live;
  std::vector<bool> reaches_barrier;  ///< Of either kind
  std::vector<bool> reaches_meeting;  ///< A barrier, or a warp-wide instruction
  std::vector<bool> decides_meeting;  ///< Its branch does
  std::vector<bool> reaches_effect;
  std::vector<bool> always_traps;
  std::vector<uint32_t> barriers_before;
  std::vector<uint32_t> warp_barriers_before;
  std::vector<uint32_t> meets_before;
  /// A generic pointer to shared memory is stored, so a loaded pointer may be one.
  bool shared_pointer_escapes = false;
  /// The address of a shared variable is stored, so a loaded number may point into any of them.
  bool shared_address_escapes = false;
  /// The same for an address in another block, which the analysis then cannot tell from one in its own.
  bool peer_address_escapes = false;
  bool has_local_memory = false;
  bool has_shared_memory = false;
};

}  // namespace syncprove::values
