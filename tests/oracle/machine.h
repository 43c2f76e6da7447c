// The state of one running block. machine.cpp schedules threads and runs their private instructions, accesses.cpp
// those that touch memory, and rendezvous.cpp those that wait for other threads.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "oracle/memory.h"
#include "oracle/oracle.h"
#include "oracle/ordering.h"
#include "oracle/program.h"
#include "oracle/random.h"

namespace syncprove::oracle {

/// Where a value came from. It shows when a run leaves the assumptions under which kernels are proved.
enum Origin : uint8_t { kFromInput = 1, kFromThreadId = 2, kFromOverflow = 4 };

struct Value {
  uint64_t bits = 0;
  uint8_t origins = 0;
};

class Machine {
 public:
  Machine(const Program& program, const Launch& launch);
  Outcome run() &&;

 private:
  static constexpr uint32_t kWarpSize = 32;

  struct Frame {
    const Routine* routine = nullptr;
    uint32_t next = 0;  ///< The instruction to run
    uint32_t first_register = 0;
    uint32_t first_byte = 0;
  };
  struct LocalByte {
    uint8_t bits = 0;
    uint8_t origins = 0;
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
  };
  struct Thread {
    uint32_t id = 0;
    Dim3 position{};
    Frame frame;
    std::vector<Frame> callers;
    std::vector<Value> registers;
    std::vector<LocalByte> stack;
    const Instruction* waiting_at = nullptr;
    bool has_exited = false;
    std::vector<uint32_t> unawaited_copies;
    uint32_t committed_groups = 0;
  };
  /// Sets of lanes.
  struct Warp {
    uint32_t existing = 0;
    uint32_t live = 0;
    uint32_t at_block_barrier = 0;  ///< Until the whole warp has arrived
    uint32_t at_warp_operation = 0;
  };
  struct Barrier {
    uint32_t arrived_warps = 0;
    uint32_t expected_threads = 0;  ///< 0 for all that are live
    std::vector<uint32_t> waiting;
    Clock clock;
  };
  using Lanes = std::span<const uint32_t>;

  // machine.cpp
  Thread& pick_thread();
  void step(Thread& thread);
  void compute(Thread& thread, const Instruction& instruction);
  static void enter(Thread& thread, const Routine& routine);
  void call(Thread& thread, const Instruction& instruction);
  void leave(Thread& thread, const Instruction& instruction);
  void finish(Thread& thread, const Instruction& instruction);
  Value read(const Thread& thread, const Operand& operand) const;
  /// Reads an operand that decides where the thread goes or what it touches.
  Value read_steering(const Thread& thread, const Instruction& instruction, const Operand& operand);
  static void write(Thread& thread, const Operand& operand, Value value);
  void report(Event event, const Thread& thread, const Instruction& instruction);

  // accesses.cpp
  std::optional<Access> locate(const Thread& thread, const Instruction& instruction, size_t operand, Space space,
                               uint32_t bytes);
  Value fetch(const Thread& thread, const Access& access, uint32_t offset, uint32_t bytes);
  void put(Thread& thread, uint64_t address, uint32_t bytes, Value value);
  void record(const Access& access);
  void load(Thread& thread, const Instruction& instruction);
  void store(Thread& thread, const Instruction& instruction);
  void update_atomically(Thread& thread, const Instruction& instruction);
  void load_matrices(Lanes lanes);
  void start_copy(Thread& thread, const Instruction& instruction);
  void land(Copy& copy);
  void await_copies(Thread& thread, uint32_t groups_left);

  // rendezvous.cpp
  void arrive(Thread& thread, const Instruction& instruction);
  void advance_warp(uint32_t warp);
  void try_warp_operation(const Thread& thread);
  void arrive_as_warp(uint32_t warp);
  void try_barrier(Barrier& barrier);
  void check_alignment(Event event, const Thread& a, const Thread& b);
  void shuffle(Lanes lanes);
  void reduce(Lanes participants);
  void resume(Lanes participants);
  void report_deadlock();

  const Program& program_;
  const Launch& launch_;
  Random random_;
  Outcome outcome_;
  Memory memory_;
  Ordering ordering_;
  std::vector<Thread> threads_;
  std::vector<Warp> warps_;
  std::array<Barrier, 16> barriers_;
  std::vector<Copy> copies_;
  std::deque<uint32_t> runnable_;
  uint32_t live_threads_ = 0;
  bool is_stopped_ = false;
};

}  // namespace syncprove::oracle
