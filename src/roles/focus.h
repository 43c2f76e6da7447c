// A strand's values mean something only in its own lanes. Rewriting the other lanes to mirror those shows which values
// are the same throughout the strand, and gives equal values one form.
#pragma once

#include <unordered_map>

#include "domain/algebra.h"

namespace syncprove::roles {

using domain::LaneMask;
using domain::Value;

class Focus {
 public:
  Focus(domain::Algebra& algebra, const LaneMask& lanes);

  const LaneMask& lanes() const { return lanes_; }
  /// 1 in exactly these lanes.
  Value guard() const { return guard_; }
  Value operator()(Value value);
  /// The lanes, grouped so that every known number within these values is the same throughout a group.
  std::vector<LaneMask> classes(const std::vector<Value>& values) const;

 private:
  domain::Lanes mirror(domain::Lanes numbers);

  domain::Algebra& algebra_;
  LaneMask lanes_;
  Value guard_;
  std::vector<unsigned> mirrored_;  ///< For each lane, one of the strand's; of its own warp if there is one
  std::unordered_map<Value, Value> values_;
  std::unordered_map<const domain::LaneTable*, domain::Lanes> tables_;
};

}  // namespace syncprove::roles
