#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace syncprove {

inline constexpr size_t kMaxFileBytes = size_t{1} << 30;

/// Reads a whole file, or standard input for "-". Throws InputError.
std::string read_file(const std::string& path);

/// Writes a file whole or not at all, or standard output for "-". Throws InputError.
void write_file(const std::string& path, std::string_view content);

/// The same for a file that exists, but all its hard links get the new content too. With such links it is written in
/// place, and a failure puts the old content back.
void edit_file(const std::string& path, std::string_view content);

/// A private folder that lives as long as this object.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace syncprove
