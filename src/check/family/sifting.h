#pragma once

#include "check/family/members.h"

namespace syncprove::check {

/// Proves the shapes that are quickly proved, and drops those that the kernel rules out. An analysis is far cheaper
/// than a survey if it succeeds, and can be far dearer if not, so each shape starts with what suited the one before.
/// Returns a member that leaves the whole family unproved, if it meets one.
Member* sift(Family& family);

}  // namespace syncprove::check
