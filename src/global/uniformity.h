// Which values are the same in every thread of the grid.
#pragma once

#include <set>
#include <vector>

#include "ir/control_flow.h"
#include "ir/precondition.h"

namespace syncprove::global {

struct Uniformity {
  Uniformity(const ir::Kernel& kernel, const ir::ControlFlow& flow);

  bool is_constant(ir::ValueId id) const { return !varies[id] && !changes[id]; }

  std::vector<bool> varies;   ///< By value: two threads may differ in it, even in the same turn of each loop
  std::vector<bool> changes;  ///< From one turn to the next
  /// The first instruction that computes the same from the same.
  std::vector<ir::ValueId> number;
  /// By axis: the kernel is meant for several blocks along it, as it is if it asks for its block's place or for a
  /// cluster.
  std::array<bool, 3> is_axis_read;
  std::vector<ir::ParameterUse> parameters;
  std::vector<ir::BlockId> block_of;
  std::set<ir::BlockId> signalling_loops;  ///< The headers of those with a strong access to global memory
};

/// By value: it is computed from the address of the word in which `grid.sync()` lets the blocks meet.
std::vector<bool> find_workspace(const ir::Kernel& kernel);

/// The headers of the loops that the block is in, the outermost first.
std::vector<ir::BlockId> loops_around(const ir::ControlFlow& flow, ir::BlockId block);

/// Whether the pointer may be computed or loaded from a variable that has this trait.
bool comes_from_variable(const ir::Kernel& kernel, ir::ValueId pointer, bool ir::Variable::*trait);
bool is_strong_and_global(const ir::Instruction& step);
bool is_builtin(const ir::Instruction& step, ir::Builtin which);

}  // namespace syncprove::global
