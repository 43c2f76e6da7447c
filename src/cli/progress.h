#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace syncprove::cli {

/// A line on standard error that says what is being worked on. It appears only on a terminal, and only on a slow run.
class Progress {
 public:
  Progress();
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void show(std::string activity);

 private:
  void draw_until_done();

  std::mutex mutex_;
  std::condition_variable finished_;
  bool done_ = false;
  std::string activity_;
  std::thread painter_;
};

}  // namespace syncprove::cli
