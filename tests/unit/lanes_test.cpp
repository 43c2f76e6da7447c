// The vector loops against ir::evaluate, on each Highway target that this processor can run.
#include "domain/lanes.h"

#include <numeric>

#include "assignment.h"
#include "domain/simd.h"
#include "samples.h"

namespace syncprove::test {
namespace {

using domain::LanePool;
using domain::Lanes;
using domain::Level;
namespace simd = domain::simd;

/// Sizes on both sides of a vector, of a warp and of the largest block.
constexpr unsigned kBlockSizes[] = {1, 3, 32, 33, 100, 1024};

class OnTarget : public testing::TestWithParam<simd::Target> {
 protected:
  void SetUp() override {
    if (GetParam() > simd::best_target()) GTEST_SKIP();
    simd::use_target(GetParam());
  }
  void TearDown() override { simd::use_target(simd::best_target()); }

  Lanes some_lanes(LanePool& pool, unsigned width) {
    const std::vector<int64_t> edges = edge_values(width);
    if (random_.one_in(4)) return {random_.pick(edges)};
    if (random_.one_in(2)) return pool.generate([&](unsigned) { return random_.pick(edges); });
    const int64_t step = random_.between(-6, 6), start = random_.between(1, 40), period = random_.pick(kBlockSizes);
    return pool.generate([&](unsigned lane) { return ir::wrap(start + step * (lane / period), width); });
  }

  Random random_;
};

TEST_P(OnTarget, EachVectorOperationEqualsTheScalarOne) {
  size_t vectorised = 0;
  for (const uint8_t width : {1, 4, 8, 16, 32, 64}) {
    const std::vector<int64_t> values = width <= 4 ? all_values(width) : edge_values(width);
    std::vector<int64_t> left, right;
    for (const int64_t a : values) {
      left.insert(left.end(), values.size(), a);
      right.insert(right.end(), values.begin(), values.end());
    }
    const size_t count = (left.size() / simd::kPadding + 1) * simd::kPadding;
    left.resize(count);
    right.resize(count);
    for (const ir::Operation operation : binary_operations(width)) {
      std::vector<int64_t> out(count);
      if (!simd::apply(operation, left.data(), right.data(), out.data(), count)) continue;
      ++vectorised;
      for (size_t i = 0; i < count; ++i) {
        ASSERT_EQ(out[i], ir::evaluate(operation, std::array{left[i], right[i]}))
            << ir::op_name(operation.op) << +width << " of " << left[i] << " and " << right[i];
      }
    }
  }
  EXPECT_GE(vectorised, 70U);
}

TEST_P(OnTarget, ShiftAndSummaryEqualScalarLoops) {
  const std::vector<int64_t> edges = edge_values(64);
  for (int round = 0; round < 100; ++round) {
    std::vector<int64_t> in(simd::kPadding * random_.between(1, 4)), out(in.size());
    for (int64_t& value : in) value = random_.one_in(20) ? random_.pick(edges) : random_.between(0, 9);
    const int64_t offset = random_.pick(edges);
    simd::shift(in.data(), offset, out.data(), in.size());
    for (size_t i = 0; i < in.size(); ++i) ASSERT_EQ(out[i], static_cast<int64_t>(Wide{in[i]} + offset));
    const simd::Summary summary = simd::summarize(in.data(), in.size());
    ASSERT_EQ(summary.min, *std::min_element(in.begin(), in.end()));
    ASSERT_EQ(summary.max, *std::max_element(in.begin(), in.end()));
    ASSERT_EQ(summary.bits, std::accumulate(in.begin(), in.end(), uint64_t{0}, std::bit_or<uint64_t>()));
  }
}

TEST_P(OnTarget, ThePoolEvaluatesLaneByLane) {
  for (const unsigned size : kBlockSizes) {
    LanePool pool(size);
    for (const uint8_t width : {8, 32, 64}) {
      for (const ir::Operation operation : binary_operations(width)) {
        const std::array operands{some_lanes(pool, width), some_lanes(pool, width)};
        const std::optional<Lanes> result = pool.evaluate(operation, operands);
        bool is_specified = true;
        for (unsigned lane = 0; lane < size; ++lane) {
          const auto expected = ir::evaluate(operation, std::array{operands[0][lane], operands[1][lane]});
          is_specified &= expected.has_value();
          ASSERT_TRUE(!result || (*result)[lane] == expected)
              << ir::op_name(operation.op) << +width << ", lane " << lane;
        }
        ASSERT_EQ(result.has_value(), is_specified);
      }
    }
  }
}

TEST_P(OnTarget, ThePoolsShortcutsEqualPlainArithmetic) {
  for (const unsigned size : kBlockSizes) {
    LanePool pool(size);
    for (int round = 0; round < 30; ++round) {
      const Lanes a = some_lanes(pool, 64), b = some_lanes(pool, 64);
      const int64_t divisor = random_.pick(std::array{1, 2, 3, 32, 100});
      const Lanes sum = pool.add(a, b), product = pool.multiply(a, b), wrapped = pool.wrap(a, 8);
      const Lanes quotient = pool.floor_div(a, divisor), remainder = pool.floor_mod(a, divisor);
      for (unsigned lane = 0; lane < size; ++lane) {
        ASSERT_EQ(sum[lane], static_cast<int64_t>(Wide{a[lane]} + b[lane]));
        ASSERT_EQ(product[lane], static_cast<int64_t>(Wide{a[lane]} * b[lane]));
        ASSERT_EQ(wrapped[lane], static_cast<int8_t>(a[lane]));
        ASSERT_TRUE(Wide{quotient[lane]} * divisor + remainder[lane] == a[lane]) << a[lane] << " by " << divisor;
        ASSERT_TRUE(contains({0, divisor - 1}, remainder[lane]));
      }
    }
  }
}

TEST_P(OnTarget, WhatLanesSayOfThemselvesHoldsInEachLane) {
  for (const unsigned size : kBlockSizes) {
    LanePool pool(size);
    for (int round = 0; round < 40; ++round) {
      const Lanes a = some_lanes(pool, round % 2 == 0 ? 32 : 64);
      ASSERT_EQ(a, pool.generate([&](unsigned lane) { return a[lane]; }));
      for (unsigned lane = 0; lane < size; ++lane) {
        ASSERT_TRUE(contains(a.range(), a[lane]));
        ASSERT_TRUE(a[lane] == 0 || (a.gcd() != 0 && domain::magnitude(a[lane]) % a.gcd() == 0)) << a[lane];
        ASSERT_LE(a.trailing_zeros(), static_cast<unsigned>(std::countr_zero(static_cast<uint64_t>(a[lane]))));
        ASSERT_EQ(a[lane], a[a.level() == Level::Block ? 0 : a.level() == Level::Warp ? lane / 32 * 32 : lane]);
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Lanes, OnTarget,
                         testing::Values(simd::Target::Baseline, simd::Target::Avx2, simd::Target::Avx512));

}  // namespace
}  // namespace syncprove::test
