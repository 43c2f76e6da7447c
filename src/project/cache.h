// Results that are kept between runs, under a digest of all that they were made from. The cache is only ever a help:
// an entry that cannot be read or written is a miss.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "diagnose/findings.h"

namespace syncprove::project {

/// 32 hexadecimal digits.
std::string digest(const std::vector<std::string_view>& parts);

/// Changes whenever the program at this path does.
std::string program_identity(const std::string& path);

std::optional<std::string> recall(const std::string& key);
void remember(const std::string& key, std::string_view content);

/// The part of a check that outlives its analyses.
struct Checked {
  diagnose::KernelReport report;
  std::vector<std::string> unknown_names;  ///< As in check::Result
};

std::optional<Checked> recall_check(const std::string& key);
void remember_check(const std::string& key, Checked checked);

}  // namespace syncprove::project
