// Abstract values and the event graph as text.
#pragma once

#include "domain/arithmetic.h"
#include "values/event_graph.h"

namespace syncprove::values {

/// Like C, with `thread` for a thread's number in its block, and `{0..31}` for known numbers that follow no line.
std::string value_text(const ir::Kernel& kernel, const EventGraph& graph, ir::Shape shape, Value value);

/// What it means for the value to fit: "`n` <= 2147483520", or "`n * m + thread` fits in 32 signed bits".
std::string bound_text(const ir::Kernel& kernel, const EventGraph& graph, ir::Shape shape, const domain::Fit& fit);

std::string print(const ir::Kernel& kernel, const EventGraph& graph, ir::Shape shape);

}  // namespace syncprove::values
