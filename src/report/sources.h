#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "report/entry.h"

namespace syncprove::report {

/// The user's source files, read on demand. One that has moved, or is no plain file, is simply absent.
class Sources {
 public:
  /// A relative path is tried from the current folder, and then from that of `input`.
  const std::string* text(const std::string& path, const std::string& input);

  struct Line {
    std::string file;
    uint32_t number = 0;
    const std::string* source = nullptr;  ///< The whole file; null for the input
    const Entry* entry = nullptr;

    /// Any line of the same file, if it is at hand.
    std::optional<std::string_view> code(uint32_t line) const;
  };
  /// In the user's source, or where that is absent in the input.
  Line find(const Entry& entry, const diagnose::Location& location);

  /// Names a finding's lines by their code, sorted. Comments, spacing and register numbers make no difference.
  std::vector<std::string> quotations(const Entry& entry, const diagnose::Finding& finding);

 private:
  std::map<std::string, std::optional<std::string>> files_;
};

/// From the current folder, for a path that is under it.
std::string relative_path(const std::string& path);

/// Counted from 1, without its line end; nothing past the end of the text.
std::optional<std::string_view> line_of(std::string_view text, uint32_t number);

}  // namespace syncprove::report
