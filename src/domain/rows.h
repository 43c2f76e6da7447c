// An index such as `y * width + x`, with a width that is only known at run time, is not linear. Read as a row and a
// column it can still be compared: two such indices differ by at least the width unless their rows agree.
#pragma once

#include <array>

#include "domain/algebra.h"

namespace syncprove::domain {

/// Each of two addresses is row * pitch + column, exactly.
struct RowLayout {
  Value pitch = nullptr;  ///< The same in all threads
  std::array<Value, 2> rows{};
  std::array<Value, 2> columns{};
  int64_t step = 1;  ///< Divides every row
};

/// At most so many readings, each with another pitch; the likeliest first.
std::vector<RowLayout> find_rows(Algebra& algebra, Value first, Value second, size_t most);

}  // namespace syncprove::domain
