#pragma once

#include "check/analysis.h"

namespace syncprove::check {

/// A ring whose length is a parameter is another protocol for each length. If an analysis of roles is in doubt, and
/// the assumptions leave such a parameter few values, this gives one analysis for each; otherwise none.
std::vector<std::unique_ptr<Analysis>> analyse_each_length(const Subject& subject, const Analysis& general);

}  // namespace syncprove::check
