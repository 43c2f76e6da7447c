#pragma once

#include "fuzz/grid/builder.h"

namespace syncprove::fuzz::grid {

inline const Expr kWidth = parameter(0);
inline const Expr kHeight = parameter(1);

struct Idiom {
  const char* name;
  Block (*build)(Builder&);
};

/// Threads keep apart by their indices, a block barrier or atomics.
Block ownership(Builder& builder);

/// The same, where a buffer has parts or a pointer is chosen, or an index is split in a less common way.
Block layout(Builder& builder);

/// Blocks hand data over by releasing and acquiring.
Block protocol(Builder& builder);

}  // namespace syncprove::fuzz::grid
