// The restructurings. Each takes a kernel that is proved, and keeps the value that every load receives; its file says
// why. The caller proves the result again, and decides whether it is worth keeping.
#pragma once

#include <functional>

#include "restructure/trace.h"

namespace syncprove::restructure {

struct Rewrite {
  /// What was done, and at which line of the user's PTX.
  struct Note {
    uint32_t input_line;
    std::string text;
  };

  Listing listing;
  std::vector<Note> notes;
  uint64_t more_static_bytes = 0;
  std::optional<uint64_t> dynamic_bytes;  ///< The new size, if it grew
  std::string doubt;                      ///< Why it is likely to lose time
};

/// Turns `barrier.sync` into the aligned form at the lines that pass the test.
std::optional<Rewrite> align_barriers(const Listing& listing, const std::function<bool(LineId)>& is_chosen);

/// Unrolls the loops that have a barrier and a known bound on their trips, outer ones first.
std::optional<Rewrite> unroll_loops(const Traced& kernel);

// For the next four, every thread of the block must reach each barrier that any reaches.

std::optional<Rewrite> forward_exchanges(const Traced& kernel);

/// `dynamic_bytes` is the size at launch, if it is known.
std::optional<Rewrite> add_second_buffer(const Traced& kernel, std::optional<uint64_t> dynamic_bytes);
std::optional<Rewrite> add_ring_slot(const Traced& kernel, std::optional<uint64_t> dynamic_bytes);

/// Lets warps with nothing left to do exit; with `counts`, also leaves idle warps out of barriers.
std::optional<Rewrite> release_idle_warps(const Traced& kernel, bool counts);

/// Moves each `cp.async` wait down as far as `is_proved` allows.
std::optional<Rewrite> sink_waits(const Traced& kernel, const std::function<bool(const Listing&)>& is_proved);

}  // namespace syncprove::restructure
