// How a kernel is launched, whether flags state it, a record holds it or the checker tries it.
#pragma once

#include <map>
#include <optional>

#include "ir/async.h"

namespace syncprove::ir {

struct FixedValue {
  unsigned width = 32;
  int64_t value = 0;

  auto operator<=>(const FixedValue&) const = default;
};

/// The bytes that one copy through a tensor map moves.
struct Boxes {
  std::map<ParameterField, uint32_t> by_map;
  std::optional<uint32_t> others;

  std::optional<uint32_t> of(const std::optional<ParameterField>& map) const {
    const auto found = map ? by_map.find(*map) : by_map.end();
    return found != by_map.end() ? found->second : others;
  }
  auto operator<=>(const Boxes&) const = default;
};

/// What it leaves out is unknown.
struct Launch {
  Shape block;
  std::optional<Shape> grid;
  std::optional<Shape> cluster;
  Boxes boxes;
  std::optional<uint64_t> dynamic_shared_bytes;
  std::map<ParameterField, FixedValue> parameters;  ///< Integers, sign-extended; of a pointer, only that it is null

  auto operator<=>(const Launch&) const = default;
};

}  // namespace syncprove::ir
