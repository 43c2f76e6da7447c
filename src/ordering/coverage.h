// Whether the bytes that are read have been written. Both tests only raise doubts, so neither has to be sound.
#pragma once

#include "domain/algebra.h"
#include "values/event_graph.h"

namespace syncprove::ordering {

/// By instruction: the plain and atomic reads of shared memory that earlier writes do not plainly cover. `is_picked`
/// marks the values that the caller has a say in. A load at such an address is left out, and so is a variable that is
/// stored to at one.
std::vector<bool> find_uncovered_reads(const ir::Kernel& kernel, const values::EventGraph& graph,
                                       domain::Algebra& algebra, const std::vector<bool>& is_picked);

/// A read of bytes that nothing brings if the boxes are as inferred, and a tensor copy into the same variable.
std::optional<std::array<ir::ValueId, 2>> find_read_past_boxes(const ir::Kernel& kernel,
                                                               const values::EventGraph& graph,
                                                               domain::Algebra& algebra);

/// Whether the bytes that inferred boxes bring are all read, and written by nothing else.
bool boxes_are_read_whole(const ir::Kernel& kernel, const values::EventGraph& graph, domain::Algebra& algebra);

}  // namespace syncprove::ordering
