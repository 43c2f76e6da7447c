// The bodies of Hopper kernels. n0 counts the steps of a tile, and n1 the tiles.
#pragma once

#include "fuzz/hopper/builder.h"

namespace syncprove::fuzz::hopper {

/// A producer warp and one or two groups of consumers round a ring, as CUTLASS writes it.
Block specialised_pipeline(Builder& builder);

/// A ring that the whole block works through together, as Triton writes it.
Block lockstep_pipeline(Builder& builder);

/// One or two rings between warps, in plain, nested or flattened loops, with mistakes at single slots and laps.
Block rotating_rings(Builder& builder);

/// Each block of a cluster exchanges data with the next.
Block cluster_exchange(Builder& builder);

}  // namespace syncprove::fuzz::hopper
