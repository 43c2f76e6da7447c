#pragma once

#include <cstdint>

namespace syncprove {

constexpr uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ (hash >> 32);
}

/// Hashes a container of integers.
struct SequenceHash {
  template <class Sequence>
  uint64_t operator()(const Sequence& sequence) const {
    uint64_t hash = 1;
    for (const auto item : sequence) hash = mix(hash, item);
    return hash;
  }
};

}  // namespace syncprove
