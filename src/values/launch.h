#pragma once

#include <set>

#include "ir/launch.h"

namespace syncprove::values {

using ir::Boxes;
using ir::FixedValue;
using ir::ParameterField;

/// As `--box` names it: "param0[128]".
std::string map_name(const ParameterField& map);

/// Why a kernel with tensor copies cannot be followed with only these boxes, and the flags to add.
std::string describe_missing_boxes(const ir::Kernel& kernel, const Boxes& boxes);

/// A launch, and how one run of the analysis goes about it.
struct Launch : ir::Launch {
  std::map<ParameterField, uint32_t> supposed_boxes;  ///< They count as inferred
  std::vector<ir::Launch> samples;                    ///< Recorded ones, near which a witness is likely to be found
  /// The volatile loads from shared memory that are taken for plain ones: threads then agree on them, or a race is
  /// found.
  std::set<ir::SiteId> steady_loads;
  std::map<ParameterField, bool> is_positive;  ///< The `int` parameters of which only one sign is analysed
  /// Which of the lanes in its mask an election chooses, counted round from the lowest.
  unsigned elected = 0;
  uint32_t effort = 1;  ///< Multiplies the limits on steps and events
  /// Among roles, the slow search for invariants is made from the start.
  bool thorough = false;
  /// Among roles, states that differ only by a rotation of a ring are one.
  bool rotates_rings = true;
  /// The analysis is for edits: it takes no sum to fit and no access to stay in its variable unless it proves that.
  bool is_strict = false;
  bool only_follows_values = false;  ///< Its conflicts in shared memory are known already
  bool keeps_queries = false;        ///< For a dump
};

}  // namespace syncprove::values
