// Vector clocks. A source is a thread, or a counter such as the phase of an mbarrier; its time runs in epochs from 1.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

namespace syncprove::oracle {

struct Stamp {
  uint32_t source = 0;
  uint32_t epoch = 0;
};

/// An epoch for each source, 0 unless raised.
class Epochs {
 public:
  uint32_t operator[](uint32_t source) const { return source < epochs_.size() ? epochs_[source] : 0; }
  bool include(Stamp stamp) const { return stamp.epoch <= (*this)[stamp.source]; }

  void raise(Stamp stamp) {
    if (include(stamp)) return;
    if (stamp.source >= epochs_.size()) epochs_.resize(stamp.source + 1);
    epochs_[stamp.source] = stamp.epoch;
  }
  void join(const Epochs& other) {
    epochs_.resize(std::max(epochs_.size(), other.epochs_.size()));
    for (size_t i = 0; i < other.epochs_.size(); ++i) epochs_[i] = std::max(epochs_[i], other.epochs_[i]);
  }
  void meet(const Epochs& other) {
    epochs_.resize(std::min(epochs_.size(), other.epochs_.size()));
    for (size_t i = 0; i < epochs_.size(); ++i) epochs_[i] = std::min(epochs_[i], other.epochs_[i]);
  }

 private:
  std::vector<uint32_t> epochs_;
};

struct Clock {
  Epochs ended;
  Epochs fenced;             ///< Ended, with a fence to the async proxy on the way
  uint32_t serial = 0;       ///< Names a published clock
  uint32_t last_joined = 0;  ///< The serial of one that this is known to include

  void join(const Clock& published) {
    if (published.serial == last_joined) return;
    last_joined = published.serial;
    ended.join(published.ended);
    fenced.join(published.fenced);
  }
};

using SharedClock = std::shared_ptr<const Clock>;

}  // namespace syncprove::oracle
