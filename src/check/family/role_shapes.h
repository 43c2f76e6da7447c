#pragma once

#include "check/family/members.h"

namespace syncprove::check {

/// With any other shape, roles wait for threads that are not there. So a shape that fails says little, and one that
/// is proved with all its roles at work is very likely the one that is meant.
void check_roles(Family& family);

}  // namespace syncprove::check
