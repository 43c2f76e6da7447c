#pragma once

#include <functional>
#include <optional>
#include <string>

#include "source/tokens.h"

namespace syncprove::source {

using Constant = std::optional<int64_t>;

/// The value of the name at this token.
using Lookup = std::function<Constant(size_t token)>;

/// The value of an expression of integers, names, brackets, `+ - * / %` and shifts; nothing for any other.
Constant evaluate(const Tokens& tokens, TokenRange range, const Lookup& lookup);

/// What a demangled function name says.
struct Instantiation {
  std::string qualified;               ///< Without template arguments
  std::string name;                    ///< Also without namespaces
  std::vector<Constant> arguments;     ///< Those that are no integers have no value
  std::vector<std::string> spellings;  ///< Of the arguments

  explicit Instantiation(const std::string& function_name);
};

}  // namespace syncprove::source
