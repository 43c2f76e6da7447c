#pragma once

#include "ptx/constant_parser.h"

namespace syncprove::ptx {

Operand parse_operand(Lexer& lexer, int depth = 0);

}  // namespace syncprove::ptx
