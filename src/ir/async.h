// The operands of the instructions that work with mbarriers and bulk copies.
#pragma once

#include <optional>
#include <set>
#include <utility>

#include "ir/control_flow.h"

namespace syncprove::ir {

inline constexpr uint32_t kMbarrierBytes = 8;
inline constexpr uint32_t kCellBytes = 4;  ///< Of a counter, or a word in which warps meet
inline constexpr uint32_t kTensorMapBytes = 128;

/// What an arrival releases, or a wait acquires.
enum class Ordering : uint8_t { Relaxed, Block, Cluster };

/// Bits in the `index` of an arrival, a wait for a phase or a fence.
enum PhaseFlag : uint16_t {
  kClusterScope = 1,      ///< Also where it is relaxed
  kNoComplete = 2,        ///< The program promises that this arrival does not end its phase
  kOnlyShared = 4,        ///< It releases only its own block's shared memory, or acquires only shared memory
  kAligned = 8,           ///< The lanes of a warp must run it together
  kAwaitsGrids = 16,      ///< Of a fence: earlier grids may write until then, even what this one takes as read-only
  kOrdersTensors = 32,    ///< A TensorFence beside it lets it order tensor memory, even if it is relaxed
  kSequential = 64,       ///< Of a fence: all such fences come in one order
  kHidesAccess = 128,     ///< Of a fence: it stands for an access to global memory at a place that is not known
  kCrossesProxies = 256,  ///< Of a fence: it brings writes to global memory to the async proxy
  kStartsGrids = 512,     ///< Of a fence: a dependent grid may start from then on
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
  /// One arrival, once the thread's earlier work on the tensor core is over. A third operand has a bit for each block
  /// that gets one.
  ArriveAfterProducts,
};

/// The `detail` of a Store that changes a tensor map, with any constant that it sets in `immediate`, else -1. `index`
/// is the dimension.
enum class MapField : uint8_t {
  None,
  Other,
  Rank,
  Box,
  ElementStride,
  ElementType,
  Whole,  ///< It copies a draft, whose address is the last operand, to global memory
};

/// A view of Op::BulkCopy, whose `detail` is a Route and whose `immediate` holds the flags.
struct BulkCopy {
  enum class Route : uint8_t {
    Load,    ///< Global to shared memory
    Store,   ///< Shared to global memory; the only one that ends in a commit group and has no mbarrier
    ToPeer,  ///< Shared to shared memory
    Value,   ///< Registers to shared memory, and not through the async proxy
    Answer,  ///< The answer to a request to cancel a cluster's launch, to shared memory
    Fill,    ///< Zeros to shared memory, as an ordinary store
  };
  enum Flag : uint8_t {
    kTensor = 1,  ///< The global address is that of a tensor map, which also holds the size
    kMulticast = 2,
    kReduces = 4,
    kToPair = 8,  ///< The mbarrier may be in the other block of the destination's pair
    kSized = 16,  ///< The kernel builds the map itself, so that `bytes` is known
  };

  explicit BulkCopy(const Instruction& copy)
      : route(static_cast<Route>(copy.detail)),
        is_tensor((copy.immediate & kTensor) != 0),
        needs_box(is_tensor && (copy.immediate & kSized) == 0),
        to_pair((copy.immediate & kToPair) != 0),
        multicasts((copy.immediate & kMulticast) != 0),
        reduces((copy.immediate & kReduces) != 0),
        destination(copy.operands[0]),
        source(copy.operands[1]),
        bytes(copy.operands[2]),
        mbarrier(copy.operands[3]),
        ranks(copy.operands[4]) {}

  bool signals() const { return route != Route::Store && route != Route::Fill; }
  /// Nothing if that end is no memory.
  std::optional<Space> space(bool of_destination) const {
    if (of_destination) return route == Route::Store ? Space::Global : Space::Shared;
    if (route == Route::Load) return Space::Global;
    return route == Route::Store || route == Route::ToPeer ? std::optional(Space::Shared) : std::nullopt;
  }
  bool by_async_proxy() const { return route != Route::Value && route != Route::Fill; }
  ValueId map() const { return route == Route::Store ? destination : source; }

  Route route;
  bool is_tensor;
  bool needs_box;
  bool to_pair;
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

/// The parameter that holds a tensor copy's map or points to it. A map whose address is computed has kNone, and the
/// value that is that address. Nothing if the copy needs no box.
std::optional<ParameterField> tensor_map_of(const Kernel& kernel, const BulkCopy& copy);
/// Those of all its tensor copies, with nothing for all that are computed.
std::set<std::optional<ParameterField>> tensor_maps_of(const Kernel& kernel);
bool writes_tensor_maps(const Kernel& kernel);

/// A value, and the constant that has been added to it.
std::pair<ValueId, int64_t> split_offset(const Kernel& kernel, ValueId address);

/// How the end of what the instruction starts becomes known, or which groups it commits or awaits. Nothing if it has
/// nothing to do with asynchronous work.
std::optional<Queue> queue_of(const Kernel& kernel, const Instruction& step);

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
