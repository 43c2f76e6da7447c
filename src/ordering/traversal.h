// Carries states along every path of an event graph. Accesses (walk.h) and arrivals (phases.h) both travel by it.
#pragma once

#include <deque>
#include <unordered_map>

#include "ordering/routes.h"

namespace syncprove::ordering {

/// The `Rules` say what becomes of a `State`:
///
///   bool ignores(const Signpost&, const State&)     Whether the event is sure to do nothing to it, at a glance
///   bool pass(EventId, State&)                      Whether it goes on. May send other states on with `leave`
///   bool is_new(std::vector<State>& seen, State&)   At a join: whether those seen there fail to stand for it
///   bool affords(uint64_t steps)                    Counts them
///   bool is_done()                                  Whether the states that wait are of no more interest
template <class State, class Rules>
class Traversal {
 public:
  enum class Next : uint8_t { Oldest, Newest };

  Traversal(const Routes& routes, Rules& rules, Next next) : routes_(routes), rules_(rules), next_(next) {}

  void enter(EventId id, const State& state) { work_.emplace_back(id, state); }
  void leave(const Event& event, const State& state) {
    for (const EventId next : event.next) enter(next, state);
  }

  /// Returns false if the rules could not afford a step.
  bool run() {
    while (!work_.empty() && !rules_.is_done()) {
      auto [id, state] = std::move(next_ == Next::Oldest ? work_.front() : work_.back());
      next_ == Next::Oldest ? work_.pop_front() : work_.pop_back();
      // Straight runs of events need no trip through the queue.
      while (id != ir::kNone) {
        uint64_t steps = 1;
        for (; routes_[id].may_skip && rules_.ignores(routes_[id], state); ++steps) id = routes_[id].next;
        if (!rules_.affords(steps)) return false;
        if ((routes_[id].is_join && !rules_.is_new(seen_[id], state)) || !rules_.pass(id, state)) break;
        if (routes_[id].next == ir::kNone) leave(routes_.event(id), state);
        id = routes_[id].next;
      }
    }
    return true;
  }

 private:
  const Routes& routes_;
  Rules& rules_;
  const Next next_;
  std::deque<std::pair<EventId, State>> work_;
  std::unordered_map<EventId, std::vector<State>> seen_;
};

}  // namespace syncprove::ordering
