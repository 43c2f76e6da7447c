// Reads block shapes from `kernel<<<grid, block>>>`. It follows constants through declarations and simple macros, and
// knows no more C++ than that, so what it finds is only ever a guess.
#pragma once

#include "ir/kernel.h"
#include "source/constant.h"

namespace syncprove::source {

class LaunchSites {
 public:
  explicit LaunchSites(std::string text);
  LaunchSites(const LaunchSites&) = delete;
  LaunchSites& operator=(const LaunchSites&) = delete;

  /// The shapes with which the text launches a kernel. Empty unless every one of them is constant.
  std::vector<ir::Shape> shapes_of(const Instantiation& kernel) const;

 private:
  struct Site {
    size_t name;
    std::vector<TokenRange> arguments;  ///< Of the template
    TokenRange block;
  };

  std::string text_;
  Tokens tokens_;
  std::vector<Site> sites_;
};

}  // namespace syncprove::source
