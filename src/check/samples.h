// From the arguments that a program was seen to pass, to a verdict for as many others as possible: for all values; or
// else under layout conditions that every sample meets; or else for the recorded values. Trip counts are the last to be
// fixed, so that a test that runs one tile still shows the race in the second.
#pragma once

#include "check/checker.h"

namespace syncprove::check {

/// The result's options have the cases and conditions that it rests on. Throws InputError.
Result check_samples(const ir::Kernel& kernel, const Options& options);

}  // namespace syncprove::check
