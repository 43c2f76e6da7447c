// The bodies of Blackwell kernels. n0 counts the steps of a tile, and n1 the tiles.
#pragma once

#include "fuzz/blackwell/builder.h"

namespace syncprove::fuzz::blackwell {

/// A GEMM's roles: a loader, a warp that multiplies and an epilogue; or a loader and warps that read the ring.
Block pipeline(Builder& builder);

/// The whole block takes a few regions of tensor memory through rounds of stores, copies, products and loads.
Block tensor_rounds(Builder& builder);

}  // namespace syncprove::fuzz::blackwell
