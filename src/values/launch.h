#pragma once

#include <map>
#include <optional>

#include "ir/async.h"

namespace syncprove::values {

using ir::ParameterField;

struct FixedValue {
  unsigned width = 32;
  int64_t value = 0;
};

/// The bytes that one copy through a tensor map moves.
struct Boxes {
  std::map<ParameterField, uint32_t> by_map;
  std::optional<uint32_t> others;

  std::optional<uint32_t> of(const std::optional<ParameterField>& map) const {
    const auto found = map ? by_map.find(*map) : by_map.end();
    return found != by_map.end() ? found->second : others;
  }
};

/// As `--box` names it: "param0[128]".
std::string map_name(const ParameterField& map);

/// Why a kernel with tensor copies cannot be followed with only these boxes, and the flags to add.
std::string describe_missing_boxes(const ir::Kernel& kernel, const Boxes& boxes);

/// What is fixed for one run of the analysis. Everything else stays unknown.
struct Launch {
  ir::Shape block;
  std::optional<ir::Shape> grid;
  std::map<ParameterField, FixedValue> parameters;
  std::optional<ir::Shape> cluster;
  Boxes boxes;
  std::optional<uint64_t> dynamic_shared_bytes;
  /// Which of the lanes in its mask an election chooses, counted round from the lowest.
  unsigned elected = 0;
  /// Among roles, the slow search for invariants is made from the start.
  bool thorough = false;
  /// The analysis is for edits: it takes no sum to fit and no access to stay in its variable unless it proves that.
  bool is_strict = false;
  bool keeps_queries = false;  ///< For a dump
};

}  // namespace syncprove::values
