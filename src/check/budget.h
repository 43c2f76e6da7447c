#pragma once

#include <cstdint>
#include <utility>

namespace syncprove::check {

/// The work that one kernel's analyses after the first may take together: for other shapes, stronger invariants, other
/// elections, conditions and recorded values. An analysis that has begun still ends, within its own limits.
class Budget {
 public:
  explicit Budget(uint64_t effort) : limit_(effort * kWorkPerEffort) {}

  void charge(uint64_t work) { spent_ += std::exchange(has_begun_, true) ? work : 0; }
  /// Whether something that the verdict can do without may begin.
  bool affords_more() { return !(has_refused_ |= spent_ > limit_); }
  bool has_refused() const { return has_refused_; }

 private:
  static constexpr uint64_t kWorkPerEffort = 15'000'000;

  uint64_t limit_;
  uint64_t spent_ = 0;
  bool has_begun_ = false;
  bool has_refused_ = false;
};

}  // namespace syncprove::check
