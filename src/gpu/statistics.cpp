#include "gpu/statistics.h"

#include <algorithm>
#include <cmath>

namespace syncprove::gpu {
namespace {

/// Where code and data happen to lie moves a time by about this much, however quiet the control is.
constexpr double kLeastNoise = 1.003;

/// The most values that can be left out at each end, by the sign test.
size_t outside_interval(size_t count) {
  const auto n = static_cast<double>(count);
  double tail = 0;
  for (size_t left_out = 0;; ++left_out) {
    const auto k = static_cast<double>(left_out);
    tail += std::exp(std::lgamma(n + 1) - std::lgamma(k + 1) - std::lgamma(n - k + 1) - n * std::log(2));
    if (tail > 0.025) return std::max<size_t>(left_out, 1) - 1;
  }
}

}  // namespace

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

Ratio speedup(const std::vector<double>& baseline_times, const std::vector<double>& times) {
  std::vector<double> ratios(times.size());
  std::transform(baseline_times.begin(), baseline_times.end(), times.begin(), ratios.begin(), std::divides<>());
  std::sort(ratios.begin(), ratios.end());
  const size_t outside = outside_interval(ratios.size());
  return {median(ratios), ratios[outside], ratios[ratios.size() - 1 - outside]};
}

Difference judge(Ratio ratio, Ratio control) {
  const double noise = std::max({kLeastNoise, control.high, 1 / control.low});
  return ratio.low > noise ? Difference::Faster : ratio.high < 1 / noise ? Difference::Slower : Difference::Unclear;
}

}  // namespace syncprove::gpu
