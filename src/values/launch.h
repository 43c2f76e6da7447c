#pragma once

#include <map>
#include <optional>
#include <utility>

#include "ir/kernel.h"

namespace syncprove::values {

/// A parameter's number and a byte offset into it.
using ParameterField = std::pair<uint32_t, int64_t>;

struct FixedValue {
  unsigned width = 32;
  int64_t value = 0;
};

/// What is fixed for one run of the analysis. Everything else stays unknown.
struct Launch {
  ir::Shape block;
  std::optional<ir::Shape> grid;
  std::map<ParameterField, FixedValue> parameters;
};

}  // namespace syncprove::values
