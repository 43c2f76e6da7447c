#pragma once

#include "ir/kernel.h"

// After each tile, a role moves its place in a ring on by the tile's length:
//
//   phase ^= (slot + n) / S % 2;  slot = (slot + n) % S;
//
// Followed as written, the place at which the tile began is part of every state within it, and `n % 2S` of every state
// after it. So slot and phase become one position, `slot + S * phase`, that moves on by `n` modulo 2S as soon as `n` is
// known. The analysis can then keep it as a distance from the loop's own counter.
namespace syncprove::ir {

void recognise_ring_skips(Kernel& kernel);

/// The modulus of an instruction that gives such a position; otherwise 0.
int64_t skip_modulus(const Kernel& kernel, ValueId id);

}  // namespace syncprove::ir
