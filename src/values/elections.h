// The ISA does not say which lane `elect.sync` chooses. Most kernels cannot tell one choice from another, so a few
// stand for all 32. One mask always gives the same lane, but nothing relates the lanes of two masks.
//
// That needs each effect to depend on the election or on its lane's number, but never on both. Lanes that take part in
// the same synchronization then form a class, and swapping two of a class turns any run into one with another choice.
// The swap does not keep addresses, so a pair of accesses must be seen under a choice that is neither's lane; being
// elected as well can only add to a lane's orders. Among three lanes of each class there is such a choice.
#pragma once

#include "domain/algebra.h"
#include "values/event_graph.h"
#include "values/slice.h"

namespace syncprove::values {

/// The choices that, with lane 0, stand for all; nothing if several masks multiply them. `graph` is that of lane 0.
std::optional<std::vector<unsigned>> other_elections(const ir::Kernel& kernel, const ir::ControlFlow& flow,
                                                     const Slice& slice, ir::Shape block, const EventGraph& graph,
                                                     domain::Algebra& algebra);

}  // namespace syncprove::values
