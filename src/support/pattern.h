#pragma once

#include <regex.h>

#include <memory>
#include <string>

namespace syncprove {

/// A POSIX extended regular expression, plus `\d`. std::regex would overflow the stack on the long names of templates.
class Pattern {
 public:
  /// Throws InputError, which calls the text `what`.
  Pattern(const std::string& text, const std::string& what);

  bool occurs_in(const std::string& text) const;
  bool matches_all_of(const std::string& text) const;

 private:
  std::shared_ptr<regex_t> regex_;
};

}  // namespace syncprove
