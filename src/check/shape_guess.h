// Without a block shape, candidates are tried on concrete values. One that traps or leaves an array is out; of the
// rest, those that fill the shared arrays and read nothing unwritten are plausible. A wrong shape gives false races, so
// a kernel is called faulty only if every plausible shape fails.
#pragma once

#include "check/checker.h"

namespace syncprove::check {

ShapeResult check_guessed_shape(const Subject& subject, const std::vector<Assumption>& assumptions,
                                const Options& options);

}  // namespace syncprove::check
