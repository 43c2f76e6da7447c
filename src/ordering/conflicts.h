#pragma once

#include <optional>
#include <set>

#include "domain/model.h"
#include "ir/control_flow.h"
#include "ordering/walk.h"

namespace syncprove::ordering {

/// Two accesses that the analysis could not show to be ordered or apart.
struct Conflict {
  enum class Kind : uint8_t {
    Race,
    AsyncHazard,     ///< The first is a copy that may still be in flight
    InFlightAtExit,  ///< There is no second access
    MissingFence,    ///< They are ordered, but the second goes through the async proxy
  };
  /// Why shipped code may rely on a race.
  enum class Excuse : uint8_t {
    None,
    Volatile,       ///< Both accesses are volatile, and within one warp or to a flag that is waited on
    Atomics,        ///< Neither is torn, but they do not commute
    ChosenByData,   ///< Data that is unique or sorted would let only one thread get there
    AcrossShuffle,  ///< Only a warp-wide instruction lies between the accesses of two lanes
    WarpWide,       ///< A matrix access against an access by the same warp
    InOneLoop,      ///< Two lanes of a warp would have to be in different runs of one instruction
    SameValue,      ///< All the threads provably write the same value
    Overwritten,    ///< A copy may replace what the first wrote before the async proxy uses it
    WarpgroupWait,  ///< Another warp of the first one's warpgroup has awaited it
    LateFence,      ///< A thread that is already ordered after the first runs the proxy fence
    UnfencedCopy,   ///< The first is a copy, which libraries do not fence
    UnfencedRead,   ///< The first is a read; not all libraries fence it, and that has failed
    TensorOrder,    ///< The tensor core is taken to keep a pair in order that the ISA does not list
  };
  Kind kind = Kind::Race;
  Excuse excuse = Excuse::None;
  ir::Space space = ir::Space::Shared;
  ir::ValueId first = ir::kNone;
  ir::ValueId second = ir::kNone;
  ir::SiteId exit_site = 0;
  bool at_once = false;         ///< Within one execution of one instruction
  bool data_dependent = false;  ///< Both addresses come from data that each thread loads
  std::array<unsigned, 2> threads{};

  bool operator==(const Conflict&) const = default;
};

/// The accesses to global memory that are to be compared within a block.
struct GlobalPairs {
  const std::set<std::pair<ir::ValueId, ir::ValueId>>& instructions;  ///< The lower first
  /// A second look at a collision. `is_over` says that the first access has ended in its own thread.
  std::function<bool(const Footprint& earlier, const Event& first, const Event& second, bool is_over)> is_harmless;
};

/// For a caller that only wants a verdict and its evidence.
struct Leads {
  /// What must hold for some of the conflicts to happen.
  std::vector<domain::Scenario> scenarios;
  /// There are so many conflicts that only the first few of each access are listed.
  bool is_partial = false;
};

/// Every conflict between these pairs, or with none every conflict outside global memory. Nothing if the work limit was
/// passed.
std::optional<std::vector<Conflict>> find_conflicts(const ir::Kernel& kernel, const ir::ControlFlow& flow,
                                                    ir::Shape shape, Walker& walker, const GlobalPairs* pairs = nullptr,
                                                    Leads* leads = nullptr);

}  // namespace syncprove::ordering
