#include "roles/protocol.h"

namespace syncprove::roles {

bool Phase::arrive(int64_t count) {
  if (count > pending) return false;
  pending -= count;
  return true;
}

Round::Joined Round::join(const LaneMask& lanes, int64_t count, bool waits) {
  if (count != threads) return Joined::OtherCount;
  const LaneMask again = arrived & lanes;
  if (!again.empty() && (!waits || threads == 0 || !(arrived_twice & again).empty())) return Joined::Again;
  arrived_twice = arrived_twice | again;
  arrived = arrived | lanes;
  return again.empty() ? Joined::Once : Joined::Twice;
}

int64_t Round::counted() const { return count_of(arrived.whole_warps()) + count_of(arrived_twice.whole_warps()); }

}  // namespace syncprove::roles
