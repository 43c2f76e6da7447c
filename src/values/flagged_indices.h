// A shared address has 32 bits, so scaling an index drops its top bits, and compilers leave out a mask that clears only
// those: `s[p & 0x7fffffff]` becomes `s + (p << 2)`. Two indices that the kernel has found to differ may thus be one
// place. This is about the indices that whole warps share; `Arithmetic::as_address` sees to a thread's own.
#pragma once

#include "values/evaluator.h"

namespace syncprove::values {

/// Runs on the finished graph. Where the kernel learns anything of an input that is part of a shared address, the
/// address keeps only the bits of it that count, unless the input is bounded or is a size: a number that
/// bounds or divides a thread's index or a loop's counter at a shared access, or that the user's `stated` conditions
/// bound.
void drop_flags_of_indices(Context& context, const Conditions& stated);

}  // namespace syncprove::values
