// A concrete interpreter for one thread block or cluster: the tests' second opinion on what a kernel does. It shares
// only the parser with the prover, runs one thread at a time, and decides ordering with vector clocks, so one schedule
// shows every race on the paths that it takes.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace syncprove::oracle {

struct Program;

using Dim3 = std::array<uint32_t, 3>;

inline uint32_t volume(const Dim3& extent) { return extent[0] * extent[1] * extent[2]; }

/// What memory holds before the launch. The first four are those of a witness; `Noise` is seeded values below 8.
enum class Fill : uint8_t { Zero, Ones, Iota, Hash, Noise };

/// Formal violations that shipped kernels rely on. Each is named after the rule that `--allow` takes.
struct Allowances {
  bool proxy_fence = false;      ///< Only a store needs one before an async read, and any thread on the way may give it
  bool warpgroup_wait = false;   ///< One warp's wait ends the reads of the whole warpgroup
  bool elected_lane = false;     ///< `elect.sync` picks the lowest lane
  bool cluster_scope = false;    ///< An arrival in another block releases even at block scope
  bool register_hazard = false;  ///< `wgmma.fence` may be missing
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
  Allowances allowances;

  void set_parameter(size_t index, uint64_t value, size_t offset = 0, size_t bytes = 8);
  uint64_t parameter(size_t index) const;
  uint32_t initial_word(Fill fill, uint64_t address) const;
};

enum class Event : uint8_t {
  Race,                      ///< Unordered accesses to one byte, at least one of them a write
  AsyncHazard,               ///< The same, where at least one is asynchronous
  SameValueWrite,            ///< A race between two executions of one store that write the same
  VolatilePair,              ///< Unordered volatile accesses to exactly the same bytes
  AtomicPair,                ///< Unordered atomics whose order may show in the results
  DivergentBarrier,          ///< Lanes of one warp meet at different aligned barriers
  WarpsAtDifferentBarriers,  ///< Whole warps do
  Deadlock,
  CopyInFlightAtExit,
  ExitBeforeBarrier,  ///< A rendezvous went ahead without a thread that had exited
  BadWarpOperation,   ///< A lane outside its own mask, or `ldmatrix` in an incomplete warp
  OutOfBounds,        ///< The access is skipped
  Misaligned,         ///< Likewise
  Trap,
  StepLimit,
  UndefinedValue,     ///< From unwritten shared memory, an absent lane or a division by zero
  IndexOverflow,      ///< Signed overflow on input-dependent values reached an address or a guard
  RacyUniformLoad,    ///< A global load at an address that threads share is unordered with a write
  MbarrierMisuse,     ///< Not initialised, overwritten, a count out of range, a stale token, or a phase that nobody saw
  BarrierMisuse,      ///< Two arrivals in one round of a named or cluster barrier, or counts that disagree
  MissingProxyFence,  ///< An access and a later one through the async proxy are ordered, but not fenced
  RegisterHazard,     ///< A register is used while a `wgmma` has it
  MissingWgmmaFence,  ///< A `wgmma` takes a register that was written since the last fence
  AbsentPeer,         ///< Another block's shared memory is used when it may not have started, or may have exited
  ArrivalMaySlip,     ///< No fault by itself: an arrival is not ordered after the end of the phase before its own
  MoveInFlight,       ///< No fault by itself, since it may only rename: a `mov` reads an accumulator in flight
};

std::string_view name_of(Event event);

/// One execution of an instruction.
struct Site {
  uint32_t thread = 0;  ///< Numbered through the blocks of the cluster
  uint32_t ptx_line = 0;
  uint32_t ordinal = 0;  ///< For accesses: how many shared or global ones the thread made before
  uint32_t team = 1;     ///< How many threads make the access together, as in `ldmatrix` and `wgmma`
};

struct Finding {
  Event event = Event::Race;
  Site first;
  Site second;  ///< Equal to `first` where only one thread is involved
  bool in_global_memory = false;
  uint64_t address = 0;
};

std::string describe(const Finding& finding);

struct Outcome {
  std::vector<Finding> findings;   ///< The first for each event, memory space and pair of lines
  std::vector<Finding> unordered;  ///< Every unordered conflicting pair of accesses, up to a limit
  bool unordered_is_complete = true;
  std::map<uint64_t, uint32_t> global_words;  ///< The final value of each word that was written
  uint64_t access_digest = 0;                 ///< Equal for runs in which each thread accessed the same addresses
  uint64_t steps = 0;

  void add(const Finding& finding);
  bool has(Event event) const;
};

Outcome run(const Program& program, const Launch& launch);

}  // namespace syncprove::oracle
