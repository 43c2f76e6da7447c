// Where a value came from. It shows when a run leaves the assumptions under which kernels are proved.
#pragma once

#include <cstdint>
#include <span>

#include "oracle/arithmetic.h"
#include "oracle/instruction.h"

namespace syncprove::oracle {

using Origins = uint16_t;

enum Origin : Origins {
  kFromInput = 1,  ///< Loop counters are among the inputs
  kFromThreadId = 2,
  kWrapped = 4,         ///< Left its signed range. An unsigned remainder or quotient of it is still exact
  kCounterWrapped = 8,  ///< Did so in the step of a loop. Then a signed remainder is exact too
  kMisread = 16,        ///< Rests on a comparison, widening or signed division of a wrapped value
  kOverflows = kWrapped | kCounterWrapped | kMisread,
  kFromQuotient = 32,
  kFirstPointer = 0x100,  ///< A bit for each of the first parameters
  kPointers = 0xff00,
};

struct Value {
  uint64_t bits = 0;
  Origins origins = 0;
  uint32_t dividend = 0;  ///< With `kFromQuotient`. It shows `x - x / d * d` to be a remainder, however it is spelled
};

/// The result of a pure instruction, but for its bits.
Value trace(const Instruction& instruction, std::span<const Value> sources, const Inputs& inputs);

}  // namespace syncprove::oracle
