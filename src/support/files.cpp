#include "support/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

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

/// Holds back interrupts, so that none can leave a temporary file behind.
class DeferInterrupts {
 public:
  DeferInterrupts() {
    sigset_t held;
    sigemptyset(&held);
    for (int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&held, signal);
    pthread_sigmask(SIG_BLOCK, &held, &before_);
  }
  ~DeferInterrupts() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }
  DeferInterrupts(const DeferInterrupts&) = delete;
  DeferInterrupts& operator=(const DeferInterrupts&) = delete;

 private:
  sigset_t before_{};
};

bool write_all(int descriptor, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = write(descriptor, content.data(), content.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) content.remove_prefix(written);
  }
  return true;
}

bool overwrite(int descriptor, std::string_view content) {
  return lseek(descriptor, 0, SEEK_SET) == 0 && write_all(descriptor, content) &&
         ftruncate(descriptor, static_cast<off_t>(content.size())) == 0 && fsync(descriptor) == 0;
}

mode_t default_mode() {
  const mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

void replace_file(const std::string& path, std::string_view content, mode_t mode) {
  std::error_code unresolved;
  const std::filesystem::path through_links = std::filesystem::canonical(path, unresolved);
  const std::string target = unresolved ? path : through_links.string();
  std::string temporary = target + ".XXXXXX";
  const DeferInterrupts deferred;
  const Descriptor file(mkstemp(temporary.data()));
  if (file.number() < 0) fail("write", path, errno);
  if (!write_all(file.number(), content) || fchmod(file.number(), mode) != 0 || fsync(file.number()) != 0 ||
      rename(temporary.c_str(), target.c_str()) != 0) {
    const int error = errno;
    unlink(temporary.c_str());
    fail("write", path, error);
  }
}

}  // namespace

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
  const bool exists = stat(path.c_str(), &status) == 0;
  if (!exists || S_ISREG(status.st_mode)) {
    replace_file(path, content, exists ? status.st_mode & 07777 : default_mode());
    return;
  }
  // A device or a pipe must be written to, not replaced.
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (file.number() < 0 || !write_all(file.number(), content)) fail("write", path, errno);
}

void edit_file(const std::string& path, std::string_view content) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || status.st_nlink <= 1) return write_file(path, content);
  const std::string old = read_file(path);
  const DeferInterrupts deferred;
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (file.number() < 0) fail("write", path, errno);
  if (overwrite(file.number(), content)) return;
  const int error = errno;
  // The file is cut only after a whole write, so the old content still has its room on the disk.
  overwrite(file.number(), old);
  fail("write", path, error);
}

ScratchFolder::ScratchFolder() {
  std::error_code missing;
  const std::filesystem::path parent = std::filesystem::temp_directory_path(missing);
  if (missing) fail("find", "the temporary folder (TMPDIR)", missing.value());
  std::string pattern = (parent / "syncprove-XXXXXX").string();
  if (mkdtemp(pattern.data()) == nullptr) fail("create", pattern, errno);
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace syncprove
