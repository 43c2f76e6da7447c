#include "support/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <deque>
#include <optional>

#include "support/error.h"

namespace syncprove {
namespace {

[[noreturn]] void fail(const char* action, const std::string& path, int error) {
  throw InputError(fmt::format("cannot {} {}: {}", action, path, std::strerror(error)));
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  int number() const { return number_; }

 private:
  int number_;
};

bool overwrite(int descriptor, std::string_view content) {
  return lseek(descriptor, 0, SEEK_SET) == 0 && write_all(descriptor, content) &&
         ftruncate(descriptor, static_cast<off_t>(content.size())) == 0 && fsync(descriptor) == 0;
}

mode_t default_mode() {
  const mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

/// New content that is on the disk beside its file, and takes the file's place only on `commit`.
class StagedFile {
 public:
  StagedFile(const std::string& path, std::string_view content) : path_(path) {
    std::error_code unresolved;
    const std::filesystem::path through_links = std::filesystem::canonical(path, unresolved);
    target_ = unresolved ? path : through_links.string();
    struct stat status {};
    const mode_t mode = stat(path.c_str(), &status) == 0 ? status.st_mode & 07777 : default_mode();
    temporary_ = target_ + ".XXXXXX";
    const Descriptor file(mkstemp(temporary_.data()));
    if (file.number() < 0) fail("write", path, errno);
    if (write_all(file.number(), content) && fchmod(file.number(), mode) == 0 && fsync(file.number()) == 0) return;
    const int error = errno;
    unlink(temporary_.c_str());
    fail("write", path, error);
  }
  ~StagedFile() {
    if (!temporary_.empty()) unlink(temporary_.c_str());
  }
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;

  void commit() {
    if (rename(temporary_.c_str(), target_.c_str()) != 0) fail("write", path_, errno);
    temporary_.clear();
  }

 private:
  std::string path_, target_, temporary_;
};

/// One file of a set of edits. A file with hard links is written in place, so that they all get the new content.
class FileEdit {
 public:
  FileEdit(const std::string& path, std::string_view content) : path_(path), content_(content), old_(read_file(path)) {
    if (std::error_code absent; std::filesystem::hard_link_count(path, absent) > 1) return;
    new_file_.emplace(path, content);
    // Staged now, since a full disk would not let it be written later.
    old_file_.emplace(path, old_);
  }

  void apply() {
    if (new_file_) return new_file_->commit();
    if (write_in_place(content_)) return;
    const int error = errno;
    undo();
    fail("write", path_, error);
  }

  /// A file is cut only after a whole write, so the old content still has its room on the disk.
  void undo() { old_file_ ? old_file_->commit() : void(write_in_place(old_)); }

 private:
  bool write_in_place(std::string_view content) const {
    const Descriptor file(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
    return file.number() >= 0 && overwrite(file.number(), content);
  }

  std::string path_;
  std::string_view content_;
  std::string old_;
  std::optional<StagedFile> new_file_, old_file_;
};

std::filesystem::path scratch_parent;

std::filesystem::path make_scratch_folder() {
  std::error_code missing;
  const std::filesystem::path parent =
      scratch_parent.empty() ? std::filesystem::temp_directory_path(missing) : scratch_parent;
  if (missing) fail("find", "the temporary folder (TMPDIR)", missing.value());
  std::string pattern = std::filesystem::absolute(parent / "syncprove-XXXXXX");
  if (mkdtemp(pattern.data()) == nullptr) fail("create", pattern, errno);
  return pattern;
}

}  // namespace

bool write_all(int descriptor, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = write(descriptor, content.data(), content.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) content.remove_prefix(written);
  }
  return true;
}

std::string read_file(const std::string& path) {
  const Descriptor file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.number() < 0) fail("read", path, errno);
  const auto limit = [&](size_t size) {
    if (size > kMaxFileBytes) throw InputError(fmt::format("{} is larger than the limit of 1 GiB", path));
  };
  std::string content;
  struct stat status {};
  if (fstat(file.number(), &status) == 0 && S_ISREG(status.st_mode)) {
    limit(status.st_size);
    content.reserve(status.st_size);
  }
  std::array<char, 1 << 16> buffer;
  for (;;) {
    const ssize_t count = read(file.number(), buffer.data(), buffer.size());
    if (count == 0) return content;
    if (count < 0 && errno != EINTR) fail("read", path, errno);
    if (count < 0) continue;
    limit(content.size() + count);
    content.append(buffer.data(), count);
  }
}

void write_file(const std::string& path, std::string_view content) {
  if (path == "-") {
    if (!write_all(STDOUT_FILENO, content)) fail("write", "standard output", errno);
    return;
  }
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode)) {
    const DeferInterrupts deferred;
    return StagedFile(path, content).commit();
  }
  // A device or a pipe must be written to, not replaced.
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (file.number() < 0 || !write_all(file.number(), content)) fail("write", path, errno);
}

void write_scratch_file(const std::filesystem::path& path, std::string_view content) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file.number() < 0 || !write_all(file.number(), content)) fail("write", path, errno);
}

void edit_files(const std::map<std::string, std::string>& contents) {
  const DeferInterrupts deferred;
  std::deque<FileEdit> edits;
  for (const auto& [path, content] : contents) edits.emplace_back(path, content);
  for (size_t done = 0; done < edits.size(); ++done) {
    try {
      edits[done].apply();
    } catch (const InputError&) {
      while (done-- > 0) edits[done].undo();
      throw;
    }
  }
}

sigset_t interrupts() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) sigaddset(&signals, number);
  return signals;
}

DeferInterrupts::DeferInterrupts() {
  const sigset_t held = interrupts();
  pthread_sigmask(SIG_BLOCK, &held, &before_);
}

DeferInterrupts::~DeferInterrupts() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

std::filesystem::path gather_scratch_folders() {
  try {
    return scratch_parent = make_scratch_folder();
  } catch (const InputError&) {
    // Many runs need none, and the first that is needed will name the cause.
    return {};
  }
}

ScratchFolder::ScratchFolder() : path_(make_scratch_folder()) {}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace syncprove
