#include "support/supervisor.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <set>
#include <sstream>
#include <utility>

#include "support/error.h"
#include "support/files.h"

namespace syncprove {
namespace {

/// Without those that have left the session, as a compiler cache's server does in order to outlive us.
std::set<pid_t> own_children() {
  std::set<pid_t> children;
  if (siginfo_t any{}; waitid(P_ALL, 0, &any, WEXITED | WNOHANG | WNOWAIT) != 0) return children;
  std::error_code gone;
  for (const std::filesystem::path& process : std::filesystem::directory_iterator("/proc", gone)) {
    std::string line, state;
    std::getline(std::ifstream(process / "stat"), line);
    pid_t parent = 0, group = 0, session = 0;
    std::istringstream(line.substr(line.rfind(')') + 1)) >> state >> parent >> group >> session;
    if (parent == getpid() && session == getsid(0)) children.insert(std::stoi(line));
  }
  return children;
}

/// A subreaper inherits each generation of descendants as the one above it dies.
void stop_descendants(const std::set<pid_t>& spared) {
  for (bool found = true; std::exchange(found, false);) {
    for (const pid_t child : own_children()) {
      if (!spared.contains(child) && kill(child, SIGKILL) == 0) found |= waitpid(child, nullptr, 0) == child;
    }
  }
}

[[noreturn]] void end_like(int status) {
  if (WIFSIGNALED(status)) {
    // The child's core is the one worth keeping.
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    std::signal(WTERMSIG(status), SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    raise(WTERMSIG(status));
  }
  _exit(WEXITSTATUS(status));
}

}  // namespace

void continue_under_supervisor() {
  sigset_t awaited = interrupts(), before;
  sigaddset(&awaited, SIGCHLD);
  std::signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &awaited, &before);
  // A shell's `>(...)` makes children that are not ours to stop.
  const std::set<pid_t> inherited = own_children();
  const std::filesystem::path scratch = gather_scratch_folders();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    sigprocmask(SIG_SETMASK, &before, nullptr);
    return;
  }
  const int error = errno;
  int status = 0;
  while (child > 0 && waitpid(child, &status, WNOHANG) == 0) {
    if (const int number = sigwaitinfo(&awaited, nullptr); number > 0 && number != SIGCHLD) kill(child, number);
  }
  stop_descendants(inherited);
  std::error_code ignored;
  std::filesystem::remove_all(scratch, ignored);
  if (child < 0) throw InputError(std::string("cannot start a process: ") + std::strerror(error));
  end_like(status);
}

}  // namespace syncprove
