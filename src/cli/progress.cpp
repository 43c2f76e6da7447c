#include "cli/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace syncprove::cli {
namespace {

constexpr std::chrono::milliseconds kDelay(500), kRefresh(100);
constexpr size_t kWidth = 72;

}  // namespace

Progress::Progress() {
  const char* terminal = std::getenv("TERM");
  if (isatty(STDERR_FILENO) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb"))
    painter_ = std::thread([this] { draw_until_done(); });
}

Progress::~Progress() {
  {
    const std::lock_guard lock(mutex_);
    done_ = true;
  }
  finished_.notify_one();
  if (painter_.joinable()) painter_.join();
}

void Progress::show(std::string activity) {
  std::replace_if(
      activity.begin(), activity.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  const std::lock_guard lock(mutex_);
  activity_ = std::move(activity);
}

void Progress::draw_until_done() {
  std::unique_lock lock(mutex_);
  if (finished_.wait_for(lock, kDelay, [&] { return done_; })) return;
  do {
    // The cursor goes back to the start, so that a compiler's message overwrites the line.
    std::fputs(fmt::format("\x1b[K{}\r", activity_.substr(0, kWidth)).c_str(), stderr);
  } while (!finished_.wait_for(lock, kRefresh, [&] { return done_; }));
  std::fputs("\x1b[K", stderr);
}

}  // namespace syncprove::cli
