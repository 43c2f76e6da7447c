// Launches of whole grids, within what a proof of `global` may assume.
#pragma once

#include <array>
#include <cstdint>

#include "oracle/oracle.h"
#include "oracle/program.h"

namespace syncprove::fuzz::grid {

/// The dimensions of the grid whose index has an effect in the kernel. It is one block wide in the others.
std::array<bool, 3> axes_read_by(const oracle::Program& program);

/// The launch with the given number in a seeded series. The first fills several blocks and has a stride that fits.
oracle::Launch generate_launch(uint64_t seed, int number, const oracle::Dim3& block, const std::array<bool, 3>& axes);

/// Makes the counters, flags and locks start at zero.
void clear_control(oracle::Launch& launch);

/// Makes n1 and n2 the multiplier and the shift that divide by n0.
void prepare_division(oracle::Launch& launch);

}  // namespace syncprove::fuzz::grid
