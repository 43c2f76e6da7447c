#include "ordering/routes.h"

namespace syncprove::ordering {

Routes::Routes(const values::EventGraph& graph, domain::Algebra& algebra)
    : graph_(graph), signposts_(graph.events.size()) {
  std::vector<bool> has_predecessor(graph.events.size());
  for (EventId id = 0; id < graph.events.size(); ++id) {
    const Event& event = graph.events[id];
    Signpost& post = signposts_[id];
    if (event.next.size() == 1) post.next = event.next[0];
    if (graph.has_roles && event.guard != nullptr) post.warps = algebra.possible_lanes(event.guard).warps();
    post.number = event.kind == Event::Kind::Barrier  ? event.access.channel
                  : event.kind == Event::Kind::Access ? static_cast<uint32_t>(event.access.space)
                                                      : event.number;
    post.kind = event.kind;
    post.block = event.block;
    // Where threads may skip an event, the two kinds meet again after it.
    const bool may_fork = event.kind != Event::Kind::Access && event.guard != nullptr &&
                          !(graph.has_roles ? event.guard->is_concrete() : event.guard->is(1));
    for (const EventId next : event.next) {
      signposts_[next].is_join |= has_predecessor[next] || may_fork;
      has_predecessor[next] = true;
    }
  }
  for (Signpost& post : signposts_) post.may_skip = graph.has_roles && !post.is_join && post.next != ir::kNone;
}

}  // namespace syncprove::ordering
