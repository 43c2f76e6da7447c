// Short programs with no plan. Idioms end each phase with a barrier and never reuse a variable; here a few variables
// change between accesses that look alike, differ from thread to thread after a branch or a loop, and steer barriers.
// That tries the prover's notions of "the same value" and "uniform".
#pragma once

#include "fuzz/choices.h"
#include "fuzz/kernel.h"

namespace syncprove::fuzz {

Block free_form(Choices& c);

}  // namespace syncprove::fuzz
