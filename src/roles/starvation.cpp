#include "roles/starvation.h"

namespace syncprove::roles {
namespace {

using values::Event;
using values::EventId;

/// By event: whether some path from it lets all threads exit.
std::vector<bool> find_ways_out(const std::vector<Event>& events) {
  std::vector<bool> can_end(events.size());
  // Most edges lead forward, so few rounds are needed.
  for (bool changed = true; std::exchange(changed, false);) {
    for (size_t id = events.size(); id-- > 0;) {
      const Event& event = events[id];
      if (!can_end[id] && ((event.kind == Event::Kind::BlockEnd && event.next.empty()) ||
                           std::ranges::any_of(event.next, [&](EventId next) { return can_end[next]; })))
        can_end[id] = changed = true;
    }
  }
  return can_end;
}

}  // namespace

bool starves_a_thread(values::Context& context) {
  const values::EventGraph& graph = context.recorder.graph;
  const std::vector<bool> can_end = find_ways_out(graph.events);
  std::vector<EventId> seen_from(graph.events.size(), ir::kNone);
  for (EventId start = 0; start < graph.events.size(); ++start) {
    if (graph.events[start].kind != Event::Kind::Census || can_end[start]) continue;
    values::Threads idle = graph.censuses[graph.events[start].number];
    for (std::vector<EventId> work{start}; !work.empty();) {
      const Event& event = graph.events[work.back()];
      work.pop_back();
      context.spend(1, context.kernel.site);
      if (event.guard != nullptr && event.block < idle.size())
        idle[event.block] = idle[event.block] - context.algebra.possible_lanes(event.guard);
      for (const EventId next : event.next) {
        if (std::exchange(seen_from[next], start) != start) work.push_back(next);
      }
    }
    if (seen_from[start] == start && !std::ranges::all_of(idle, &domain::LaneMask::empty)) return true;
  }
  return false;
}

}  // namespace syncprove::roles
