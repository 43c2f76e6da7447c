// Vector clocks for the agents of a cluster and for its channels. Agents that have met share one vector, which keeps a
// barrier's cost linear.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

namespace syncprove::witness {

/// A moment in the life of one agent.
struct Stamp {
  unsigned agent = 0;
  uint32_t time = 0;
};

class Clocks {
 public:
  using Vector = std::vector<uint32_t>;
  using View = std::shared_ptr<const Vector>;

  explicit Clocks(unsigned agents);

  Stamp now(unsigned agent) const { return {agent, times_[agent]}; }
  /// Ends the agent's current moment, and returns the next.
  Stamp tick(unsigned agent) { return {agent, ++times_[agent]}; }
  bool is_before(Stamp stamp, unsigned agent) const { return stamp.agent == agent || knows(views_[agent], stamp); }
  static bool knows(const View& view, Stamp stamp) { return (*view)[stamp.agent] >= stamp.time; }
  /// Whether the agent is ordered after the end of a channel's phase, counted from 0.
  bool has_seen(unsigned agent, uint32_t channel, uint32_t phase) const;
  const View& view(unsigned agent) const { return views_[agent]; }

  void meet(std::span<const unsigned> agents);
  void release(unsigned agent, uint32_t channel);
  /// Ends the channel's phase.
  void complete(uint32_t channel);
  void acquire(unsigned agent, uint32_t channel);
  /// Whether what has been released to the channel's current phase is ordered after this.
  bool has_heard(uint32_t channel, Stamp stamp) const;

 private:
  struct Channel {
    Vector arriving;
    View last_joined;
    View released;
    std::pair<View, View> last_acquired;  ///< An agent's view before and after
    uint32_t phases = 0;
  };

  unsigned agents_;
  std::vector<uint32_t> times_;
  std::vector<View> views_;  ///< The agents' times, and then the channels' phases
  std::map<uint32_t, Channel> channels_;
};

}  // namespace syncprove::witness
