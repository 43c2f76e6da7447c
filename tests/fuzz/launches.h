// The inputs on which generated kernels run.
#pragma once

#include <cstdint>
#include <string_view>

#include "oracle/oracle.h"

namespace syncprove::fuzz {

/// Depends on a kernel's name up to its first underscore, so variants of one kernel meet the same inputs.
uint64_t launch_seed(std::string_view kernel);

/// The tests that only a sample of the kernels get.
enum class Draw : uint8_t { Edit, Restructuring, Repair, Parameters, Patience };

/// Holds for one kernel in `period`, and for all its variants.
bool is_drawn(std::string_view kernel, Draw draw, uint64_t period);

/// The launch with the given number in a seeded series. The first has long loops and distinct buffers; later ones vary
/// the trip counts, the data, the schedule and the overlap of the pointers.
oracle::Launch generate_launch(uint64_t seed, int number, const oracle::Dim3& block);

}  // namespace syncprove::fuzz
