// What a file declares outside its functions, and what another build could make of it. Names are matched by spelling,
// which finds too many uses and never too few.
#pragma once

#include <optional>

#include "source/outline.h"

namespace syncprove::source {

/// A macro, constant, variable, type or function.
struct Declaration {
  std::string_view name;
  std::vector<std::string_view> uses;  ///< The names that it mentions
  /// The offset of the innermost `#if` round it. Include guards do not count.
  size_t condition = kNowhere;
  /// The compiler saw one arm of an `#if` in it or round it, and another arm may say something else.
  bool has_other_forms = false;
  /// For a macro that `#ifndef` lets the command line override: its value.
  std::optional<std::string_view> default_value;
  bool pastes = false;  ///< It is a macro that makes names with `##`
};

std::vector<Declaration> find_declarations(const Tokens& tokens, const Outline& outline);

struct Inclusion {
  std::string_view name;  ///< Of the file, without its folder
  bool has_other_arm = false;
};

std::vector<Inclusion> find_inclusions(const Tokens& tokens);

/// What it may be called by: its own name, or for an operator the types of its parameters.
std::vector<size_t> names_of(const Tokens& tokens, const Function& function);

std::vector<std::string_view> names_in(const Tokens& tokens, TokenRange range);

bool holds_conditional(const Tokens& tokens, TokenRange range);

}  // namespace syncprove::source
