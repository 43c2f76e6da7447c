#include "domain/range.h"

#include "assignment.h"
#include "samples.h"

namespace syncprove::test {
namespace {

using domain::Range;

constexpr int64_t kBounds[] = {INT64_MIN, INT64_MIN + 1,    -(int64_t{1} << 32), -2,       -1, 0, 1,
                               3,         int64_t{1} << 32, INT64_MAX - 1,       INT64_MAX};

std::vector<Range> ranges() {
  std::vector<Range> all;
  for (const int64_t low : kBounds) {
    for (const int64_t high : kBounds) {
      if (low <= high && low != INT64_MAX && high != INT64_MIN) all.push_back({low, high});
    }
  }
  return all;
}

/// Includes numbers past 64 bits where a bound is missing.
std::vector<Wide> members(Range range) {
  std::vector<Wide> numbers(std::begin(kBounds), std::end(kBounds));
  numbers.insert(numbers.end(), {-3, 2, Wide{INT64_MIN} - 1000, Wide{INT64_MAX} + 1000});
  std::erase_if(numbers, [&](Wide number) { return !contains(range, number); });
  return numbers;
}

std::string show(Range a, Range b) { return testing::PrintToString(std::vector{a.low, a.high, b.low, b.high}); }

TEST(Range, WithinIsAPartialOrderWithTheUnboundedRangeOnTop) {
  const std::vector<Range> all = ranges();
  for (const Range a : all) {
    ASSERT_TRUE(a.within(Range()));
    for (const Range b : all) {
      ASSERT_EQ(a.within(b) && b.within(a), a == b) << show(a, b);
      for (const Range c : all) ASSERT_TRUE(!a.within(b) || !b.within(c) || a.within(c)) << show(a, b);
    }
  }
}

TEST(Range, HullAndMeetAreTheLeastUpperAndGreatestLowerBounds) {
  const std::vector<Range> all = ranges();
  for (const Range a : all) {
    for (const Range b : all) {
      ASSERT_TRUE(a.within(a.hull(b)) && a.meet(b).within(a)) << show(a, b);
      for (const Range c : all) {
        ASSERT_EQ(a.hull(b).within(c), a.within(c) && b.within(c)) << show(a, b);
        ASSERT_EQ(c.within(a.meet(b)), c.within(a) && c.within(b)) << show(a, b);
      }
    }
  }
}

TEST(Range, HullAndMeetObeyTheLatticeLaws) {
  const std::vector<Range> all = ranges();
  for (const Range a : all) {
    ASSERT_TRUE(a.hull(a) == a && a.meet(a) == a);
    for (const Range b : all) {
      ASSERT_TRUE(a.hull(b) == b.hull(a) && a.meet(b) == b.meet(a)) << show(a, b);
      ASSERT_TRUE(a.hull(a.meet(b)) == a && a.meet(a.hull(b)) == a) << show(a, b);
      for (const Range c : all)
        ASSERT_TRUE(a.hull(b).hull(c) == a.hull(b.hull(c)) && a.meet(b).meet(c) == a.meet(b.meet(c))) << show(a, b);
    }
  }
}

TEST(Range, SumsAndProductsCoverEveryResult) {
  for (const Range a : ranges()) {
    for (const Range b : ranges()) {
      for (const Wide x : members(a)) {
        for (const Wide y : members(b)) ASSERT_TRUE(contains(a + b, x + y) && contains(a * b, x * y)) << show(a, b);
      }
    }
  }
}

TEST(Range, QuotientsCoverEveryResult) {
  for (const Range a : ranges()) {
    for (const int64_t divisor : {int64_t{1}, int64_t{2}, int64_t{3}, int64_t{1} << 40}) {
      for (const Wide x : members(a))
        ASSERT_TRUE(contains(a.divided_by(divisor), x / divisor - (x % divisor < 0))) << show(a, {divisor, divisor});
    }
  }
}

TEST(Range, TransferFunctionsAreMonotone) {
  const std::vector<Range> all = ranges();
  for (const Range a : all) {
    for (const Range wider : all) {
      if (!a.within(wider)) continue;
      ASSERT_TRUE(a.divided_by(3).within(wider.divided_by(3))) << show(a, wider);
      for (const Range b : all) ASSERT_TRUE((a + b).within(wider + b) && (a * b).within(wider * b)) << show(a, b);
    }
  }
}

TEST(Range, TransferFunctionsAreTightOnSmallRanges) {
  EXPECT_EQ((Range{-2, 3} + Range{1, 4}), (Range{-1, 7}));
  EXPECT_EQ((Range{-2, 3} * Range{-5, 4}), (Range{-15, 12}));
  EXPECT_EQ((Range{0, 0} * Range{}), (Range{0, 0}));
  EXPECT_EQ((Range{-7, 7}.divided_by(2)), (Range{-4, 3}));
  EXPECT_EQ(Range::of_width(1), (Range{0, 1}));
  EXPECT_EQ(Range::of_width(8), (Range{-128, 127}));
}

}  // namespace
}  // namespace syncprove::test
