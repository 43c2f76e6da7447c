#pragma once

#include <string>
#include <string_view>

namespace syncprove {

inline std::string replace_all(std::string_view text, std::string_view old_part, std::string_view new_part) {
  std::string result;
  result.reserve(text.size());
  for (size_t at = 0; (at = text.find(old_part)) != std::string_view::npos; text.remove_prefix(at + old_part.size()))
    result.append(text.substr(0, at)).append(new_part);
  result.append(text);
  return result;
}

/// "1 kernel", "2 kernels".
inline std::string counted(size_t count, std::string_view noun) {
  return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

}  // namespace syncprove
