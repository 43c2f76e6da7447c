#include "cli/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "support/files.h"
#include "support/process.h"

namespace syncprove::cli {
namespace {

using namespace std::chrono_literals;

struct Pace {
  std::chrono::milliseconds delay, period;
  size_t width;
};
constexpr Pace kOnTerminal{500ms, 100ms, 72}, kInLog{5s, 15s, 160};

}  // namespace

Progress::Progress() : is_terminal_(isatty(STDERR_FILENO) != 0 && environment("TERM") != "dumb") {
  // An interrupt that the working thread holds back must not get in through this one.
  const DeferInterrupts deferred;
  painter_ = std::thread([this] { draw_until_done(); });
  // A thread allocates as it starts. Not every allocator frees its locks in a worker that is forked meanwhile.
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return has_started_; });
}

Progress::~Progress() {
  {
    const std::lock_guard lock(mutex_);
    done_ = true;
  }
  changed_.notify_one();
  painter_.join();
  erase_line();
}

void Progress::show(std::string activity) {
  std::replace_if(
      activity.begin(), activity.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  const std::lock_guard lock(mutex_);
  activity_ = std::move(activity);
}

void Progress::make_room_for(const std::function<void()>& print) {
  const std::lock_guard lock(mutex_);
  erase_line();
  print();
}

void Progress::erase_line() {
  if (std::exchange(is_drawn_, false)) write_all(STDERR_FILENO, "\x1b[K");
}

void Progress::draw_until_done() {
  const Pace& pace = is_terminal_ ? kOnTerminal : kInLog;
  const auto start = std::chrono::steady_clock::now();
  std::unique_lock lock(mutex_);
  has_started_ = true;
  changed_.notify_one();
  for (auto pause = pace.delay; !changed_.wait_for(lock, pause, [&] { return done_; }); pause = pace.period) {
    if (activity_.empty()) continue;
    const std::string text = activity_.substr(0, pace.width);
    // On a terminal the cursor goes back to the start, so that a compiler's message overwrites the line.
    write_all(STDERR_FILENO, is_terminal_ ? fmt::format("\x1b[K{}\r", text)
                                          : fmt::format("syncprove: {} s: {}\n",
                                                        (std::chrono::steady_clock::now() - start) / 1s, text));
    is_drawn_ = is_terminal_;
  }
}

}  // namespace syncprove::cli
