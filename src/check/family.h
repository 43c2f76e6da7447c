// A kernel whose block shape nobody has stated is judged on a family: every common shape that its directives,
// assertions and arrays admit. It is proved if all of them are, and faulty if all of more than one warp fail.
#pragma once

#include "check/checker.h"

namespace syncprove::check {

/// Fills in the shapes, analyses and obligations. The analyses are those of the first shape, which is the likeliest.
void check_family(Result& result);

}  // namespace syncprove::check
