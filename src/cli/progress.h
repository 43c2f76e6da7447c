#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

namespace syncprove::cli {

/// Says on standard error what a slow run is working on: in one changing line on a terminal, and in a log in a new line
/// now and then.
class Progress {
 public:
  Progress();
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void show(std::string activity);
  /// Keeps the line out of the way of other output.
  void make_room_for(const std::function<void()>& print);

 private:
  void draw_until_done();
  void erase_line();

  const bool is_terminal_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool has_started_ = false;
  bool done_ = false, is_drawn_ = false;
  std::string activity_;
  std::thread painter_;
};

}  // namespace syncprove::cli
