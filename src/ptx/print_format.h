#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ptx/syntax.h"

namespace syncprove::ptx {

/// Where the arguments that a format prints as strings lie in the buffer of `vprintf`. Gives nothing if that is not
/// certain, or if the variable is no string literal.
std::optional<std::vector<uint32_t>> string_arguments(const Declaration& format, uint32_t pointer_bytes);

}  // namespace syncprove::ptx
