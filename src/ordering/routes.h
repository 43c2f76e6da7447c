// An event graph in brief. Among roles a walk passes thousands of events that mean nothing to it, and to read each of
// them would take most of its time.
#pragma once

#include "domain/algebra.h"
#include "values/event_graph.h"

namespace syncprove::ordering {

using values::Event;
using values::EventId;

struct Signpost {
  EventId next = ir::kNone;  ///< kNone unless exactly one event follows
  uint32_t warps = 0;        ///< Among roles, a bit for each that may have a thread in the event
  uint32_t number = 0;       ///< The event's; but the channel of a Barrier, and the space of an Access
  Event::Kind kind = Event::Kind::Junction;
  uint8_t block = 0;
  bool is_join = false;   ///< Two states may get there by different ways
  bool may_skip = false;  ///< Among roles, it has one way in and one out
};

class Routes {
 public:
  Routes(const values::EventGraph& graph, domain::Algebra& algebra);

  const Signpost& operator[](EventId id) const { return signposts_[id]; }
  const Event& event(EventId id) const { return graph_.events[id]; }

 private:
  const values::EventGraph& graph_;
  std::vector<Signpost> signposts_;
};

}  // namespace syncprove::ordering
