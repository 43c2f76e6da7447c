#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "domain/range.h"

namespace syncprove::domain {

/// constant + sum of factor * variable, over integers.
struct Linear {
  int64_t constant = 0;
  std::vector<std::pair<uint32_t, int64_t>> terms;  ///< (variable, factor), sorted by variable, none zero

  /// a * x + b * y; nothing if a number would grow too large.
  static std::optional<Linear> combine(int64_t a, const Linear& x, int64_t b, const Linear& y);
  bool operator==(const Linear&) const = default;
};

struct LinearSystem {
  /// Variables from this number on are parameters, which stay in the result.
  static constexpr uint32_t kFirstParameter = 1U << 30;

  std::vector<Linear> non_negative;
  std::vector<Linear> zero;
};

/// Eliminates all variables but the parameters, by substitution and the method of Fourier and Motzkin. Returns
/// inequalities that every integer solution meets, or nothing if there is no solution. It may miss that there is none.
/// `work` grows by the number of inequalities handled.
std::optional<std::vector<Linear>> project(const LinearSystem& system, uint64_t& work);

}  // namespace syncprove::domain
