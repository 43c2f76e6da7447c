// Which bytes of shared memory a wgmma operand occupies (PTX ISA, "Shared Memory Matrix Layout").
#pragma once

#include <cstdint>
#include <vector>

#include "oracle/program.h"

namespace syncprove::oracle {

/// `extent` is M or N. A transposed operand has 16-bit elements. The result is sorted, and its parts do not touch.
/// Throws Unsupported for a base offset.
std::vector<Region> matrix_footprint(uint64_t descriptor, uint32_t extent, bool is_transposed);

}  // namespace syncprove::oracle
