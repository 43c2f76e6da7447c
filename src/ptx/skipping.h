// Steps over constructs that the parser does not know, so that they cost only the kernels that use them. Text that
// could be no construct at all, with a missing bracket, operand or semicolon, stays an error.
#pragma once

#include <optional>

#include "ptx/lexer.h"
#include "ptx/syntax.h"

namespace syncprove::ptx {

/// Skips an instruction's operands and its semicolon. Gives nothing if they are malformed.
std::optional<UnknownText> skip_operands(Lexer& lexer, std::string_view opcode);

/// Skips a directive to its semicolon, the end of its braces or else the end of its line.
UnknownText skip_directive(Lexer& lexer);

}  // namespace syncprove::ptx
