// Edits to a source file. Every byte outside them stays, so the file's encoding does not matter.
#pragma once

#include <string>

#include "source/outline.h"

namespace syncprove::source {

/// The bytes [begin, end) become `text`.
struct Replacement {
  size_t begin = 0;
  size_t end = 0;
  std::string text;
};

/// Adds statements, on lines of their own where the layout allows it, with the indentation and line ends of the file.
Replacement insert(const Tokens& tokens, const Gap& gap, const std::vector<std::string>& statements);

/// Deletes a statement, and its line if nothing else is on it.
Replacement erase(const Tokens& tokens, const Statement& statement);

Replacement replace(const Tokens& tokens, TokenRange range, std::string text);

/// Insertions at one place keep their order. No two may overlap.
std::string apply(std::string_view text, std::vector<Replacement> replacements);

/// The same edits as a unified diff, as `git apply` and `patch -p1` take it.
std::string unified_diff(const std::string& path, std::string_view text, std::vector<Replacement> replacements);

}  // namespace syncprove::source
