// A digit that is cut out by `(1 << bits) - 1` has a range only if `bits` has one, and in a loop that may rest on an
// invariant, which is known only once the loop has been followed.
#pragma once

#include "values/evaluator.h"

namespace syncprove::values {

/// Runs on the finished graph, and gives such digits in shared addresses the range that the facts there imply.
void bound_digits(Context& context);

}  // namespace syncprove::values
