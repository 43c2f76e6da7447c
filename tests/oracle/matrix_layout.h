// Which bytes of shared memory an operand of wgmma or tcgen05 occupies (PTX ISA, "Shared Memory Matrix Layout").
#pragma once

#include <cstdint>
#include <vector>

#include "oracle/program.h"

namespace syncprove::oracle {

/// `extent` is M or N. A transposed operand has 16-bit elements. The result is sorted, and its parts do not touch.
/// Throws Unsupported for a base offset.
std::vector<Region> matrix_footprint(uint64_t descriptor, uint32_t extent, bool is_transposed, uint32_t row_bytes = 32);

}  // namespace syncprove::oracle
