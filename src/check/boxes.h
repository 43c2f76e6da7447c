// Where several tensor copies end one phase, the bytes that it expects are only their sum. Each copy must also fit
// between its destination and the next, which often settles the parts.
#pragma once

#include <memory>

#include "check/analysis.h"

namespace syncprove::check {

/// For an analysis that lacked boxes: another, with the boxes that are settled in this way. Null if they are not.
std::unique_ptr<Analysis> share_out_boxes(const Subject& subject, const Analysis& failed);

}  // namespace syncprove::check
