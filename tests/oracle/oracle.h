// A concrete interpreter for one thread block: the tests' second opinion on what a kernel does. It shares only the
// parser with the prover, runs one thread at a time, and decides ordering with vector clocks, so one schedule shows
// every race on the paths that it takes.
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

  void set_parameter(size_t index, uint64_t value, size_t offset = 0, size_t bytes = 8);
  uint64_t parameter(size_t index) const;
  uint32_t initial_word(Fill fill, uint64_t address) const;
};

enum class Event : uint8_t {
  Race,                      ///< Unordered accesses to one byte, at least one of them a write
  AsyncHazard,               ///< The same, where at least one is a `cp.async`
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
  UndefinedValue,   ///< From unwritten shared memory, an absent lane or a division by zero
  IndexOverflow,    ///< Signed overflow on input-dependent values reached an address or a guard
  RacyUniformLoad,  ///< A global load at an address that threads share is unordered with a write
};

std::string_view name_of(Event event);

/// One execution of an instruction.
struct Site {
  uint32_t thread = 0;
  uint32_t ptx_line = 0;
  uint32_t ordinal = 0;        ///< For accesses: how many shared or global ones the thread made before
  bool acts_for_warp = false;  ///< As in `ldmatrix`, where one lane names a row and others read it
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
