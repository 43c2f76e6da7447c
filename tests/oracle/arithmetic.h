// The instructions that are pure functions of their operands.
#pragma once

#include <array>
#include <cstdint>

#include "oracle/instruction.h"

namespace syncprove::oracle {

using Inputs = std::array<uint64_t, 4>;

/// The bits of the first result. Those above the result's type are unspecified, except for `cvt`.
uint64_t evaluate(const Instruction& instruction, const Inputs& inputs);

/// The comparison of `set` and `setp`, before it is combined with a third operand.
bool compare(const Instruction& instruction, uint64_t a, uint64_t b);

/// Applies the operation of an atomic or a reduction. `swap` is the last operand of `cas`.
uint64_t combine(Mode mode, Type type, uint64_t old, uint64_t operand, uint64_t swap = 0);

/// Whether a 32- or 64-bit result, read as signed, differs from the result over the integers.
bool overflows(const Instruction& instruction, const Inputs& inputs);

}  // namespace syncprove::oracle
