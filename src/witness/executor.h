#pragma once

#include "witness/machine.h"
#include "witness/registers.h"

namespace syncprove::witness {

/// What an atomic operation or a warp's reduction makes of the old value.
int64_t apply_atomic(ir::AtomicOp kind, uint8_t width, int64_t old, int64_t operand, int64_t replacement);

/// The registers and memory of a run, and the instructions that need no other thread.
class Executor {
 public:
  Executor(const ir::Kernel& kernel, const Inputs& inputs, Memory& memory, unsigned rank, Observer& observer,
           Outcome& outcome);

  int64_t get(ir::ValueId id, unsigned thread) const { return registers_.get(id, thread); }
  void set(ir::ValueId id, unsigned thread, int64_t value) { registers_.set(id, thread, value); }
  Registers& registers() { return registers_; }

  void note_exit(unsigned thread) { has_exited_[thread] = true; }
  /// For an instruction that has no effect.
  void compute_together(ir::ValueId id, ThreadList threads);
  Progress execute(ir::ValueId id, unsigned thread);
  /// A read of these bytes; nothing if the address is not known, or is out of bounds, which ends the run.
  std::optional<Touch> reach(ir::ValueId id, unsigned thread, ir::Space space, int64_t address, uint32_t bytes);
  /// Makes the bytes unknown.
  void scramble(const Touch& touch) { memory_.store(touch.place, 0, touch.bytes, kUnknown); }
  /// Sets the first eight bytes.
  void put(const Touch& touch, int64_t value) { memory_.store(touch.place, 0, sizeof value, value); }
  /// Takes 1 off the word, and returns what it held.
  int64_t count_down(const Touch& word);
  /// Gives a barrier its result, if it has one.
  void reduce(ir::ValueId barrier, unsigned thread, int64_t yes, int64_t voters);
  const ir::Kernel& kernel() const { return kernel_; }
  uint64_t steps() const { return outcome_.steps; }

 private:
  int64_t compute(ir::ValueId id, unsigned thread);
  /// The result of an instruction that cannot be computed.
  int64_t unknown_result(ir::ValueId id, unsigned thread) const;
  /// The lanes that hold the same value; unknown unless all that are named have exited or are `present`, which is
  /// sorted.
  int64_t match(ir::ValueId id, unsigned thread, ThreadList present) const;
  int64_t builtin(const ir::Instruction& instruction, unsigned thread) const;
  int64_t element(const ir::Instruction& instruction, unsigned thread);
  bool access(ir::ValueId id, unsigned thread);
  int64_t read(ir::ValueId access, const Place& place, int64_t offset, unsigned bytes);
  void note_result(const ir::Instruction& instruction, const Touch& touch);
  void store(const ir::Instruction& instruction, Touch& touch);
  void update(const ir::Instruction& instruction, const Touch& touch);
  void copy(const ir::Instruction& instruction, const Touch& destination);

  const ir::Kernel& kernel_;
  const Inputs& inputs_;
  Observer& observer_;
  Outcome& outcome_;
  Memory& memory_;
  unsigned rank_;
  Registers registers_;
  std::vector<bool> has_exited_ = std::vector<bool>(inputs_.block.threads());
  std::vector<int64_t> results_;  ///< By thread
};

}  // namespace syncprove::witness
