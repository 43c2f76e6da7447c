// What the first phase hands to the second. The threads of a block run in lockstep, under guards where they diverge;
// each path through this graph is one such run, and every real execution does what some path does. Between two block
// barriers the order of different threads' events on a path means nothing.
#pragma once

#include <string>
#include <vector>

#include "domain/value.h"

namespace syncprove::values {

using domain::Conditions;
using domain::LaneMask;
using domain::Level;
using domain::Value;
using EventId = uint32_t;

struct Access {
  ir::Space space = ir::Space::Shared;  ///< Shared or Global
  ir::Strength strength = ir::Strength::Weak;
  bool writes = false;
  bool by_warp = false;
  bool is_async = false;
  uint32_t bytes = 0;
  Value address = nullptr;            ///< Null for a fence, which stands for all of global memory
  uint64_t variables = ~uint64_t{0};  ///< The shared variables that it may lie in, as in Provenance
};

/// At a loop's back edge: symbol := symbol + step.
struct Step {
  const domain::Atom* symbol;
  Value step;
};

struct Event {
  enum class Kind : uint8_t {
    Junction,
    Assume,  ///< The path is taken only if `known` holds, which is the same for all threads
    Turn,    ///< A back edge. Symbols born at `number` or later get new values, some by `steps`
    Access,
    Commit,
    Wait,         ///< `number` is the sync point
    Barrier,      ///< All threads that have not exited meet; `number` is the sync point, or kNone for several
    WarpBarrier,  ///< `members` has each lane's mask
    Exchange,     ///< A shuffle or vote: lanes wait for each other, but no memory is ordered
    Exit,         ///< `number` is the site
  };
  Kind kind = Kind::Junction;
  ir::ValueId instruction = ir::kNone;
  uint32_t number = 0;
  Value guard = nullptr;  ///< 1 in exactly the threads that take part
  Conditions known;       ///< Holds in the threads that take part
  Access access;
  domain::Lanes members;
  std::vector<Step> steps;
  std::vector<EventId> next;
};

/// Something that the first phase could not show to be in order.
struct Problem {
  enum class Kind : uint8_t {
    NotModelled,
    MatchedBarriers,   ///< Whole warps meet at different aligned barriers
    DivergentBarrier,  ///< Some threads may wait at a barrier that others skip
    DivergentWarpBarrier,
    OutOfBounds,
    MisalignedCopy,
    ExitBeforeBarrier,  ///< Legal; worth a note
  };
  Kind kind = Kind::NotModelled;
  std::vector<ir::SiteId> sites;
  std::string reason;

  bool operator==(const Problem&) const = default;
};

/// The standing assumptions that the analysis has used.
struct Reliance {
  bool no_overflow = false;
  bool in_bounds = false;
  bool uniform_loads = false;
  bool pointers_not_shared = false;
  bool no_trap = false;

  void add(const Reliance& other) {
    no_overflow |= other.no_overflow;
    in_bounds |= other.in_bounds;
    uniform_loads |= other.uniform_loads;
    pointers_not_shared |= other.pointers_not_shared;
    no_trap |= other.no_trap;
  }
};

struct EventGraph {
  std::vector<Event> events;  ///< The first is the start
  std::vector<Problem> problems;
  Reliance reliance;
  /// False if the analysis gave up, so that the events mean nothing; a problem says why.
  bool is_complete = true;
  /// No run meets the preconditions.
  bool is_vacuous = false;
};

}  // namespace syncprove::values
