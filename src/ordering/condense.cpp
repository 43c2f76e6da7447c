#include "ordering/condense.h"

#include <numeric>
#include <unordered_map>

#include "support/hash.h"

namespace syncprove::ordering {
namespace {

using domain::Value;
using values::Event;
using values::EventId;

constexpr size_t kMaxStepsPerEvent = 40;

/// A node that stands for events that are all alike.
struct Node {
  uint32_t label = 0;
  std::vector<uint32_t> next;  ///< No two have the same label
};

bool is_dropped(const Event& event) {
  return event.kind == Event::Kind::Junction || event.kind == Event::Kind::Assume || event.kind == Event::Kind::Turn ||
         (event.kind == Event::Kind::Access && event.access.space == ir::Space::Global);
}

/// Numbers the events by what they do; kNone for those that are dropped. Label 0 is that of the start.
std::vector<uint32_t> label_events(const values::EventGraph& graph, std::vector<Event>& kinds) {
  const std::vector<Event>& events = graph.events;
  kinds.assign(1, {});
  std::vector<uint32_t> labels(events.size(), ir::kNone);
  std::unordered_map<uint64_t, std::vector<uint32_t>> by_hash;
  Event bare;
  for (EventId id = 0; id < events.size(); ++id) {
    if (is_dropped(events[id])) continue;
    bare = events[id];
    bare.next.clear();
    const Value address = bare.access.address;
    if (address == nullptr || graph.is_steady(address)) bare.known.clear();
    std::vector<uint32_t>& candidates = by_hash[SequenceHash()(
        std::array<uint32_t, 6>{bare.instruction, bare.number, bare.block, bare.guard != nullptr ? bare.guard->id : 0,
                                address != nullptr ? address->id : 0, bare.known.empty() ? 0 : bare.known.back()->id})];
    const auto found =
        std::find_if(candidates.begin(), candidates.end(), [&](uint32_t at) { return kinds[at] == bare; });
    labels[id] = found != candidates.end() ? *found : candidates.emplace_back(kinds.size());
    if (labels[id] == kinds.size()) kinds.push_back(bare);
  }
  return labels;
}

/// The subset construction.
std::optional<std::vector<Node>> determinise(const std::vector<Event>& events, const std::vector<uint32_t>& labels) {
  std::unordered_map<std::vector<EventId>, uint32_t, SequenceHash> numbers;
  std::vector<const std::vector<EventId>*> members{&numbers.try_emplace({0}, 0).first->first};
  std::vector<Node> nodes(1);
  std::vector<uint32_t> seen_from(events.size(), ir::kNone);
  std::vector<EventId> work, found, part;
  size_t steps = 0;
  for (uint32_t node = 0; node < nodes.size(); ++node) {
    found.clear();
    for (work = *members[node]; !work.empty();) {
      const EventId id = work.back();
      work.pop_back();
      if (++steps > kMaxStepsPerEvent * events.size()) return std::nullopt;
      for (const EventId next : events[id].next) {
        if (std::exchange(seen_from[next], node) != node) (labels[next] == ir::kNone ? work : found).push_back(next);
      }
    }
    std::sort(found.begin(), found.end(),
              [&](EventId a, EventId b) { return std::pair(labels[a], a) < std::pair(labels[b], b); });
    for (auto first = found.begin(); first != found.end(); first += std::ssize(part)) {
      part.assign(first, std::find_if(first, found.end(), [&](EventId id) { return labels[id] != labels[*first]; }));
      const auto [entry, is_new] = numbers.try_emplace(part, nodes.size());
      nodes[node].next.push_back(entry->second);
      if (!is_new) continue;
      members.push_back(&entry->first);
      nodes.push_back({labels[*first]});
    }
  }
  return nodes;
}

/// Hopcroft's refinement: numbers the nodes so that two have one number if the same sequences of labels start at them.
std::vector<uint32_t> classes_of(const std::vector<Node>& nodes, size_t label_count) {
  std::vector<std::vector<uint32_t>> before(nodes.size()), classes(label_count), marked(label_count);
  std::vector<uint32_t> class_of(nodes.size()), place(nodes.size()), work(label_count), touched;
  const auto put = [&](uint32_t node, uint32_t into) {
    class_of[node] = into;
    place[node] = classes[into].size();
    classes[into].push_back(node);
  };
  for (uint32_t node = 0; node < nodes.size(); ++node) {
    put(node, nodes[node].label);
    for (const uint32_t next : nodes[node].next) before[next].push_back(node);
  }
  std::iota(work.begin(), work.end(), 0);
  std::vector<bool> is_waiting(label_count, true);
  while (!work.empty()) {
    const uint32_t splitter = work.back();
    work.pop_back();
    is_waiting[splitter] = false;
    for (const uint32_t target : classes[splitter]) {
      for (const uint32_t node : before[target]) {
        if (marked[class_of[node]].empty()) touched.push_back(class_of[node]);
        marked[class_of[node]].push_back(node);
      }
    }
    for (const uint32_t old : std::exchange(touched, {})) {
      const std::vector<uint32_t> leaving = std::exchange(marked[old], {});
      if (leaving.size() == classes[old].size()) continue;
      const auto fresh = static_cast<uint32_t>(classes.size());
      classes.emplace_back();
      marked.emplace_back();
      is_waiting.push_back(false);
      for (const uint32_t node : leaving) {
        place[classes[old][place[node]] = classes[old].back()] = place[node];
        classes[old].pop_back();
        put(node, fresh);
      }
      work.push_back(is_waiting[old] || leaving.size() < classes[old].size() ? fresh : old);
      is_waiting[work.back()] = true;
    }
  }
  return class_of;
}

}  // namespace

std::optional<values::EventGraph> condense(const values::EventGraph& graph) {
  std::vector<Event> kinds;
  const std::optional<std::vector<Node>> nodes = determinise(graph.events, label_events(graph, kinds));
  if (!nodes) return std::nullopt;
  const std::vector<uint32_t> class_of = classes_of(*nodes, kinds.size());
  values::EventGraph result{.has_roles = true,
                            .blocks = graph.blocks,
                            .channels = graph.channels,
                            .rings = graph.rings,
                            .last_origin = graph.last_origin,
                            .censuses = graph.censuses};
  // Numbered depth first, so that a straight run of events lies together in memory.
  std::vector<EventId> event_of(nodes->size() + kinds.size(), ir::kNone);
  for (std::vector<uint32_t> work{0}; !work.empty();) {
    const Node& node = (*nodes)[work.back()];
    EventId& id = event_of[class_of[work.back()]];
    work.pop_back();
    if (id != ir::kNone) continue;
    id = result.events.size();
    result.events.emplace_back(kinds[node.label]).next = node.next;
    work.insert(work.end(), node.next.begin(), node.next.end());
  }
  for (Event& event : result.events) {
    for (EventId& next : event.next) next = event_of[class_of[next]];
  }
  return result;
}

}  // namespace syncprove::ordering
