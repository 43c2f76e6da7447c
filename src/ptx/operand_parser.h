#pragma once

#include "ptx/lexer.h"
#include "ptx/syntax.h"

namespace syncprove::ptx {

/// The deepest nesting of braces, brackets or parentheses that the reader takes.
inline constexpr int kMaxNesting = 256;

Operand parse_operand(Lexer& lexer, int depth = 0);

/// Parses one integer literal in [0, limit].
uint64_t parse_count(Lexer& lexer, uint64_t limit = UINT32_MAX);

}  // namespace syncprove::ptx
