// The restructurings. Each takes a kernel that is proved, and keeps the value that every load receives; its file says
// why. The caller shows that again with `keeps_values`, proves the result, and decides whether it is worth keeping.
#pragma once

#include <functional>

#include "check/edit_basis.h"
#include "restructure/sameness.h"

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
  Correspondence correspondence;
  bool keeps_values = false;  ///< That has been shown already, or it has only renamed things
};

/// Nothing if there is no call, or one that cannot be inlined.
std::optional<Rewrite> inline_calls(const Listing& listing);

/// Turns `barrier.sync` into the aligned form at the lines that pass the test.
std::optional<Rewrite> align_barriers(const Listing& listing, const std::function<bool(LineId)>& is_chosen);

/// Writes the block's size and the fixed parameters out, and drops what they rule out.
std::optional<Rewrite> state_launch(const Traced& kernel);

enum class Unrolling : uint8_t {
  Short,     ///< Loops with a barrier that run once, and those without that touch shared memory a few times
  Barriers,  ///< Those, and any loop with a barrier and a known bound on its trips
  Loads,     ///< The short ones, and those that load from global memory a known number of times
};
std::optional<Rewrite> unroll_loops(const Traced& kernel, Unrolling wanted);

// For the next seven, all threads that have not exited must reach each barrier that any reaches.

std::optional<Rewrite> recompute_stages(const Traced& kernel);
std::optional<Rewrite> forward_exchanges(const Traced& kernel);
std::optional<Rewrite> swizzle_exchanges(const Traced& kernel);

/// `dynamic_bytes` is the size at launch, if it is known.
std::optional<Rewrite> add_second_buffer(const Traced& kernel, std::optional<uint64_t> dynamic_bytes);
std::optional<Rewrite> add_ring_slot(const Traced& kernel, const check::EditBasis& basis,
                                     std::optional<uint64_t> dynamic_bytes);

std::optional<Rewrite> wait_early(const Traced& kernel);

/// Lets warps with nothing left to do exit; with `counts`, also leaves idle warps out of barriers.
std::optional<Rewrite> release_idle_warps(const Traced& kernel, bool counts);

/// Moves each `cp.async` wait down as far as `is_proved` allows.
std::optional<Rewrite> sink_waits(const Traced& kernel, const std::function<bool(const Listing&)>& is_proved);

std::optional<Rewrite> raise_refills(const Traced& kernel);

}  // namespace syncprove::restructure
