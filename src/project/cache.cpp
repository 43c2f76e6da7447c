#include "project/cache.h"

#include <fmt/core.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <fstream>

#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "support/text.h"

namespace syncprove::project {
namespace {

namespace fs = std::filesystem;

/// Entries are spread over 16 folders by their first digit, which makes 1 GiB in all.
constexpr uintmax_t kFolderBytes = uintmax_t{64} << 20;
constexpr size_t kDigestLength = 32;

fs::path path_of(const std::string& key) {
  const std::string home = environment("HOME");
  const std::string all = environment("XDG_CACHE_HOME", home.empty() ? "" : home + "/.cache");
  const std::string own = environment("SYNCPROVE_CACHE_DIR", all.empty() ? "" : all + "/syncprove");
  return own.empty() ? fs::path() : fs::path(own) / key.substr(0, 1) / (key + ".syncprove");
}

/// Deletes the entries that were used longest ago.
void trim(const fs::path& folder) {
  std::vector<std::tuple<fs::file_time_type, uintmax_t, fs::path>> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() == ".syncprove")
      entries.emplace_back(entry.last_write_time(), entry.file_size(), entry);
  }
  std::sort(entries.rbegin(), entries.rend());
  uintmax_t total = 0;
  for (const auto& [time, bytes, path] : entries) {
    if ((total += bytes) > kFolderBytes) fs::remove(path);
  }
}

/// Compilers escape other characters, each in its own way, and such a spelling would not be found.
bool is_plain_folder(const std::string& path) {
  return path.size() > 1 &&
         std::ranges::all_of(path, [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; });
}

std::string stand_in_for(size_t root) { return fmt::format("\x01root{}\x01", root); }

}  // namespace

std::string digest(const std::vector<std::string_view>& parts) {
  std::vector<XXH128_hash_t> hashes;
  hashes.reserve(parts.size());
  for (const std::string_view part : parts) hashes.push_back(XXH3_128bits(part.data(), part.size()));
  const XXH128_hash_t all = XXH3_128bits(hashes.data(), hashes.size() * sizeof hashes[0]);
  return fmt::format("{:016x}{:016x}", all.high64, all.low64);
}

std::string digest_of_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  XXH3_state_t state;
  XXH3_128bits_reset(&state);
  std::vector<char> block(size_t{1} << 18);
  while (file.read(block.data(), std::ssize(block)).gcount() > 0)
    XXH3_128bits_update(&state, block.data(), file.gcount());
  if (!file.eof()) throw InputError("cannot read " + path);
  const XXH128_hash_t hash = XXH3_128bits_digest(&state);
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string Roots::hide(std::string_view text) const {
  std::string result(text);
  for (size_t i = 0; i < folders.size(); ++i) {
    if (is_plain_folder(folders[i])) result = replace_all(result, folders[i] + "/", stand_in_for(i));
  }
  return result;
}

std::string Roots::reveal(std::string_view text) const {
  std::string result(text);
  for (size_t i = 0; i < folders.size(); ++i) result = replace_all(result, stand_in_for(i), folders[i] + "/");
  return result;
}

std::optional<std::string> recall(const std::string& key) {
  const fs::path path = path_of(key);
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return std::nullopt;
  try {
    const std::string stored = read_file(path);
    const std::string_view content = std::string_view(stored).substr(std::min(kDigestLength, stored.size()));
    if (!stored.starts_with(digest({key, content}))) return std::nullopt;
    fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
    return std::string(content);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

void remember(const std::string& key, std::string_view content) {
  const fs::path path = path_of(key);
  if (path.empty()) return;
  try {
    fs::create_directories(path.parent_path());
    // The digest exposes a torn entry, which saves a lock and a sync.
    std::ofstream(path, std::ios::binary) << digest({key, content}) << content;
    if (key[1] == '0') trim(path.parent_path());
  } catch (const fs::filesystem_error&) {
    return;
  }
}

}  // namespace syncprove::project
