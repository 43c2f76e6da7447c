// The statements that are nothing but a block barrier, and those whose wait count can be rewritten. They are known by
// their spelling; what each really compiles to must be checked apart.
#pragma once

#include <optional>
#include <set>

#include "source/patch.h"

namespace syncprove::source {

/// The macros and functions without parameters whose whole body is a block barrier.
std::set<std::string_view> barrier_wrappers(const Tokens& tokens, const Outline& outline);

enum class BarrierSpelling : uint8_t {
  None,
  Plain,
  Group,  ///< `block.sync()`, which is one only if it comes from cooperative groups
};

BarrierSpelling barrier_spelling(const Tokens& tokens, TokenRange statement,
                                 const std::set<std::string_view>& wrappers);

/// Whether a helper's callers choose if this statement runs: it is all that an arm of an `if` does, or a flag guards
/// it.
bool is_optional(const Tokens& tokens, const Function& function, TokenRange statement);

/// The bytes that give a wait's count.
struct WaitCount {
  size_t begin = 0;
  size_t end = 0;
  std::optional<int64_t> literal;
  bool is_wait_all = false;  ///< They spell `wait_all`, which is a commit and a count of 0

  Replacement changed_by(std::string_view text, int64_t change) const;
};

std::optional<WaitCount> wait_count(const Tokens& tokens, TokenRange statement);

/// The name of the function or macro that a statement calls.
std::string_view callee_of(const Tokens& tokens, TokenRange statement);

/// Whether the file defines a function or macro of this name that does more than wait, and so may use its count twice.
bool does_more_than_wait(const Tokens& tokens, const Outline& outline, std::string_view name);

}  // namespace syncprove::source
