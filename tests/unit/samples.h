// Inputs for property tests. They are the same in every run; `--gtest_random_seed=N` gives others.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <random>
#include <vector>

#include "ir/effects.h"

namespace syncprove::test {

/// Avoids the standard distributions, whose results differ between libraries.
class Random {
 public:
  uint64_t bits() { return engine_(); }
  int64_t between(int64_t low, int64_t high) { return low + static_cast<int64_t>(bits() % (high - low + 1)); }
  bool one_in(unsigned count) { return bits() % count == 0; }
  template <class Items>
  auto pick(const Items& items) {
    return items[bits() % std::size(items)];
  }

 private:
  std::mt19937_64 engine_{static_cast<uint64_t>(testing::GTEST_FLAG(random_seed))};
};

inline std::vector<int64_t> all_values(unsigned width) {
  std::vector<int64_t> values;
  for (uint64_t bits = 0; bits >> width == 0; ++bits) values.push_back(ir::wrap(bits, width));
  return values;
}

/// Numbers beside the powers of two at which the domain, or the machine, changes its behaviour.
inline std::vector<int64_t> edge_values(unsigned width) {
  std::vector<int64_t> values;
  for (const unsigned exponent : {0, 1, 3, 5, 6, 16, 24, 30, 31, 32, 61, 62, 63}) {
    for (const uint64_t near : {-1, 0, 1}) {
      const uint64_t value = (uint64_t{1} << exponent) + near;
      values.insert(values.end(), {ir::wrap(value, width), ir::wrap(0 - value, width)});
    }
  }
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

inline std::vector<ir::Operation> binary_operations(uint8_t width) {
  std::vector<ir::Operation> operations;
  for (auto code = static_cast<int>(ir::Op::Add); code <= static_cast<int>(ir::Op::ULt); ++code) {
    const auto op = static_cast<ir::Op>(code);
    operations.push_back({op, op >= ir::Op::Eq ? uint8_t{1} : width, width});
  }
  return operations;
}

}  // namespace syncprove::test
