// A concrete interpreter for a block, a cluster or a small grid: the tests' second opinion on what a kernel does. It
// shares only the parser with the prover, runs one thread at a time, and decides ordering with vector clocks, so one
// schedule shows every race on the paths that it takes.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace syncprove::oracle {

struct Program;

using Dim3 = std::array<uint32_t, 3>;

inline uint32_t volume(const Dim3& extent) { return extent[0] * extent[1] * extent[2]; }

/// What memory holds before the launch. The first four are those of a witness; `Noise` is seeded values below 8.
enum class Fill : uint8_t { Zero, Ones, Iota, Hash, Noise, Ramp, Tiny };

/// Formal violations that shipped kernels rely on. Each is named after the rule that `--allow` takes.
struct Allowances {
  bool proxy_fence = false;      ///< Only a store needs one before an async read, and any thread on the way may give it
  bool warpgroup_wait = false;   ///< One warp's wait ends the reads of the whole warpgroup
  bool elected_lane = false;     ///< `elect.sync` picks the lowest lane
  bool cluster_scope = false;    ///< An arrival in another block releases even at block scope
  bool register_hazard = false;  ///< `wgmma.fence` may be missing
  /// A warp's lanes do not drift apart across an aligned warp-wide instruction, and may all run one `mbarrier.init`.
  /// `--allow common` grants it.
  bool converged_lanes = false;
  /// A thread's commits arrive in order. It may overwrite what its own `tcgen05.ld` or product still reads, and what
  /// its own `tcgen05.cp` writes. `--allow common` grants no more than this.
  bool tensor_order = false;
};

inline constexpr Allowances kAllowAll{true, true, true, true, true};

struct Launch {
  Dim3 block{1, 1, 1};
  Dim3 block_index{0, 0, 0};
  Dim3 grid{1, 1, 1};
  std::vector<std::vector<uint8_t>> parameters;  ///< Bytes that are left out are zero
  Fill global_fill = Fill::Zero;
  std::map<uint64_t, uint32_t> global_words;  ///< Initial values that override the fill
  Fill shared_fill = Fill::Zero;
  uint32_t dynamic_shared_bytes = 227 << 10;
  uint64_t seed = 0;  ///< 0 runs the threads in order and lands copies as late as possible
  uint64_t max_steps = 5'000'000;
  Dim3 cluster{1, 1, 1};   ///< All blocks of the cluster that holds `block_index` are run
  uint32_t box_bytes = 0;  ///< What a tensor copy moves, unless `boxes` names its map
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> boxes;  ///< By parameter and offset
  /// Where the tensors of some of those maps start, if each row is one box. Other maps load made-up data.
  std::map<std::pair<uint32_t, uint32_t>, uint64_t> tensors;
  Allowances allowances;
  /// All blocks are run, at once, and fences, scopes, releases and acquires have their meaning in the memory model.
  bool runs_grid = false;
  /// Bytes that a load gets wrong, each by the thread, the ordinal of the access and the generic address.
  std::set<std::tuple<uint32_t, uint32_t, uint64_t>> garbled_reads;

  void set_parameter(size_t index, uint64_t value, size_t offset = 0, size_t bytes = 8);
  uint64_t parameter(size_t index) const;
  uint32_t initial_word(Fill fill, uint64_t address) const;
};

enum class Event : uint8_t {
  Race,              ///< Unordered accesses to one byte, at least one of them a write
  AsyncHazard,       ///< The same, where at least one is asynchronous
  SameValueWrite,    ///< A race between two stores that write the same
  VolatilePair,      ///< Unordered volatile accesses to exactly the same bytes
  AtomicPair,        ///< Unordered atomics of one kind, whose order may still show in the results
  AtomicConflict,    ///< Unordered atomics of different kinds, or an atomic and a volatile access
  PolledFlag,        ///< No fault by itself: a volatile pair or atomic conflict with a read that a loop waits on
  DivergentBarrier,  ///< Lanes of one warp meet at different aligned barriers
  WarpsAtDifferentBarriers,  ///< Whole warps do
  Deadlock,
  CopyInFlightAtExit,
  ExitBeforeBarrier,  ///< A rendezvous went ahead without a thread that had exited
  BadWarpOperation,   ///< A mask omits its lane, is disputed or hangs; or `ldmatrix` in an incomplete warp
  ActiveMaskRead,     ///< No fault by itself, but the result depends on the schedule
  OutOfBounds,        ///< The access is skipped
  Misaligned,         ///< Likewise
  Trap,
  StepLimit,
  UndefinedValue,     ///< From unwritten shared memory, an absent lane or a division by zero
  IndexOverflow,      ///< An overflow that a proof may assume away reached an address or a guard
  RacyUniformLoad,    ///< A global load at a uniform address races with a write through another parameter
  MbarrierMisuse,     ///< Not initialised, overwritten, a count out of range, a stale token, or a phase that nobody saw
  BarrierMisuse,      ///< Two arrivals in one round of a named or cluster barrier, or counts that disagree
  MissingProxyFence,  ///< An access and a later one through the async proxy are ordered, but not fenced
  RegisterHazard,     ///< A register is used while a `wgmma` has it
  MissingWgmmaFence,  ///< A `wgmma` takes a register that was written since the last fence
  AbsentPeer,         ///< Another block's shared memory is used when it may not have started, or may have exited
  TensorMemoryMisuse,  ///< A leak, a wrong allocation or release, or an access to columns or lanes that are not its own
  NegativeOffset,      ///< In a grid, an access lies below the pointer parameter from which its address is computed
  ArrivalMaySlip,      ///< No fault by itself: an arrival is not ordered after the end of the phase before its own
  MoveInFlight,        ///< No fault by itself, since it may only rename: a `mov` reads an accumulator in flight
};

std::string_view name_of(Event event);

/// One execution of an instruction.
struct Site {
  uint32_t thread = 0;  ///< Numbered through the blocks that are run
  uint32_t ptx_line = 0;
  uint32_t ordinal = 0;  ///< For accesses: how many shared or global ones the thread made before
  uint32_t team = 1;     ///< How many threads make the access together, as in `ldmatrix` and `wgmma`
  bool is_load = false;  ///< Into registers
};

struct Finding {
  Event event = Event::Race;
  Site first;
  Site second;  ///< Equal to `first` where only one thread is involved
  bool in_global_memory = false;
  uint64_t address = 0;
  uint32_t bytes = 0;  ///< That both accesses of a pair touch
};

std::string describe(const Finding& finding);

struct Outcome {
  std::vector<Finding> findings;   ///< The first for each event, memory space and pair of lines
  std::vector<Finding> unordered;  ///< Every unordered conflicting pair of accesses, up to a limit
  bool unordered_is_complete = true;
  std::map<uint64_t, uint32_t> global_words;  ///< The final value of each word that was written
  uint64_t access_digest = 0;                 ///< Equal for runs in which each thread accessed the same addresses
  uint64_t write_digest = 0;  ///< Equal for runs in which each thread wrote the same values to the same addresses
  uint64_t steps = 0;

  void add(const Finding& finding);
  bool has(Event event) const;
};

Outcome run(const Program& program, const Launch& launch);

/// Whether anything that the run wrote depends on what the loads among these pairs got from the contested bytes. It
/// runs the launch again with those bytes garbled.
bool depends_on_loads(const Program& program, Launch launch, const Outcome& outcome, std::span<const Finding> pairs);

}  // namespace syncprove::oracle
