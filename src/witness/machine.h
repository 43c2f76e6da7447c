// Runs one block on concrete inputs, in lockstep like the analysis. It serves to confirm what the analysis suspects, so
// it guesses nothing: a thread that needs a value that cannot be computed stops, and what it did until then still
// counts.
#pragma once

#include <map>
#include <span>

#include "ir/control_flow.h"
#include "witness/memory.h"

namespace syncprove::witness {

struct Touch {
  ir::ValueId instruction = 0;
  unsigned thread = 0;
  Place place;
  int64_t offset = 0;  ///< Into the shared variable
  uint32_t bytes = 0;
  bool writes = false;
  bool is_async = false;
  int64_t value = kUnknown;      ///< A digest of what a store writes
  bool is_store = false;         ///< As opposed to an atomic update; a copy into memory is one
  uint64_t step = 0;             ///< The same for all threads in one execution of the instruction
  unsigned block = 0;            ///< The rank of the thread's block
  bool reads_unwritten = false;  ///< Shared memory that nobody has written yet
};

class Executor;

enum class Progress : uint8_t { Done, Blocked, Stuck };

class Observer {
 public:
  virtual ~Observer() = default;
  virtual void touch(const Touch& /*touch*/) {}
  virtual void commit(unsigned /*thread*/) {}
  virtual void wait(unsigned /*thread*/, ir::ValueId /*instruction*/, const ir::SyncPoint& /*wait*/) {}
  virtual void barrier() {}
  /// All that has happened, copies included, is ordered before all that is to come.
  virtual void order_all() {}
  virtual void warp_barrier(unsigned /*warp*/, uint32_t /*lanes*/) {}
  virtual void fence(unsigned /*thread*/, ir::ValueId /*instruction*/, uint64_t /*step*/) {}
  virtual void exit(unsigned /*thread*/) {}
  /// Whether block barriers go to `run` too.
  virtual bool runs_barriers() const { return false; }
  /// Runs a specialised effect, or a commit or wait that is not for plain copies. A blocked thread tries again later.
  virtual Progress run(Executor& executor, ir::ValueId id, unsigned thread);
};

struct BarrierFault {
  enum class Kind : uint8_t {
    SplitWarp,
    UnequalCounts,
    DifferentIds,
    WarpBarrierStuck,
    MeetingStuck,  ///< A shuffle or the like waits for a lane that waits elsewhere
    OutsideMask,
    DifferentMasks,
    PartOfWarp,  ///< The second thread has exited, or does not exist
  };
  Kind kind = Kind::SplitWarp;
  std::array<ir::ValueId, 2> instructions{};
  std::array<unsigned, 2> threads{};
};

/// A never-written word of shared memory on its way out of the kernel.
struct UnwrittenResult {
  ir::ValueId store = ir::kNone;
  unsigned thread = 0;
};

struct Outcome {
  enum class End : uint8_t { Finished, Stopped, Trapped, OutOfBounds };
  End end = End::Finished;
  std::optional<BarrierFault> barrier_fault;
  bool all_wait = false;  ///< Some threads are left, and all of those wait for others
  bool read_unwritten_shared = false;
  std::optional<Touch> overrun;                              ///< The access that left its bounds; it has no place
  std::map<ir::ValueId, UnwrittenResult> unwritten_results;  ///< By the instruction that read the word
  uint64_t static_bytes_written = 0;
  uint64_t steps = 0;

  /// A run that traps or leaves its bounds breaks the kernel's preconditions, and shows nothing.
  bool is_valid() const { return end == End::Finished || end == End::Stopped; }
};

/// Runs until all threads have exited or about `max_steps` instructions have run, counted per thread.
Outcome run_block(const ir::Kernel& kernel, const ir::ControlFlow& flow, const Inputs& inputs, Observer& observer,
                  uint64_t max_steps);

/// The same for the blocks of a cluster, which take turns; each has its observer.
Outcome run_blocks(const ir::Kernel& kernel, const ir::ControlFlow& flow, const Inputs& inputs,
                   std::span<Observer* const> observers, uint64_t max_steps);

}  // namespace syncprove::witness
