#pragma once

#include <string>

#include "ptx/syntax.h"

namespace syncprove::ptx {

/// Parses a module. Unknown opcodes and directives of a known shape are accepted; malformed text throws an InputError
/// that starts with `path:line:column`.
Module parse(std::string text, std::string path);

}  // namespace syncprove::ptx
