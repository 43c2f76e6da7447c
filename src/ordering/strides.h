#pragma once

#include <vector>

#include "domain/solver.h"

namespace syncprove::ordering {

/// For two accesses to overlap, the second's known part minus the first's must lie in [low, low + width], modulo
/// `modulus` unless that is 0.
struct Window {
  int64_t low = 0;
  int64_t width = 0;
  int64_t modulus = 0;

  bool contains(int64_t difference) const {
    // No modulus, and one that is a power of two, need no division.
    const int64_t above = (modulus & (modulus - 1)) == 0 ? (difference - low) & (modulus - 1)
                                                         : domain::floor_mod(difference - low, modulus);
    return above >= 0 && above <= width;
  }
  /// A bit for each of a warp's numbers that it contains once the offset is added.
  uint32_t among(const int64_t* numbers, int64_t offset) const {
    uint32_t bits = 0;
    for (unsigned lane = 0; lane < ir::kWarpSize; ++lane) bits |= contains(numbers[lane] + offset) ? 1U << lane : 0;
    return bits;
  }
};

/// Whether the distance between any two threads' addresses is that between the address's known parts.
bool has_known_offsets(domain::Value address);

/// The terms of second - first that do not cancel between two threads that share values of level `shared`.
std::vector<domain::Term> leftover_terms(domain::Value first, domain::Value second, domain::Level shared);

/// Necessary conditions for an overlap, the most selective first.
std::vector<Window> overlap_windows(const std::array<domain::Party, 2>& pair, domain::Level shared);

}  // namespace syncprove::ordering
