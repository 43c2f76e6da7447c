// Results that are kept between runs, under a digest of all that they were made from. The cache is only ever a help:
// an entry that cannot be read or written is a miss.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace syncprove::project {

/// 32 hexadecimal digits.
std::string digest(const std::vector<std::string_view>& parts);

/// Of its content, so that it survives a reinstall. Throws InputError.
std::string digest_of_file(const std::string& path);

/// Folders whose place makes no difference to a result. Keys and entries leave them out, so that a cache serves a copy
/// of the project on another machine too.
struct Roots {
  std::string hide(std::string_view text) const;
  std::string reveal(std::string_view text) const;

  std::vector<std::string> folders;
};

std::optional<std::string> recall(const std::string& key);
void remember(const std::string& key, std::string_view content);

}  // namespace syncprove::project
