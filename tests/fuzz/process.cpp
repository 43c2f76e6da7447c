#include "fuzz/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>

#include "support/files.h"

namespace syncprove::fuzz {
namespace {

void redirect(int stream, const std::string& path) {
  dup2(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600), stream);
}

/// The processor time of a process and its living descendants. A timer would not be inherited by the command's workers.
double seconds_used(pid_t process) {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(process, &clock) == 0) clock_gettime(clock, &time);
  double seconds = static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  std::ifstream children(fmt::format("/proc/{0}/task/{0}/children", process));
  for (pid_t child = 0; children >> child;) seconds += seconds_used(child);
  return seconds;
}

bool ends_within(pid_t process, double seconds) {
  pollfd end{static_cast<int>(syscall(SYS_pidfd_open, process, 0)), POLLIN};
  if (end.fd < 0) throw std::runtime_error(std::string("cannot watch a process: ") + std::strerror(errno));
  double left = seconds;
  while (left > 0 && poll(&end, 1, 1 + static_cast<int>(left * 1000)) <= 0) left = seconds - seconds_used(process);
  close(end.fd);
  return left > 0;
}

}  // namespace

std::string run_command(std::vector<std::string> words, const std::filesystem::path& folder, int highest_status,
                        double seconds) {
  const std::string output = folder / "stdout";
  const std::string errors = folder / "stderr";
  std::vector<char*> arguments(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();

  const pid_t child = fork();
  if (child == 0) {
    redirect(STDOUT_FILENO, output);
    redirect(STDERR_FILENO, errors);
    execvp(arguments[0], arguments.data());
    _exit(127);
  }
  int status = 0;
  const bool is_late = child > 0 && !ends_within(child, seconds);
  if (is_late) kill(child, SIGTERM);
  if (child < 0 || waitpid(child, &status, 0) != child) throw std::runtime_error("cannot start " + words[0]);
  if (is_late) throw CommandTimeout(fmt::format("`{}` ran out of time", words.at(1)));
  if (WIFSIGNALED(status))
    throw CommandFailure(fmt::format("`{}` ended by signal: {}", words.at(1), strsignal(WTERMSIG(status))));
  if (WEXITSTATUS(status) == 127) throw std::runtime_error("cannot run " + words[0]);
  if (WEXITSTATUS(status) > highest_status) {
    const std::string message = read_file(errors);
    throw CommandFailure(fmt::format("`{}` exited with {}: {}", words.at(1), WEXITSTATUS(status),
                                     message.substr(0, message.find('\n'))));
  }
  return read_file(output);
}

std::string compile_cuda(const std::string& nvcc, const std::string& source, const std::filesystem::path& folder,
                         const std::string& arch) {
  const std::string input = folder / "source.cu";
  const std::string output = folder / "source.ptx";
  write_file(input, source);
  run_command({nvcc, "-ptx", "-arch=" + arch, "-w", input, "-o", output}, folder, 0);
  return read_file(output);
}

}  // namespace syncprove::fuzz
