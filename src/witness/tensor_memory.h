// The tensor memory of a cluster in a concrete run. Allocations take the lowest columns that are free, and the warps of
// a pair do not wait for each other; the hardware may do both.
#pragma once

#include "ir/tensor_memory.h"
#include "witness/executor.h"
#include "witness/rendezvous.h"

namespace syncprove::witness {

class TensorMemory {
 public:
  TensorMemory(unsigned blocks, Hazards& hazards, Rendezvous& rendezvous)
      : blocks_(blocks), hazards_(hazards), rendezvous_(rendezvous) {}

  /// Runs an instruction of ir/tensor_memory.h.
  Progress run(Executor& executor, Actor actor);
  void end_block(unsigned block);

 private:
  struct Allocation {
    Actor actor;
    int64_t first = 0;
    int64_t columns = 0;
    bool is_live = true;
  };
  struct Block {
    std::vector<Allocation> allocations;
    int64_t permit = ir::kTensorColumns;
  };

  Progress allocate(Executor& executor, Actor actor, int64_t columns);
  Progress free(const Executor& executor, Actor actor, int64_t first, int64_t columns);
  Progress access(const Executor& executor, Actor actor, int64_t address, uint32_t shape);
  Progress read_operand(Executor& executor, Actor actor, int64_t descriptor, uint32_t shape);
  /// In the actor's block, and in the other one if the instruction is for a pair.
  void touch(const Executor& executor, Actor actor, int64_t column, ir::TensorTile tile);
  Progress fail(ProtocolFault::Kind kind, Actor actor);

  std::vector<Block> blocks_;
  Hazards& hazards_;
  Rendezvous& rendezvous_;
};

}  // namespace syncprove::witness
