#pragma once

#include <cstdint>
#include <vector>

namespace syncprove::gpu {

/// Fewer pairs have no 95% interval.
inline constexpr unsigned kMinRounds = 6;

struct Ratio {
  double median = 1;
  double low = 1;
  double high = 1;
};

enum class Difference : uint8_t { Unclear, Faster, Slower };

double median(std::vector<double> values);

/// How many times as fast the variant is, round by round, with a 95% interval for the median that assumes no
/// distribution. Pairing cancels the drift of clocks and temperature.
Ratio speedup(const std::vector<double>& baseline_times, const std::vector<double>& times);

/// A difference is clear if its whole interval lies further from 1 than the control's does.
Difference judge(Ratio ratio, Ratio control);

}  // namespace syncprove::gpu
