// The passes that bring a front end's output into the form that the analysis expects.
#pragma once

#include <optional>

#include "ir/kernel.h"

namespace syncprove::ir {

/// Placing phis takes time cubic in the depth of a loop nest.
inline constexpr size_t kMaxLoopDepth = 100;

/// Runs all the passes below. Afterwards the blocks are in the order that ControlFlow describes.
void finish(Kernel& kernel);

/// Drops unreachable blocks, sorts the rest and fills in their predecessors. Must run before there are phis. Returns
/// false if loops nest deeper than kMaxLoopDepth.
bool order_blocks(Kernel& kernel);

/// Replaces the reads and writes of variables by values and phis.
void build_ssa(Kernel& kernel);

/// Folds constants and trivial phis, drops what no effect or branch depends on, and renumbers the values.
void simplify(Kernel& kernel);

/// Turns loads of kernel parameters into Parameter instructions, and local memory whose address does not escape into
/// variables. Returns whether it changed anything.
bool promote_private_memory(Kernel& kernel);

/// Turns the multiplications by which compilers divide by a constant back into divisions.
void recover_divisions(Kernel& kernel);

/// Turns `(a | b) == 0` back into `a == 0 && b == 0`.
void split_zero_tests(Kernel& kernel);

/// Turns each loop that spins on an mbarrier into a wait. Any other test of one becomes Unsupported.
void recognise_waits(Kernel& kernel);

/// Marks where the registers of asynchronous matrix products are held and used, as accesses to a space of their own.
void track_product_registers(Kernel& kernel);

/// The roots and every value that they are computed from.
std::vector<bool> backward_slice(const Kernel& kernel, std::vector<ValueId> roots);

std::optional<int64_t> fold_to_constant(const Kernel& kernel, const Instruction& instruction);

/// An existing value that equals the instruction's result, or kNone.
ValueId fold_to_operand(const Kernel& kernel, const Instruction& instruction);

}  // namespace syncprove::ir
