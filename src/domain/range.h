#pragma once

#include <algorithm>
#include <cstdint>

namespace syncprove::domain {

constexpr int64_t floor_div(int64_t value, int64_t divisor) { return value / divisor - (value % divisor < 0 ? 1 : 0); }
constexpr int64_t floor_mod(int64_t value, int64_t divisor) {
  return value % divisor + (value % divisor < 0 ? divisor : 0);
}
constexpr uint64_t magnitude(int64_t value) { return value < 0 ? 0 - static_cast<uint64_t>(value) : value; }

/// An interval of unbounded integers. INT64_MIN as the low end and INT64_MAX as the high end mean no bound.
struct Range {
  int64_t low = INT64_MIN;
  int64_t high = INT64_MAX;

  static constexpr Range of_width(unsigned bits) {
    if (bits <= 1) return {0, 1};
    return bits >= 64 ? Range{} : Range{-(int64_t{1} << (bits - 1)), (int64_t{1} << (bits - 1)) - 1};
  }

  static constexpr Range from_wide(__int128 low, __int128 high) {
    return {static_cast<int64_t>(std::clamp<__int128>(low, INT64_MIN, INT64_MAX - 1)),
            static_cast<int64_t>(std::clamp<__int128>(high, INT64_MIN + 1, INT64_MAX))};
  }

  constexpr bool has_low() const { return low != INT64_MIN; }
  constexpr bool has_high() const { return high != INT64_MAX; }
  constexpr bool is_bounded() const { return has_low() && has_high(); }
  constexpr bool within(Range other) const { return low >= other.low && high <= other.high; }
  constexpr Range hull(Range other) const { return {std::min(low, other.low), std::max(high, other.high)}; }
  constexpr Range meet(Range other) const { return {std::max(low, other.low), std::min(high, other.high)}; }
  constexpr uint64_t largest_magnitude() const { return std::max(magnitude(low), magnitude(high)); }
  constexpr bool operator==(const Range&) const = default;

  constexpr Range operator+(Range other) const {
    return from_wide(has_low() && other.has_low() ? __int128{low} + other.low : INT64_MIN,
                     has_high() && other.has_high() ? __int128{high} + other.high : INT64_MAX);
  }

  /// A missing bound multiplies like a huge one, and saturates again.
  constexpr Range operator*(Range other) const {
    constexpr __int128 kBeyond = (__int128{1} << 63) + 1;
    const __int128 a = has_low() ? low : -kBeyond, b = has_high() ? high : kBeyond;
    const __int128 c = other.has_low() ? other.low : -kBeyond, d = other.has_high() ? other.high : kBeyond;
    return from_wide(std::min({a * c, a * d, b * c, b * d}), std::max({a * c, a * d, b * c, b * d}));
  }

  constexpr Range divided_by(int64_t divisor) const {
    return {has_low() ? floor_div(low, divisor) : low, has_high() ? floor_div(high, divisor) : high};
  }
};

}  // namespace syncprove::domain
