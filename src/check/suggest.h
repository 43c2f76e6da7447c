#pragma once

#include "check/checker.h"

namespace syncprove::check {

/// Whether the kernel is proved with these assumptions too; if so, the places of the instructions that still run.
/// `work` grows by that of the analyses.
std::optional<std::set<ir::SiteId>> try_assumptions(const Result& result, const Options& options,
                                                    const std::vector<std::string>& texts, uint64_t& work);

/// An assumption on one parameter under which the kernel is proved, or nothing. Each candidate is really checked.
std::optional<std::string> suggest_assumption(const Result& result, const Options& options);

}  // namespace syncprove::check
