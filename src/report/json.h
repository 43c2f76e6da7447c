#pragma once

#include "report/entry.h"

namespace syncprove::report {

/// The public format that docs/reference.md describes. Fields may be added, but none may change or go.
std::string render_json(const std::vector<Entry>& entries);

}  // namespace syncprove::report
