// The state of one running block, cluster or grid. Its methods are grouped by the file that defines them.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "oracle/memory.h"
#include "oracle/memory_model.h"
#include "oracle/oracle.h"
#include "oracle/ordering.h"
#include "oracle/origins.h"
#include "oracle/program.h"
#include "oracle/random.h"

namespace syncprove::oracle {

class Machine {
 public:
  Machine(const Program& program, const Launch& launch);
  Outcome run() &&;

 private:
  static constexpr uint32_t kWarpSize = 32;
  static constexpr uint32_t kMbarrierBytes = 8;
  static constexpr uint32_t kTensorColumns = 512;

  struct Frame {
    const Routine* routine = nullptr;
    uint32_t next = 0;  ///< The instruction to run
    uint32_t first_register = 0;
    uint32_t first_byte = 0;
  };
  struct LocalByte {
    uint8_t bits = 0;
    Origins origins = 0;
  };
  struct Copy {
    uint64_t destination = 0;
    uint64_t source = 0;
    uint32_t bytes = 0;
    uint32_t source_bytes = 0;
    uint32_t group = 0;
    uint32_t ptx_line = 0;
    Ordering::AccessId write = 0;
    std::optional<Ordering::AccessId> read;
    bool has_landed = false;
    bool is_tied = false;  ///< To an mbarrier, so that another thread may wait for it
  };
  struct BulkStore {
    uint32_t group = 0;
    std::optional<Ordering::AccessId> read;  ///< Until it is awaited
    std::optional<Ordering::AccessId> write;
  };
  struct RegisterUse {
    uint32_t product = 0;  ///< The last one that took the register
    bool accumulates = false;
    uint32_t fences_needed = 1;  ///< Before another may
  };
  /// A thread's `wgmma` operations, numbered from 1.
  struct Products {
    uint32_t issued = 0;
    uint32_t awaited = 0;
    uint32_t fences = 0;
    uint32_t source = 0;           ///< Counts them in the clocks
    std::vector<uint32_t> groups;  ///< The last of each
    std::vector<RegisterUse> registers;
  };
  /// Counts operations that are awaited all at once: its epoch is the number of the last.
  using Sequence = std::optional<Stamp>;

  struct PassedWait {
    uint32_t wanted = 0;
    SharedClock seen;
  };
  struct Thread {
    uint32_t id = 0;
    uint32_t rank = 0;  ///< Of its block
    Dim3 position{};
    Frame frame;
    std::vector<Frame> callers;
    std::vector<Value> registers;
    std::vector<LocalByte> stack;
    const Instruction* waiting_at = nullptr;
    bool has_exited = false;
    std::vector<uint32_t> unawaited_copies;
    uint32_t committed_groups = 0;
    bool is_slow = false;
    std::vector<uint32_t> copies;
    std::map<uint32_t, size_t> copies_covered_by;  ///< For the source of each mbarrier
    std::map<uint32_t, uint32_t> passed_waits;     ///< Likewise
    std::vector<Ordering::AccessId> unfenced_inits;
    std::vector<Ordering::AccessId> fenced_inits;
    std::vector<BulkStore> bulk_stores;
    uint32_t committed_bulk_groups = 0;
    Products products;
    Sequence tensor_operations;
    uint32_t all_passed_waits = 0;
    uint64_t last_failed_test = 0;  ///< The address of its mbarrier
    uint32_t cluster_arrivals = 0;
    uint32_t cluster_waits = 0;
  };
  struct Warp {
    std::map<uint32_t, std::vector<PassedWait>> passed_waits;  ///< For the source of each mbarrier
    // Sets of lanes
    uint32_t existing = 0;
    uint32_t live = 0;
    uint32_t at_block_barrier = 0;  ///< Until the whole warp has arrived
    uint32_t at_warp_operation = 0;
    uint32_t at_active_mask = 0;

    uint64_t gathering_since = 0;  ///< The step at which the first lane came to `activemask`
    std::map<const Instruction*, std::array<uint32_t, kWarpSize>> last_masks;  ///< With which each lane ran it
    Sequence tensor_loads;
    Sequence tensor_stores;
  };
  struct Barrier {
    std::vector<uint32_t> arrived_warps;
    uint32_t expected_threads = 0;  ///< 0 for all that are live
    std::vector<uint32_t> waiting;
    Clock clock;
  };
  struct Allocation {
    uint32_t column = 0;
    uint32_t columns = 0;
    uint32_t number = 0;  ///< Tells apart those that have the same columns one after another
    Stamp made;
    Site site;
  };
  /// Some columns of tensor memory, in some of its eight bands of 16 lanes.
  struct Rectangle {
    uint32_t bands = 0;  ///< A bit for each
    uint32_t column = 0;
    uint32_t columns = 0;
  };
  struct Block {
    Dim3 position{};  ///< In the cluster
    Dim3 cluster{};   ///< The cluster's place in the grid
    uint32_t live_threads = 0;
    std::array<Barrier, 16> barriers;
    Clock at_exit;
    std::vector<Allocation> allocations;
    uint32_t most_columns = kTensorColumns;  ///< That the next allocation may ask for
    std::vector<uint32_t> allocating_warps;  ///< Those that wait at `alloc` or `dealloc`
  };
  struct ClusterBarrier {
    uint32_t source = 0;
    uint32_t rounds = 0;
    uint32_t arrived = 0;  ///< Live threads
    std::vector<uint32_t> waiting;
    Clock arrivals;
    SharedClock completed;
    std::vector<Clock> executed;  ///< By round: what came before any arrival, even a relaxed one
  };
  struct Mbarrier {
    uint32_t source = 0;
    uint32_t phase = 0;
    int64_t expected = 0;
    int64_t pending = 0;
    int64_t bytes = 0;
    bool was_observed = true;  ///< A wait has seen the last phase end
    Clock arrivals;
    SharedClock completed;
    std::vector<uint32_t> suspended;
    Access init;
    Ordering::AccessId init_record = 0;
    uint32_t init_lanes = 0;  ///< Those of the warp that have run the `init`
    Stamp init_end;           ///< Known to the later ones

    Stamp phase_end() const { return {source, phase + 1}; }
  };
  /// What an asynchronous operation will do to an mbarrier when it ends.
  struct Signal {
    Access object;
    std::vector<Ordering::AccessId> accesses;
    int64_t arrivals = 0;
    int64_t bytes = 0;
    std::vector<uint32_t> copies;  ///< Those that land first
    SharedClock released;          ///< What a `tcgen05.commit` publishes
  };
  /// An access that must end before the block whose memory it uses.
  struct Watch {
    Ordering::AccessId access = 0;
    Site site;
    uint32_t rank = 0;
    uint32_t cluster_round = 0;  ///< If not 0, that round of the cluster barrier ends it too
  };
  using Lanes = std::span<const uint32_t>;

  // schedule.cpp
  void choose_pace();
  /// Whether the thread is about to test an mbarrier while another lane of its warp is still on the way.
  bool is_ahead_of_its_warp(const Thread& thread) const;
  void make_runnable(uint32_t id);
  uint32_t take_from(std::deque<uint32_t>& queue);
  /// For when no thread is runnable. Returns false if nothing more can happen.
  bool unblock();

  // machine.cpp
  void step(Thread& thread);
  void step_on_hopper(Thread& thread, const Instruction& instruction);
  void step_on_blackwell(Thread& thread, const Instruction& instruction);
  void compute(Thread& thread, const Instruction& instruction);
  static void enter(Thread& thread, const Routine& routine);
  void call(Thread& thread, const Instruction& instruction);
  void leave(Thread& thread, const Instruction& instruction);
  void finish(Thread& thread, const Instruction& instruction);
  Value read(const Thread& thread, const Operand& operand) const {
    // Most of a run's time goes here, so the common cases are inline.
    if (operand.kind == Operand::Kind::Constant) return {operand.offset ^ operand.negated};
    Value value = operand.kind == Operand::Kind::Register
                      ? thread.registers[thread.frame.first_register + operand.index]
                      : read_special(thread, operand);
    value.bits = (value.bits + operand.offset) ^ operand.negated;
    return value;
  }
  Value read_special(const Thread& thread, const Operand& operand) const;
  /// Reads an operand that decides where the thread goes or what it touches.
  Value read_steering(const Thread& thread, const Instruction& instruction, const Operand& operand);
  static void write(Thread& thread, const Operand& operand, Value value);
  void report(Event event, const Thread& thread, const Instruction& instruction);

  // accesses.cpp
  std::optional<Access> locate(const Thread& thread, const Instruction& instruction, size_t operand, Space space,
                               uint32_t bytes, uint32_t alignment = 0);
  bool is_in_shared_memory(uint64_t offset, uint32_t bytes) const;
  bool is_remote(const Access& access) const { return rank_of(access.address) != threads_[access.thread].rank; }
  Value fetch(const Thread& thread, const Access& access, uint32_t offset, uint32_t bytes);
  void put(Thread& thread, uint64_t address, uint32_t bytes, Value value);
  Ordering::AccessId record(const Access& access, const Clock* view = nullptr);
  void load(Thread& thread, const Instruction& instruction);
  void store(Thread& thread, const Instruction& instruction);
  void store_zeros(Thread& thread, const Instruction& instruction);
  void update_atomically(Thread& thread, const Instruction& instruction);
  void move_matrices(Lanes lanes);
  void start_copy(Thread& thread, const Instruction& instruction);
  void land(Copy& copy);
  void await_copies(Thread& thread, uint32_t groups_left);

  // rendezvous.cpp
  void arrive(Thread& thread, const Instruction& instruction);
  void advance_warp(uint32_t warp);
  void try_warp_operation(const Thread& thread);
  void order_lanes(Lanes lanes);
  void check_masks(const Thread& thread, uint32_t mask);
  void try_active_mask(uint32_t warp);
  void arrive_as_warp(uint32_t warp);
  void try_barrier(const Block& block, Barrier& barrier);
  void check_alignment(Event event, const Thread& a, const Thread& b);
  void resume(Lanes participants);
  void report_deadlock();

  // collectives.cpp
  void shuffle(Lanes lanes);
  void match(Lanes lanes);
  void elect(Lanes lanes, uint32_t mask);
  void reduce(Lanes participants);

  // mbarriers.cpp
  std::optional<Access> locate_mbarrier(const Thread& thread, const Instruction& instruction, size_t operand,
                                        Space space);
  /// Null, after `misuse`, unless it is initialised.
  Mbarrier* find_mbarrier(const Access& object);
  void misuse(const Access& object);
  void initialize_mbarrier(Thread& thread, const Instruction& instruction);
  bool joins_initialization(Mbarrier& barrier, const Access& object, int64_t count);
  void invalidate_mbarrier(Thread& thread, const Instruction& instruction);
  void update_mbarrier(Thread& thread, const Instruction& instruction);
  void count_down(Mbarrier& barrier, const Access& object, int64_t arrivals, int64_t bytes);
  void signal_later(const Access& object, std::vector<Ordering::AccessId> accesses, int64_t arrivals, int64_t bytes);
  void deliver_signal();
  void arrive_after_copies(Thread& thread, const Instruction& instruction);
  void test_phase(Thread& thread, const Instruction& instruction);
  void wake(std::vector<uint32_t>& suspended);

  // bulk_copies.cpp
  struct Box {
    uint32_t bytes = 0;
    std::optional<uint64_t> address;  ///< In global memory
  };
  Box find_box(const Thread& thread, const Instruction& copy) const;
  void move_bytes(uint64_t destination, std::optional<uint64_t> source, uint32_t bytes);
  void start_bulk_copy(Thread& thread, const Instruction& instruction);
  void await_bulk_stores(Thread& thread, const Instruction& instruction);
  void store_asynchronously(Thread& thread, const Instruction& instruction);

  // wgmma.cpp
  void arrive_at_product(Thread& thread);
  void read_operands(const Thread& thread, const Instruction& instruction, const Clock& view);
  void await_products(Thread& thread, uint32_t groups_left);
  static RegisterUse* use_of(Thread& thread, const Operand& operand);
  void claim_registers(Thread& thread, const Instruction& instruction);
  void check_registers(Thread& thread, const Instruction& instruction);

  // tensor_allocation.cpp
  void request_allocation(Lanes lanes);
  /// Serves the warps that wait in the block and in its peer, as far as there are columns and partners for them.
  void serve_allocations(uint32_t rank);
  bool try_allocate(std::span<const uint32_t> warps);
  void deallocate(std::span<const uint32_t> warps);
  /// Nothing, after a report, unless the columns are allocated as far as `view`, or else the thread, knows.
  std::vector<Ordering::AccessId> record_rectangle(Access access, uint32_t rank, Rectangle rectangle,
                                                   const Clock* view = nullptr);
  void check_leaks();

  // tensor_operations.cpp
  Stamp extend(Sequence& sequence);
  /// Returns whether the warp may go on at once.
  bool run_tensor_collective(Lanes lanes);
  void move_tensor_rows(Lanes lanes);
  /// The blocks in which a thread's `mma` or `cp` works: none, after a report, if it lacks its peer.
  std::vector<uint32_t> tensor_ranks(const Thread& thread, const Instruction& instruction);
  void read_tensor_operand(Access access, uint32_t rank, std::span<const Region> regions, Stamp end);
  void multiply_tensors(Thread& thread, const Instruction& instruction);
  void copy_to_tensor_memory(Thread& thread, const Instruction& instruction);
  void commit_tensor_operations(Thread& thread, const Instruction& instruction);

  // launch_control.cpp
  void try_cancel(Thread& thread, const Instruction& instruction);

  // cluster.cpp
  void arrive_in_cluster(Thread& thread, const Instruction& instruction);
  void try_cluster_barrier();
  void wait_in_cluster(Thread& thread, const Instruction& instruction);
  void pass_cluster_barrier(Thread& thread);
  void leave_cluster(const Thread& thread);
  void watch(Ordering::AccessId id, const Access& access);
  void check_watches();

  const Program& program_;
  const Launch& launch_;
  Random random_;
  Outcome outcome_;
  Memory memory_;
  uint32_t threads_per_block_;
  std::vector<Thread> threads_;
  Ordering ordering_;
  std::optional<MemoryModel> model_;  ///< In a grid
  std::vector<Warp> warps_;
  std::vector<Block> blocks_;
  ClusterBarrier cluster_;
  std::map<uint64_t, Mbarrier> mbarriers_;
  std::map<uint32_t, uint32_t> products_gathering_;  ///< How many wait, by the first thread of the warpgroup
  std::vector<Copy> copies_;
  std::deque<Signal> in_flight_;
  std::vector<Watch> watches_;
  uint32_t live_threads_ = 0;
  uint32_t allocations_ = 0;
  uint32_t canceled_clusters_ = 0;

  std::deque<uint32_t> runnable_;
  std::deque<uint32_t> held_back_;
  int turn_ = 0;           ///< The steps that the running thread has left
  uint64_t patience_ = 0;  ///< For how many steps lanes at `activemask` wait for others
  bool keeps_warps_together_ = false;
  int signal_percent_ = 0;  ///< The chance, before each turn, that a signal is delivered
  bool signals_overtake_slow_threads_ = false;
  size_t progress_at_timeout_ = 0;
  int idle_timeouts_ = 0;
  bool is_stopped_ = false;
};

}  // namespace syncprove::oracle
