#pragma once

#include "witness/machine.h"

namespace syncprove::witness {

/// The registers and memory of a run, and the instructions that need no other thread.
class Executor {
 public:
  Executor(const ir::Kernel& kernel, const Inputs& inputs, Observer& observer, Outcome& outcome);

  int64_t get(ir::ValueId id, unsigned thread) const {
    return kernel_[id].op == ir::Op::Constant ? kernel_[id].immediate
           : registers_[id].empty()           ? kUnknown
                                              : registers_[id][thread];
  }
  void set(ir::ValueId id, unsigned thread, int64_t value) {
    if (registers_[id].empty()) registers_[id].assign(inputs_.block.threads(), kUnknown);
    registers_[id][thread] = value;
  }

  /// Returns false if the thread cannot go on.
  bool execute(ir::ValueId id, unsigned thread);
  const Memory& memory() const { return memory_; }

 private:
  int64_t compute(const ir::Instruction& instruction, unsigned thread);
  int64_t builtin(const ir::Instruction& instruction, unsigned thread) const;
  int64_t element(const ir::Instruction& instruction, unsigned thread);
  bool access(ir::ValueId id, unsigned thread);
  void store(const ir::Instruction& instruction, Touch& touch);
  void update(const ir::Instruction& instruction, const Touch& touch);
  void copy(const ir::Instruction& instruction, const Touch& destination);

  const ir::Kernel& kernel_;
  const Inputs& inputs_;
  Observer& observer_;
  Outcome& outcome_;
  Memory memory_;
  std::vector<std::vector<int64_t>> registers_;
};

}  // namespace syncprove::witness
