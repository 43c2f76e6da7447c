// What the first phase hands to the second. The threads of a block run in lockstep, under guards where they diverge;
// each path through this graph is one such run, and every real execution does what some path does. Between two block
// barriers the order of different threads' events on a path means nothing.
//
// Where warps have roles, a path is one schedule of the whole cluster instead (roles/scheduler.h), and threads meet
// only through channels.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "domain/value.h"
#include "ir/async.h"
#include "ir/control_flow.h"
#include "values/premises.h"

namespace syncprove::values {

using domain::Conditions;
using domain::LaneMask;
using domain::Level;
using domain::Value;
using EventId = uint32_t;
/// Some threads of a cluster, by the rank of their block.
using Threads = std::vector<LaneMask>;

inline constexpr size_t kMaxChannels = 512;

/// A barrier that threads arrive at and wait on separately, or a word of shared memory whose contents are followed.
struct Channel {
  enum class Kind : uint8_t { Mbarrier, Named, Cluster, Cell };
  Kind kind = Kind::Mbarrier;
  uint8_t block = 0;
  Value address = nullptr;  ///< Of an mbarrier or cell
  uint32_t id = 0;          ///< Of a named barrier
  uint32_t count = 0;       ///< The arrivals that make a phase
  uint32_t bytes = 0;       ///< The most that one phase expects, for the report; kNone if not a constant

  uint32_t size = ir::kMbarrierBytes;
  // Its place among `EventGraph::rings`, if it has one.
  uint32_t ring = ir::kNone;
  uint32_t row = 0;
  uint32_t slot = 0;
};

/// Arrays of mbarriers that roles go round together. From a path's first Rotation of the ring on, the channel at place
/// `j` of a row is the mbarrier in slot `(origin + j) % slots`, so that one state stands for all its rotations. Before
/// that, the origin is 0.
struct Ring {
  int64_t slots = 0;
  Value origin = nullptr;  ///< A symbol. Values depend only on its remainder by `2 * slots`
  std::vector<std::vector<uint32_t>> rows;
};

/// What a thread gives to a channel's current phase.
enum class Contribution : uint8_t {
  Arrival,
  Expectation,     ///< Of bytes
  Delivery,        ///< Of bytes, once a bulk copy has landed
  AfterCopies,     ///< An arrival, once the thread's earlier copies have landed
  ExpectedCopies,  ///< The same, and an expectation of that arrival
  AfterProducts,   ///< An arrival, once the thread's earlier work on the tensor core is over
};

struct Access {
  ir::Space space = ir::Space::Shared;  ///< Shared, Global, Register or Tensor
  ir::Strength strength = ir::Strength::Weak;
  bool writes = false;
  bool by_warp = false;
  bool is_async = false;
  uint32_t bytes = 0;
  Value address = nullptr;  ///< Null for a fence or a tensor map, which stand for all of global memory
  /// The shared variables that it may lie in, as in Provenance. In tensor memory, a byte for each allocation has the
  /// bands; the address is a column of the allocation, and `bytes` counts columns.
  uint64_t variables = ~uint64_t{0};
  ir::Queue queue = ir::Queue::Copy;  ///< If it is asynchronous
  bool by_async_proxy = false;
  bool is_mbarrier = false;    ///< It creates or ends one
  uint8_t block = 0;           ///< Whose shared memory or registers it is in
  uint32_t channel = 0;        ///< For Queue::Mbarrier; also that of a Barrier among roles, and a CountDown's cell
  bool read_only = false;      ///< The program promises that nobody writes it. Only edits are told of such a load
  bool is_followed = false;    ///< The first phase has accounted for it in a cell
  bool is_collective = false;  ///< The whole warp is ordered after it

  bool operator==(const Access&) const = default;
};

/// At a loop's back edge: symbol := symbol + step.
struct Step {
  const domain::Atom* symbol;
  Value step;

  bool operator==(const Step&) const = default;
};

struct Event {
  enum class Kind : uint8_t {
    Junction,
    Assume,  ///< The path is taken only if `known` holds, which is the same for all threads
    Turn,    ///< A back edge. Symbols born at `number` or later get new values, some by `steps`
    Access,
    Commit,       ///< `number` is the Queue
    Wait,         ///< `number` is the sync point
    Barrier,      ///< All threads that have not exited meet; `number` is the sync point, or kNone for several
    WarpBarrier,  ///< `members` has each lane's mask
    Exchange,  ///< A shuffle or vote: lanes wait for each other, but no memory is ordered. `number` is 1 for an aligned
               ///< instruction
    Exit,      ///< `number` is the site
    ProxyFence,  ///< `number` is 1 if it covers only the thread's own block
    InitFence,

    // Only where warps have roles. In the first five, `number` is the channel.
    Init,  ///< An mbarrier begins or ends, or a cell is set
    Arrive,
    Complete,  ///< The channel's phase ends
    Peek,      ///< Threads may see that it has, in place of a later Await
    Await,     ///< Threads see that it has
    BlockEnd,  ///< A block's last thread has exited; `number` is the site
    Census,    ///< `number` is the index of the threads that are still there
    Rotation,  ///< `number` is the ring, whose origin moves on by the one step
  };
  /// As the `number` of a Turn: it leads to a checkpoint, which keeps only origins and the symbols in `steps`.
  static constexpr uint32_t kEverySymbol = 0;
  Kind kind = Kind::Junction;
  ir::ValueId instruction = ir::kNone;
  uint32_t number = 0;
  Value guard = nullptr;  ///< 1 in exactly the threads that take part
  Conditions known;       ///< Holds in the threads that take part
  Access access;
  domain::Lanes members;
  std::vector<Step> steps;
  std::vector<EventId> next;
  uint8_t block = 0;  ///< The rank of the threads' block
  Contribution contribution = Contribution::Arrival;
  bool orders_memory = false;   ///< An arrival releases, or a wait acquires
  bool only_shared = false;     ///< See ir::kOnlyShared
  bool orders_tensors = false;  ///< See ir::kOrdersTensors
  bool is_early = false;        ///< Of a Peek: in this schedule, the phase has yet to end

  /// For a ProxyFence.
  bool covers(const Access& earlier) const { return number == 0 || earlier.block == block; }
  bool operator==(const Event&) const = default;
};

/// Something that the first phase could not show to be in order.
struct Problem {
  enum class Kind : uint8_t {
    NotModelled,
    MatchedBarriers,   ///< Whole warps meet at different aligned barriers
    DivergentBarrier,  ///< Some threads may wait at a barrier that others skip
    DivergentWarpBarrier,
    WarpMask,  ///< The lanes that a shuffle, vote or matrix operation names may not all run it
    OutOfBounds,
    PossibleOverrun,  ///< The code bounds an index, but not tightly enough. It counts only if a run shows it
    CounterWrap,      ///< A ring's place is a remainder of a count that nothing keeps from wrapping
    UncoveredBox,     ///< More is read than an inferred box would bring
    MisalignedCopy,
    ExitBeforeBarrier,  ///< Legal; worth a note
    Deadlock,
    PhaseSlip,  ///< Which phase an arrival or wait belongs to depends on the schedule
    MbarrierMisuse,
    TensorMisuse,
    PeerExit,
    NarrowScope,        ///< An arrival in another block releases only to its own
    NarrowWait,         ///< A wait acquires only from its own block, but others release to it
    UnawaitedStage,     ///< A pipeline ends, and nobody has waited for a stage that was committed
    UnfencedRegisters,  ///< A matrix product with no fence before it
    LooseInit,          ///< Lanes create one mbarrier together, or one that is never used has no count
    DoubleArrival,      ///< A warp counts twice towards one round of a named barrier
    ForeignLanes,       ///< A warp names tensor memory's lanes of another warp, and gets its own
    FixedColumns,       ///< An allocation is taken to start at column 0
  };
  Kind kind = Kind::NotModelled;
  std::vector<ir::SiteId> sites;
  std::string reason;
  bool hangs_on_data = false;  ///< Of an overrun: data that is as it should be may rule it out

  bool operator==(const Problem&) const = default;
};

/// An order that is the same in every run of the program.
struct ByAge {
  bool operator()(const domain::Atom* a, const domain::Atom* b) const { return a->id < b->id; }
};

struct EventGraph {
  std::vector<Event> events;  ///< The first is the start
  std::vector<Problem> problems;
  std::set<Reliance> reliances;
  /// False if the analysis gave up, so that the events mean nothing; a problem says why.
  bool is_complete = true;
  /// No run meets the preconditions.
  bool is_vacuous = false;
  /// Some schedule ran into a problem, and what follows that is missing.
  bool is_cut_short = false;
  bool has_roles = false;
  bool elects = false;
  unsigned blocks = 1;
  std::vector<Channel> channels;
  std::vector<Ring> rings;
  uint32_t last_origin = 0;  ///< The birth of the last ring's origin. All other symbols that are born come later
  std::vector<Threads> censuses;
  std::map<ir::ParameterField, uint32_t> inferred_boxes;
  std::vector<Value> addresses;  ///< By variable; null if it is never used
  /// What was known at some of the places where threads may fail to meet. It only guides the search for a witness.
  std::vector<Conditions> doubtful_paths;
  /// The instruction that each symbol stands for. A loop's count of trips has none.
  std::map<const domain::Atom*, ir::ValueId, ByAge> sources;
  /// The header of the loop whose trips a symbol counts from the first, where no run has a second symbol for that loop.
  std::map<const domain::Atom*, ir::BlockId> counters;
  /// The turns of the loops that were run out.
  struct KnownTurn {
    std::pair<size_t, size_t> events;
    ir::BlockId header = 0;
    int number = 0;
  };
  std::vector<KnownTurn> known_turns;
  /// For a loop that can only end at one turn, which the launch decides: its blocks, and its counter from then on.
  std::map<const domain::Atom*, std::pair<ir::Loop, Value>> last_turns;
  /// By the counter of a loop that threads leave at different turns: whether a thread is still in it. None comes back.
  std::map<const domain::Atom*, Value> memberships;
  /// By name: for some of the sums that are assumed to fit, it is enough that a parameter is at most this.
  std::map<std::string, int64_t> limits;
  /// The largest power of two below 2^31 that a mask or remainder has cut a number at. No register has wrapped there.
  int64_t own_modulus = 0;
  uint64_t steps = 0;
  uint32_t effort = 1;     ///< As in Launch
  std::string_view limit;  ///< The limit on work that was hit, if any

  /// Whether only a Rotation can change the value.
  bool is_steady(Value value) const { return value->birth <= last_origin; }
  bool rotates() const {
    return std::ranges::any_of(rings, [](const Ring& ring) { return !ring.rows.empty(); });
  }
  /// One channel for all those that an mbarrier is at some time.
  uint32_t first_in_row(uint32_t channel) const {
    const Channel& one = channels[channel];
    return one.ring == ir::kNone ? channel : rings[one.ring].rows[one.row][0];
  }
  /// What a channel is called after a Rotation.
  uint32_t rotated(uint32_t channel, const Event& rotation) const {
    const Channel& one = channels[channel];
    if (one.ring != rotation.number) return channel;
    const Ring& ring = rings[one.ring];
    return ring.rows[one.row][domain::floor_mod(one.slot - rotation.steps[0].step->constant.offset, ring.slots)];
  }
};

}  // namespace syncprove::values
