#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace syncprove::report {

/// The user's source files, read on demand. One that has moved, or is no plain file, is simply absent.
class Sources {
 public:
  /// A relative path is tried from the current folder, and then from that of `input`.
  const std::string* text(const std::string& path, const std::string& input);

 private:
  std::map<std::string, std::optional<std::string>> files_;
};

/// Counted from 1, without its line end; nothing past the end of the text.
std::optional<std::string_view> line_of(std::string_view text, uint32_t number);

}  // namespace syncprove::report
