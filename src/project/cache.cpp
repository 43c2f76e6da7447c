#include "project/cache.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <fstream>

#include "support/error.h"
#include "support/files.h"
#include "support/process.h"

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

/// Moves records to or from bytes. The key names the program that wrote them, so the layout may change freely.
class Archive {
 public:
  Archive(std::string& bytes, bool reads) : bytes_(bytes), reads_(reads) {}

  void move(Checked& all) {
    diagnose::KernelReport& r = all.report;
    each(r.name, r.display_name, r.shapes, r.shape_is_guess, r.verdict, r.properties.shared, r.properties.global,
         r.assumptions, r.unproved, r.findings, all.unknown_names);
  }

 private:
  void move(diagnose::Finding& f) {
    each(f.rule, f.severity, f.message, f.locations, f.notes, f.help, f.variable, f.is_advice, f.is_allowable,
         f.witness, f.folded);
  }
  void move(diagnose::Location& l) { each(l.input_line, l.frames, l.label); }
  void move(diagnose::Frame& f) { each(f.file, f.line, f.column); }
  void move(diagnose::Witness& w) { each(w.threads, w.inputs); }
  void move(witness::Inputs& i) { each(i.block, i.grid, i.block_index, i.arguments, i.fill, i.cluster, i.boxes); }
  void move(values::Boxes& boxes) {
    std::vector<std::array<int64_t, 3>> rows;
    for (const auto& [field, bytes] : boxes.by_map) rows.push_back({field.first, field.second, bytes});
    each(rows, boxes.others);
    for (const auto& [parameter, offset, bytes] : rows) boxes.by_map[{parameter, offset}] = bytes;
  }

  template <class T>
  void move(std::optional<T>& value) {
    bool is_there = value.has_value();
    move(is_there);
    if (is_there) move(reads_ ? value.emplace() : *value);
  }

  template <class T>
  void move(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      char* raw = reinterpret_cast<char*>(&value);
      reads_ ? void(at_ += bytes_.copy(raw, sizeof value, at_)) : void(bytes_.append(raw, sizeof value));
    } else {
      size_t size = value.size();
      move(size);
      value.resize(size);
      for (auto& item : value) move(item);
    }
  }

  template <class... T>
  void each(T&... values) {
    (move(values), ...);
  }

  std::string& bytes_;
  bool reads_;
  size_t at_ = 0;
};

}  // namespace

std::string digest(const std::vector<std::string_view>& parts) {
  std::vector<XXH128_hash_t> hashes;
  hashes.reserve(parts.size());
  for (const std::string_view part : parts) hashes.push_back(XXH3_128bits(part.data(), part.size()));
  const XXH128_hash_t all = XXH3_128bits(hashes.data(), hashes.size() * sizeof hashes[0]);
  return fmt::format("{:016x}{:016x}", all.high64, all.low64);
}

std::string program_identity(const std::string& path) {
  struct stat status {};
  stat(path.c_str(), &status);
  return fmt::format("{} {} {}.{}", status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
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

std::optional<Checked> recall_check(const std::string& key) {
  std::optional<std::string> bytes = recall(key);
  std::optional<Checked> checked;
  if (bytes) Archive(*bytes, true).move(checked.emplace());
  return checked;
}

void remember_check(const std::string& key, Checked checked) {
  std::string bytes;
  Archive(bytes, false).move(checked);
  remember(key, bytes);
}

}  // namespace syncprove::project
