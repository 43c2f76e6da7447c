// The operands of the instructions that work with mbarriers and bulk copies.
#pragma once

#include <optional>
#include <set>
#include <utility>

#include "ir/control_flow.h"

namespace syncprove::ir {

inline constexpr uint32_t kMbarrierBytes = 8;
inline constexpr uint32_t kCellBytes = 4;

/// What an arrival releases, or a wait acquires.
enum class Ordering : uint8_t { Relaxed, Block, Cluster };

/// Bits in the `index` of an arrival, a wait for a phase or a fence.
enum PhaseFlag : uint8_t {
  kClusterScope = 1,  ///< Also where it is relaxed
  kNoComplete = 2,    ///< The program promises that this arrival does not end its phase
  kOnlyShared = 4,    ///< It releases only its own block's shared memory, or acquires only shared memory
  kAligned = 8,       ///< The lanes of a warp must run it together
  kAwaitsGrids = 16,  ///< Of a fence: earlier grids may write until then, even what this one takes as read-only
};

/// Bits in the `detail` of an Op::Fence that orders shared memory too, whose `immediate` is then an Ordering; and
/// in the `immediate` of an Op::Atomic.
enum FenceSide : uint8_t { kReleases = 1, kAcquires = 2 };

/// The `detail` of Op::Signal, whose `immediate` is an Ordering.
enum class Signal : uint8_t {
  Init,  ///< `amount` arrivals make a phase
  Invalidate,
  Arrive,
  Drop,               ///< Later phases take `amount` arrivals fewer
  Expect,             ///< The phase also waits for `amount` bytes
  Deliver,            ///< `amount` bytes have come
  ArriveAfterCopies,  ///< One arrival, once the thread's earlier AsyncCopy operations have landed
  ExpectCopies,       ///< The phase also waits for those
};

/// A view of Op::BulkCopy, whose `detail` is a Route and whose `immediate` holds the flags.
struct BulkCopy {
  enum class Route : uint8_t {
    Load,    ///< Global to shared memory
    Store,   ///< Shared to global memory; the only one that ends in a commit group and has no mbarrier
    ToPeer,  ///< Shared to shared memory
    Value,   ///< Registers to shared memory, and not through the async proxy
  };
  enum Flag : uint8_t {
    kTensor = 1,  ///< The global address is that of a tensor map, which also holds the size
    kMulticast = 2,
    kReduces = 4,
  };

  explicit BulkCopy(const Instruction& copy)
      : route(static_cast<Route>(copy.detail)),
        is_tensor((copy.immediate & kTensor) != 0),
        multicasts((copy.immediate & kMulticast) != 0),
        reduces((copy.immediate & kReduces) != 0),
        destination(copy.operands[0]),
        source(copy.operands[1]),
        bytes(copy.operands[2]),
        mbarrier(copy.operands[3]),
        ranks(copy.operands[4]) {}

  Route route;
  bool is_tensor;
  bool multicasts;
  bool reduces;
  ValueId destination;
  ValueId source;
  ValueId bytes;
  ValueId mbarrier;
  ValueId ranks;  ///< A bit for each block that a multicast goes to
};

/// A parameter's number and a byte offset into it.
using ParameterField = std::pair<uint32_t, int64_t>;

/// The parameter that holds a tensor copy's map or points to it, if it is always the same one.
std::optional<ParameterField> tensor_map_of(const Kernel& kernel, const BulkCopy& copy);

/// Those of all its tensor copies.
std::set<std::optional<ParameterField>> tensor_maps_of(const Kernel& kernel);

/// The lane of a mask that comes `choice` places after the lowest, going round.
unsigned elected_lane(uint32_t mask, unsigned choice);

/// Whether the instruction arrives at, waits on or changes a barrier of any kind but a warp's own, or may use a cell.
bool is_rendezvous(const Instruction& instruction);

/// Whether it fences, commits or awaits matrix products, which the lanes of a warp must do together.
bool serves_products(const Kernel& kernel, const Instruction& step);

/// The conditions that decide whether a thread takes part in a rendezvous.
std::vector<ValueId> steering_conditions(const Kernel& kernel, const ControlFlow& flow);

/// Whether the kernel has mbarriers, arrivals that do not wait or a cluster, which lockstep cannot follow.
bool has_roles(const Kernel& kernel);

/// The same, or it has a barrier with a count, which may be for only some of its threads.
bool may_have_roles(const Kernel& kernel);

bool reaches_peers(const Kernel& kernel);

bool has_specialised_operations(const Kernel& kernel);

}  // namespace syncprove::ir
