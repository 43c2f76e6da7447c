// The functions and statements of a source file, as far as brackets and keywords show them. Macros can mislead it, so
// whatever is built on it is compiled and checked again.
#pragma once

#include "source/tokens.h"

namespace syncprove::source {

struct Function {
  TokenRange head;  ///< All before the body
  TokenRange body;  ///< With its braces
};

/// One that holds no other statement, with its semicolon.
struct Statement {
  TokenRange tokens;
  size_t function = 0;
  bool stands_alone = false;  ///< It is the whole body of an `if` or a loop, or has a label
};

/// A place where a statement can be added.
struct Gap {
  size_t after = 0;      ///< The token
  size_t neighbour = 0;  ///< The first token of a statement to line up with
  size_t function = 0;
  TokenRange loop;  ///< Unless empty: the loop whose body starts here, and must first be given braces
};

struct Outline {
  /// Empty if the brackets do not match, as when the arms of an `#if` each open one.
  explicit Outline(const Tokens& tokens);

  std::vector<Function> functions;  ///< Lambdas too, each after the function that it is in
  std::vector<Statement> statements;
  std::vector<Gap> gaps;
};

bool is_kernel(const Tokens& tokens, const Function& function);

/// The names of a function's template parameters; empty for one that has none.
std::vector<std::string_view> template_parameters(const Tokens& tokens, const Function& function);

}  // namespace syncprove::source
