#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace syncprove {

/// Runs tasks side by side. A task that fails costs only itself. If the tasks are isolated, each runs in a process of
/// its own, so that the same holds of one that crashes or takes too much memory.
class Workers {
 public:
  struct Result {
    enum class End : uint8_t { Finished, OutOfMemory, Failed };
    End end = End::Finished;
    std::string text;  ///< What the task returned, or why it did not
  };
  using Task = std::function<std::string()>;
  using Receiver = std::function<void(Result)>;

  /// Isolation forks, so no other thread of the caller's may be running code that the tasks need.
  Workers(unsigned jobs, bool isolates) : jobs_(jobs), isolates_(isolates) {}
  ~Workers();
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  /// Waits for room first. `memory` is what an isolated task may add, in bytes; 0 is no limit. Receivers run on the
  /// calling thread, during `start` and `await_some`, and must call neither. Throws InputError.
  void start(Task task, Receiver receiver, uint64_t memory = 0);
  /// Returns once a task has ended, or at once if there is none.
  void await_some();

  bool is_full() const { return isolates_ && running_.size() >= jobs_; }
  bool is_idle() const { return running_.empty(); }

 private:
  struct Running {
    Task task;  ///< Only without isolation, where it has yet to run
    Receiver receiver;
    pid_t process = 0;
    int pipe = -1;
    std::string received;
  };

  void run_in_threads();
  void finish(size_t index);

  unsigned jobs_;
  bool isolates_;
  std::vector<Running> running_;
};

}  // namespace syncprove
