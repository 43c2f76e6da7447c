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

}  // namespace syncprove
