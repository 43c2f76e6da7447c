// The public format that docs/reference.md describes. Fields may be added, but none may change or go.
#pragma once

#include "report/writer.h"

namespace syncprove::report {

inline constexpr int kJsonSchema = 1;
inline constexpr std::array<std::string_view, 6> kFillNames{"hash", "iota", "zero", "ones", "ramp", "tiny"};

std::unique_ptr<Writer> make_json_writer();

/// Reads what `check` wrote. Throws InputError, which calls the text `name`.
Report read_json(const std::string& text, const std::string& name);

}  // namespace syncprove::report
