// The inputs on which generated kernels run.
#pragma once

#include <cstdint>

#include "oracle/oracle.h"

namespace syncprove::fuzz {

/// The launch with the given number in a seeded series. The first has long loops and distinct buffers; later ones vary
/// the trip counts, the data, the schedule and the overlap of the pointers.
oracle::Launch generate_launch(uint64_t seed, int number, const oracle::Dim3& block);

}  // namespace syncprove::fuzz
