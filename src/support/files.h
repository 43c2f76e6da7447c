#pragma once

#include <csignal>
#include <cstddef>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

namespace syncprove {

inline constexpr size_t kMaxFileBytes = size_t{1} << 30;

/// Reads a whole file, or standard input for "-". Throws InputError.
std::string read_file(const std::string& path);

/// Writes a file whole or not at all, or standard output for "-". Throws InputError.
void write_file(const std::string& path, std::string_view content);

/// For a file that a failure would make worthless anyway: it does not wait for the disk. Throws InputError.
void write_scratch_file(const std::filesystem::path& path, std::string_view content);

/// Gives existing files new contents, by path, and their hard links too. All change or none, even under an interrupt.
/// Throws InputError.
void edit_files(const std::map<std::string, std::string>& contents);

/// On failure, `errno` has the cause.
bool write_all(int descriptor, std::string_view content);

/// The signals by which a user or a CI system ends a program.
sigset_t interrupts();

/// Holds them back in this thread, and in the threads that it starts meanwhile.
class DeferInterrupts {
 public:
  DeferInterrupts();
  ~DeferInterrupts();
  DeferInterrupts(const DeferInterrupts&) = delete;
  DeferInterrupts& operator=(const DeferInterrupts&) = delete;

 private:
  sigset_t before_{};
};

/// Makes one folder that will hold every later ScratchFolder, for the caller to delete. Empty if it cannot be made.
std::filesystem::path gather_scratch_folders();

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
