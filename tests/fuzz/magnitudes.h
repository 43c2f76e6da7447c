// An analysis treats numbers differently past each of many limits, which are nearly all powers of two. Constants that
// are spread over the exponents fall on both sides of every one, wherever it is.
#pragma once

#include <algorithm>
#include <cstdint>

#include "oracle/random.h"

namespace syncprove::fuzz {

/// From 1 to 2^bits, for up to 30 bits: a power of two, a neighbour of one, or a number on the way to the next.
inline int32_t magnitude(oracle::Random& random, int bits) {
  const int64_t power = int64_t{1} << random.between(0, bits);
  const int64_t number = random.pick({power, power - 1, power + 1, power - power / 4, power - random.below(power) / 2});
  return static_cast<int32_t>(std::clamp<int64_t>(number, 1, int64_t{1} << bits));
}

/// Of either sign, and at any distance from zero or from the ends of the signed range.
inline int32_t any_word(oracle::Random& random) {
  const uint32_t distance = magnitude(random, 30);
  const uint32_t origin = random.percent(25) ? 1U << 31 : 0;
  return static_cast<int32_t>(random.percent(60) ? origin + distance : origin - distance);
}

}  // namespace syncprove::fuzz
