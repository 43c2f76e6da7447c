#pragma once

#include "fuzz/grid/builder.h"

namespace syncprove::fuzz::grid {

/// Threads keep apart by their indices, a block barrier or atomics.
Block ownership(Builder& builder);

/// Blocks hand data over by releasing and acquiring.
Block protocol(Builder& builder);

}  // namespace syncprove::fuzz::grid
