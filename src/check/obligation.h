// All that has to hold for a kernel to be proved, and how each part stands. A verdict comes from these alone.
#pragma once

#include <optional>
#include <string_view>
#include <variant>

#include "global/dependent_launch.h"
#include "ordering/conflicts.h"
#include "ordering/phases.h"
#include "witness/race.h"
#include "witness/rendezvous.h"

namespace syncprove::check {

enum class Property : uint8_t {
  Shared,  ///< Shared memory, barriers, warp collectives and asynchronous operations
  Global,
};

enum class Status : uint8_t {
  Discharged,
  Assumed,  ///< It is printed with the verdict
  Open,
  Refuted,  ///< A run on concrete values has shown it false
};

/// The analysis has followed every run of a shape, and each pair or barrier that it could not clear is an obligation.
struct Coverage {};

/// Some run meets the preconditions.
struct Feasibility {};

/// Two accesses are apart or ordered.
struct Ordering {
  ordering::Conflict conflict;
  std::optional<witness::Race> race;  ///< For a copy in flight at exit, only the first thread is set
  bool is_between_blocks = false;
};

/// The launch meets a condition on its layout.
struct Layout {
  std::string condition;
};

/// An access sees what the grid before has written.
struct Dependence {
  global::EarlyAccess access;
  std::optional<unsigned> thread;
};

/// An arrival or wait belongs to the same phase under every schedule.
struct Phasing {
  ordering::Slip slip;
};

/// An access stays in its variable.
struct Bounds {
  values::Problem problem;
  std::optional<witness::Touch> overrun;
};

/// The proof holds whichever lane `elect.sync` chooses.
struct Election {
  std::optional<unsigned> failing_lane;  ///< Nothing if no other was tried
};

/// A word is written before what is read from it becomes a result.
struct Initialisation {
  ir::ValueId read = ir::kNone;
  witness::UnwrittenResult result;
};

/// The shapes that hold are the ones that are meant.
struct Guess {
  std::vector<ir::Shape> holding;
  std::vector<ir::Shape> failing;
  bool is_one_warp = false;  ///< They are all of one warp, which hides most races
};

struct Obligation {
  std::variant<Coverage, Feasibility, values::Reliance, Ordering, Phasing, Bounds, values::Problem,
               witness::BarrierFault, witness::ProtocolFault, Election, Initialisation, Guess, Layout, Dependence>
      subject;
  Status status = Status::Open;
  /// The rule by which `--allow` turns it into an assumption, or empty.
  std::string_view waiver;
  /// It is open because the program does something that may be meant, and not because the analysis fell short.
  bool is_certain = false;
  std::optional<witness::Inputs> witness;
  Property property = Property::Shared;
  ir::Shape shape;
  bool is_common =
      false;  ///< Shipped libraries do the same, and it is not known to have failed: `--allow common` takes it
  /// It holds if the indices that the threads load are distinct: `--allow distinct-indices` takes it.
  bool hangs_on_indices = false;
  bool is_echo = false;         ///< Another obligation most likely explains it
  bool fails_on_guess = false;  ///< It would be refuted, but its shape is only a guess
};

}  // namespace syncprove::check
