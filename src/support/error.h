#pragma once

#include <stdexcept>
#include <string>

namespace syncprove {

/// The user's input or request cannot be served. The message names the place and the cause.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A broken invariant: a bug in syncprove.
class InternalError : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

inline void require(bool invariant, const char* what) {
  if (!invariant) throw InternalError(what);
}

/// The cause, as the user should read it.
inline std::string describe_failure(const std::exception& error) {
  if (dynamic_cast<const InputError*>(&error) != nullptr) return error.what();
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) return "out of memory";
  return std::string("internal error (a bug: please report it with the input): ") + error.what();
}

}  // namespace syncprove
