#pragma once

#include "report/entry.h"

namespace syncprove::report {

/// One page that needs no other file. Its layout is for people and may change.
std::string render_html(const Report& report);

}  // namespace syncprove::report
