// One schedule stands for all only if it lets every thread go on. A role that never ends could keep its turn for ever.
#pragma once

#include "values/evaluator.h"

namespace syncprove::roles {

/// Whether the graph has an endless loop in which some thread that is still there does nothing.
bool starves_a_thread(values::Context& context);

}  // namespace syncprove::roles
