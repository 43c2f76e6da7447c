// The passes that bring a front end's output into the form that the analysis expects.
#pragma once

#include <optional>

#include "ir/kernel.h"

namespace syncprove::ir {

/// Placing phis takes time cubic in the depth of a loop nest.
inline constexpr size_t kMaxLoopDepth = 100;

/// Runs all the passes below. Afterwards the blocks are in the order that ControlFlow describes. A front end
/// that leaves out some uses of loaded values must say so, or their loads would be narrowed.
void finish(Kernel& kernel, bool shows_every_use);

/// Throws InternalError unless the kernel is in SSA form, with sound edges and operands of the right widths.
void verify(const Kernel& kernel);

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

/// A load through a pointer that the kernel also writes through may change, and is not read-only whatever it promises.
void mark_rewritten_loads(Kernel& kernel);

/// Compilers widen a load, and hoist it above the test that guards its use. This takes back the bytes and the threads
/// whose result nothing depends on.
void narrow_loads(Kernel& kernel);

/// Undoes that.
void widen_loads(Kernel& kernel);

/// Turns the multiplications by which compilers divide by a constant back into divisions and remainders.
void recover_divisions(Kernel& kernel);

/// Lets a shuffle move a 16-bit value itself, where a compiler has widened it only for the way.
void narrow_shuffles(Kernel& kernel);

/// Turns `(a | b) == 0` back into `a == 0 && b == 0`.
void split_zero_tests(Kernel& kernel);

/// Turns a shared address with bit 24 cleared into the same place in the even block of the pair.
void recognise_peer_bit(Kernel& kernel);

/// Gives the copies through a tensor map that the kernel builds from constants their size.
void find_built_boxes(Kernel& kernel);

/// Turns the tests that only let a later wait be skipped into Op::PeekPhase, and the branches round those waits into
/// an operand of theirs. Returns the tests that are used in any other way.
std::vector<ValueId> recognise_peeks(Kernel& kernel, const std::vector<ValueId>& tests);

/// Turns each loop that spins on an mbarrier into a wait. Any other test of one becomes a peek, or Unsupported.
void recognise_waits(Kernel& kernel);

/// Gives a relaxed arrival the ordering of a fence just before it, and a relaxed wait that of one just after.
void fold_fences(Kernel& kernel);

/// Lets each lane do its own part of an atomic addition that one lane does for those that run with it, and turns a
/// counter whose last user ends some mbarriers into a CountDown.
void recognise_counters(Kernel& kernel);

/// Turns the atomic operations by which cooperative groups let some warps meet into a WordBarrier.
void recognise_word_barriers(Kernel& kernel);

/// Whether the access is to one word that a shared variable of its block is known to hold.
bool points_into_shared_variable(const Kernel& kernel, const Instruction& access);

/// Marks the accesses that may use a cell. A wrong guess costs only precision.
void find_cells(Kernel& kernel);

/// A front end may write a move between registers as `value | value`. This leaves only those that read an accumulator
/// of a matrix product, and do more than give it another name.
void drop_renamings(Kernel& kernel);

/// Marks where the registers of asynchronous matrix products are held and used, as accesses to a space of their own.
void track_product_registers(Kernel& kernel);

/// The roots and every value that they are computed from.
std::vector<bool> backward_slice(const Kernel& kernel, std::vector<ValueId> roots);

/// By value: the instructions that have it as an operand.
std::vector<std::vector<ValueId>> users_of(const Kernel& kernel);

std::optional<int64_t> fold_to_constant(const Kernel& kernel, const Instruction& instruction);

/// An existing value that equals the instruction's result, or kNone.
ValueId fold_to_operand(const Kernel& kernel, const Instruction& instruction);

}  // namespace syncprove::ir
