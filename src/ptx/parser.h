#pragma once

#include <string>

#include "ptx/syntax.h"

namespace syncprove::ptx {

/// Parses a module. Unknown opcodes are accepted, and unknown directives and operands are kept as UnknownText.
/// Malformed text throws an InputError that starts with `path:line:column`.
Module parse(std::string text, std::string path);

}  // namespace syncprove::ptx
