// PTX ISA, "Constant Expressions". Where the manual and ptxas differ on a result's sign, this follows ptxas.
#pragma once

#include "ptx/lexer.h"
#include "ptx/syntax.h"

namespace syncprove::ptx {

/// The deepest nesting of braces, brackets or parentheses that the reader takes.
inline constexpr int kMaxNesting = 256;

void limit_nesting(const Lexer& lexer, int depth);

/// Parses and folds an expression.
Operand parse_constant(Lexer& lexer, int depth);

/// Whether the token can follow a whole operand within an expression.
bool continues_constant(const Token& token);

/// Parses one integer literal in [0, limit].
uint64_t parse_count(Lexer& lexer, uint64_t limit = UINT32_MAX);

}  // namespace syncprove::ptx
