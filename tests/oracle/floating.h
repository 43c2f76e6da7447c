// Single and double precision, rounded to nearest.
#pragma once

#include <cstdint>

#include "oracle/arithmetic.h"

namespace syncprove::oracle {

/// Exact for both precisions.
double to_double(Type type, uint64_t bits);

uint64_t evaluate_float(Op op, Type type, const Inputs& inputs);

/// A `cvt` from or to a floating-point type.
uint64_t convert_float(const Instruction& instruction, uint64_t source);

}  // namespace syncprove::oracle
