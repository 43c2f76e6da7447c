#pragma once

#include "domain/lane_mask.h"
#include "domain/value.h"

// What an arrival does to a barrier, as the PTX ISA has it. A proof trusts this; who arrives when is left to pacing.h.
namespace syncprove::roles {

using domain::LaneMask;
using domain::Value;

inline int64_t count_of(const LaneMask& lanes) {
  int64_t count = 0;
  for (unsigned warp = 0; warp < LaneMask::kWarps; ++warp) count += std::popcount(lanes.warp(warp));
  return count;
}

/// The counts of an mbarrier, or in `bytes` the contents of a cell.
struct Phase {
  /// Of a cell: what has been done to it since it was set. Once Cleared, it holds only which bits are known to be 0.
  /// Chosen is like Set, but for a value that sends roles different ways.
  enum class Use : uint8_t { Mbarrier, Set, AddedTo, CountedDown, Cleared, Chosen };
  int64_t expected = 0;
  int64_t pending = 0;
  bool parity = false;
  Value bytes = nullptr;
  uint64_t contributors = 0;  ///< Bears only on the schedule
  uint64_t announced = 0;     ///< The bytes expected so far; bears only on the report
  Use use = Use::Mbarrier;

  /// Returns false, and changes nothing, if the phase takes fewer arrivals.
  [[nodiscard]] bool arrive(int64_t count);
  /// Whether it ends, given the bytes that it is known still to expect.
  bool is_due(Value known_bytes) const { return use == Use::Mbarrier && pending == 0 && known_bytes->is(0); }
  void begin_next(Value no_bytes) { *this = {expected, expected, !parity, no_bytes}; }
  /// Whether a wait for this parity passes. One for the phase before the first does.
  bool has_left(bool awaited) const { return parity != awaited; }

  /// Whether states that differ in `bytes` are kept apart. A cell may take ever new values.
  bool is_exact() const {
    return (use == Use::Mbarrier || use == Use::Cleared || use == Use::Chosen) && bytes->is_concrete();
  }
};

/// A named barrier at which some threads have arrived.
struct Round {
  enum class Joined : uint8_t {
    Once,
    Twice,       ///< Its warp had arrived, and now waits too
    OtherCount,  ///< It disagrees with the others about the count
    Again,       ///< It belongs to the next round
  };

  int64_t threads = 0;  ///< 0 for all of the block
  LaneMask arrived;
  LaneMask arrived_twice;

  Joined join(const LaneMask& lanes, int64_t count, bool waits);
  /// A barrier counts whole warps, however few of their lanes are left.
  int64_t counted() const;
};

}  // namespace syncprove::roles
