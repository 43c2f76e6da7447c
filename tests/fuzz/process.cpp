#include "fuzz/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "support/files.h"

namespace syncprove::fuzz {
namespace {

void redirect(int stream, const std::string& path) {
  dup2(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600), stream);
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
    // By the clock, since the command works in child processes. It passes the signal on to them.
    const auto microseconds = static_cast<int64_t>(seconds * 1e6);
    const itimerval limit{{}, {microseconds / 1'000'000, microseconds % 1'000'000}};
    setitimer(ITIMER_REAL, &limit, nullptr);
    execvp(arguments[0], arguments.data());
    _exit(127);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child) throw std::runtime_error("cannot start " + words[0]);
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
    throw CommandTimeout(fmt::format("`{}` ran out of time", words.at(1)));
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
