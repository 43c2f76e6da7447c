#pragma once

#include "report/entry.h"

namespace syncprove::report {

/// SARIF 2.1.0. Paths under the current folder are relative to it, and fingerprints do not depend on line numbers.
std::string render_sarif(const Report& report);

}  // namespace syncprove::report
