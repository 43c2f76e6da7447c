#include "support/pattern.h"

#include <array>

#include "support/error.h"

namespace syncprove {

Pattern::Pattern(const std::string& text, const std::string& what) {
  std::string posix = text;
  for (size_t at = 0; (at = posix.find("\\d", at)) != std::string::npos;) posix.replace(at, 2, "[0-9]");
  auto compiled = std::make_unique<regex_t>();
  if (const int error = regcomp(compiled.get(), posix.c_str(), REG_EXTENDED); error != 0) {
    std::array<char, 200> cause{};
    regerror(error, compiled.get(), cause.data(), cause.size());
    throw InputError(what + " is not a regular expression: " + cause.data());
  }
  regex_.reset(compiled.release(), [](regex_t* regex) {
    regfree(regex);
    delete regex;
  });
}

bool Pattern::occurs_in(const std::string& text) const {
  return regexec(regex_.get(), text.c_str(), 0, nullptr, 0) == 0;
}

bool Pattern::matches_all_of(const std::string& text) const {
  regmatch_t longest{};
  return regexec(regex_.get(), text.c_str(), 1, &longest, 0) == 0 && longest.rm_so == 0 &&
         static_cast<size_t>(longest.rm_eo) == text.size();
}

}  // namespace syncprove
