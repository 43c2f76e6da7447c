// Among roles, many paths differ only in what is known on them. A walk that knows no conditions cannot tell those
// apart, so it may as well take the smallest graph whose paths show the same sequences of events.
#pragma once

#include <optional>

#include "values/event_graph.h"

namespace syncprove::ordering {

/// It has no conditions, turns or global accesses. Nothing if it would take too long to make.
std::optional<values::EventGraph> condense(const values::EventGraph& graph);

}  // namespace syncprove::ordering
