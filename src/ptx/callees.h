// What is known about the callees that cannot simply be inlined: those behind a pointer, and those that only compute.
#pragma once

#include "ptx/lowering.h"

namespace syncprove::ptx {

/// The functions whose address the module takes and that fit the call. Empty if it may as well go to another module.
std::vector<const Function*> possible_callees(Lowering& lowering, std::span<const Operand> results,
                                              std::span<const Operand> arguments);

/// Whether the function, with all that it calls, uses nothing but registers and its arguments. One of libdevice's
/// that takes no pointer needs no body for that.
bool only_computes(const Program& program, const Function& function);

/// For a call to such a function.
void lower_computing_call(Lowering& lowering, const Function& callee, std::span<const Operand> results,
                          std::span<const Operand> arguments);

}  // namespace syncprove::ptx
