#include "report/sources.h"

#include "support/error.h"
#include "support/files.h"

namespace syncprove::report {

const std::string* Sources::text(const std::string& path, const std::string& input) {
  const auto [entry, is_new] = files_.try_emplace(path);
  for (const std::filesystem::path& candidate :
       {std::filesystem::path(".") / path, std::filesystem::path(input).parent_path() / path}) {
    std::error_code absent;
    if (!is_new || entry->second || !std::filesystem::is_regular_file(candidate, absent)) continue;
    try {
      entry->second = read_file(std::filesystem::absolute(candidate));
    } catch (const InputError&) {
      entry->second.reset();
    }
  }
  return entry->second ? &*entry->second : nullptr;
}

std::optional<std::string_view> line_of(std::string_view text, uint32_t number) {
  size_t begin = 0;
  for (uint32_t line = 1; line < number && begin != std::string_view::npos; ++line) {
    begin = text.find('\n', begin);
    if (begin != std::string_view::npos) ++begin;
  }
  if (begin >= text.size()) return std::nullopt;
  std::string_view line = text.substr(begin, text.find('\n', begin) - begin);
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

}  // namespace syncprove::report
