#include "support/workers.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <fstream>
#include <utility>

#include "support/error.h"
#include "support/files.h"
#include "support/parallel.h"

namespace syncprove {
namespace {

using End = Workers::Result::End;

Workers::Result attempt(const Workers::Task& task) {
  try {
    return {End::Finished, task()};
  } catch (const std::bad_alloc& error) {
    return {End::OutOfMemory, describe_failure(error)};
  } catch (const std::exception& error) {
    return {End::Failed, describe_failure(error)};
  }
}

void limit_growth(uint64_t bytes) {
  uint64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  limit.rlim_cur = std::min<rlim_t>(limit.rlim_cur, pages * sysconf(_SC_PAGESIZE) + bytes);
  setrlimit(RLIMIT_AS, &limit);
}

/// The last byte says how it ended. No destructor may run, since all objects are copies of the parent's.
[[noreturn]] void work_in_child(const Workers::Task& task, uint64_t memory, int pipe) noexcept {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (memory != 0) limit_growth(memory);
  const Workers::Result result = attempt(task);
  const char end = static_cast<char>(result.end);
  _exit(write_all(pipe, result.text) && write_all(pipe, {&end, 1}) ? 0 : 1);
}

}  // namespace

Workers::~Workers() {
  for (const Running& one : running_) {
    if (one.process <= 0) continue;
    kill(one.process, SIGKILL);
    waitpid(one.process, nullptr, 0);
    close(one.pipe);
  }
}

void Workers::start(Task task, Receiver receiver, uint64_t memory) {
  if (!isolates_) return running_.push_back({std::move(task), std::move(receiver)});
  while (is_full()) await_some();
  std::array<int, 2> ends{-1, -1};
  const pid_t process = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (process == 0) work_in_child(task, memory, ends[1]);
  if (process < 0) throw InputError(fmt::format("cannot start a process: {}; try a lower `-j`", std::strerror(errno)));
  close(ends[1]);
  running_.push_back({{}, std::move(receiver), process, ends[0]});
}

void Workers::await_some() {
  if (!isolates_) return run_in_threads();
  for (const size_t before = running_.size(); !is_idle() && running_.size() == before;) {
    std::vector<pollfd> pipes;
    pipes.reserve(running_.size());
    for (const Running& one : running_) pipes.push_back({one.pipe, POLLIN});
    poll(pipes.data(), pipes.size(), -1);
    for (size_t i = pipes.size(); i-- > 0;) {
      if (pipes[i].revents == 0) continue;
      std::array<char, 1 << 16> buffer;
      const ssize_t count = read(pipes[i].fd, buffer.data(), buffer.size());
      if (count > 0) running_[i].received.append(buffer.data(), count);
      if (count == 0 || (count < 0 && errno != EINTR)) finish(i);
    }
  }
}

void Workers::run_in_threads() {
  const std::vector<Running> batch = std::exchange(running_, {});
  std::vector<Result> results(batch.size());
  parallel_for(batch.size(), jobs_, [&](size_t i) { results[i] = attempt(batch[i].task); });
  for (size_t i = 0; i < batch.size(); ++i) batch[i].receiver(std::move(results[i]));
}

void Workers::finish(size_t index) {
  Running one = std::move(running_[index]);
  running_.erase(running_.begin() + static_cast<ptrdiff_t>(index));
  close(one.pipe);
  int status = 0;
  while (waitpid(one.process, &status, 0) < 0 && errno == EINTR) {
  }
  if (status != 0 || one.received.empty()) {
    return one.receiver(
        {End::Failed, WIFSIGNALED(status)
                          ? fmt::format("its process was ended by a signal: {}", strsignal(WTERMSIG(status)))
                          : fmt::format("its process ended with status {}", WEXITSTATUS(status))});
  }
  const auto end = static_cast<End>(one.received.back());
  one.received.pop_back();
  one.receiver({end, std::move(one.received)});
}

}  // namespace syncprove
