#include "ordering/coverage.h"

#include <algorithm>

#include "domain/substitution.h"
#include "values/bounds.h"

namespace syncprove::ordering {
namespace {

using values::Event;
using values::Value;

constexpr int64_t kMostBytes = int64_t{1} << 18;
/// Up to this many values of an unknown term are taken one by one.
constexpr int64_t kMaxPlaces = 32;

/// Sorted ranges of bytes that neither overlap nor touch.
class ByteSet {
 public:
  void add(int64_t begin, int64_t end) {
    if (begin >= end) return;
    auto next = ends_.upper_bound(end);
    for (; next != ends_.begin() && std::prev(next)->second >= begin; ends_.erase(std::prev(next))) {
      begin = std::min(begin, std::prev(next)->first);
      end = std::max(end, std::prev(next)->second);
    }
    ends_.emplace_hint(next, begin, end);
  }

  void add(const ByteSet& other) {
    for (const auto& [begin, end] : other.ends_) add(begin, end);
  }

  bool contains(const ByteSet& other) const {
    return std::ranges::all_of(other.ends_, [&](const auto& range) {
      const auto next = ends_.upper_bound(range.first);
      return next != ends_.begin() && std::prev(next)->second >= range.second;
    });
  }

  bool meets(const ByteSet& other) const {
    return std::ranges::any_of(other.ends_, [&](const auto& range) {
      const auto next = ends_.lower_bound(range.second);
      return next != ends_.begin() && std::prev(next)->second > range.first;
    });
  }

 private:
  std::map<int64_t, int64_t> ends_;
};

struct Extent {
  uint32_t variable = ir::kNone;
  ByteSet bytes;  ///< All that it may touch
  bool is_exact = false;
};

class Extents {
 public:
  Extents(const ir::Kernel& kernel, const values::EventGraph& graph, domain::Algebra& algebra)
      : kernel_(kernel), graph_(graph), algebra_(algebra) {}

  const Extent& of(const Event& event) {
    const values::Access& access = event.access;
    const auto [entry, is_new] = known_.try_emplace({access.address, access.bytes, event.guard});
    Extent& extent = entry->second;
    if (!is_new || (extent.variable = values::variable_of(kernel_, graph_, access.address)) == ir::kNone) return extent;
    const auto size = static_cast<int64_t>(std::min<uint64_t>(kernel_.variables[extent.variable].bytes, kMostBytes));
    const Value offset = offset_in(extent.variable, access.address);
    extent.is_exact = offset->is_concrete() && event.guard->is_concrete();
    const domain::Term* stage = offset->terms.size() == 1 && offset->terms[0].coefficient.is_uniform() &&
                                        offset->terms[0].atom->range.within({0, kMaxPlaces})
                                    ? offset->terms.data()
                                    : nullptr;
    algebra_.possible_lanes(event.guard).for_each([&](unsigned lane) {
      const auto add = [&](domain::Range starts) {
        starts = starts.meet({0, size != 0 ? size - access.bytes : kMostBytes});
        if (starts.low <= starts.high) extent.bytes.add(starts.low, starts.high + access.bytes);
      };
      if (stage == nullptr) return add(offset->range_in(lane));
      for (int64_t place = stage->atom->range.low; place <= stage->atom->range.high; ++place)
        add(domain::Range{offset->constant[lane], offset->constant[lane]} +
            domain::Range{place, place} * stage->coefficient.range());
    });
    return extent;
  }

 private:
  /// With the variable at 0, which also takes the padding out of one that is aligned by hand.
  Value offset_in(uint32_t variable, Value address) {
    return domain::substitute(algebra_, address, graph_.addresses[variable]->terms[0].atom, algebra_.zero());
  }

  const ir::Kernel& kernel_;
  const values::EventGraph& graph_;
  domain::Algebra& algebra_;
  std::map<std::tuple<Value, uint32_t, Value>, Extent> known_;
};

bool is_shared_data(const Event& event) {
  return event.kind == Event::Kind::Access && event.access.space == ir::Space::Shared && !event.access.is_mbarrier;
}

/// Arrays sized at launch are all one.
uint64_t region_of(const Event& event) { return event.access.variables; }

}  // namespace

std::vector<bool> find_uncovered_reads(const ir::Kernel& kernel, const values::EventGraph& graph,
                                       domain::Algebra& algebra, const std::vector<bool>& is_picked) {
  Extents extents(kernel, graph, algebra);
  // What is surely written where these conditions hold.
  std::map<uint64_t, std::map<values::Conditions, ByteSet>> written;
  const auto has_picked_address = [&](const Event& event) { return is_picked[kernel[event.instruction].operands[0]]; };
  uint64_t scattered = 0;
  for (const Event& event : graph.events) {
    if (is_shared_data(event) && kernel[event.instruction].op != ir::Op::Atomic && event.access.writes &&
        has_picked_address(event))
      scattered |= region_of(event);
  }
  std::vector<bool> uncovered(kernel.instructions.size());
  for (const Event& event : graph.events) {
    if (!is_shared_data(event) || (region_of(event) & scattered) != 0) continue;
    const ir::Op op = kernel[event.instruction].op;
    const bool reads =
        (op == ir::Op::Load && !event.access.by_warp && !has_picked_address(event)) || op == ir::Op::Atomic;
    if (reads ? uncovered[event.instruction] : !event.access.writes) continue;
    const Extent& extent = extents.of(event);
    if (extent.variable == ir::kNone) continue;
    if (!reads) {
      if (extent.is_exact) written[region_of(event)][event.known].add(extent.bytes);
      continue;
    }
    ByteSet sure;
    bool is_covered = false;
    for (const auto& [conditions, bytes] : written[region_of(event)]) {
      if (is_covered || !std::ranges::includes(event.known, conditions, domain::by_id)) continue;
      if (is_covered = bytes.contains(extent.bytes); !is_covered) sure.add(bytes);
    }
    uncovered[event.instruction] = !is_covered && !sure.contains(extent.bytes);
  }
  return uncovered;
}

std::optional<std::array<ir::ValueId, 2>> find_read_past_boxes(const ir::Kernel& kernel,
                                                               const values::EventGraph& graph,
                                                               domain::Algebra& algebra) {
  Extents extents(kernel, graph, algebra);
  std::map<uint64_t, ir::ValueId> copies;
  std::map<uint64_t, ByteSet> written;
  for (const Event& event : graph.events) {
    if (!is_shared_data(event) || !event.access.writes || !event.access.is_async) continue;
    written[region_of(event)].add(extents.of(event).bytes);
    if (kernel[event.instruction].op != ir::Op::BulkCopy) continue;
    const ir::BulkCopy copy(kernel[event.instruction]);
    const auto map = copy.is_tensor ? ir::tensor_map_of(kernel, copy) : std::nullopt;
    if (map && graph.inferred_boxes.contains(*map)) copies.try_emplace(region_of(event), event.instruction);
  }
  for (const Event& event : graph.events) {
    const auto copy = is_shared_data(event) ? copies.find(region_of(event)) : copies.end();
    if (copy == copies.end()) continue;
    const Extent& extent = extents.of(event);
    if (event.access.writes) {
      written[copy->first].add(extent.bytes);
    } else if (extent.variable == ir::kNone || !written[copy->first].contains(extent.bytes)) {
      return std::array{event.instruction, copy->second};
    }
  }
  return std::nullopt;
}

bool boxes_are_read_whole(const ir::Kernel& kernel, const values::EventGraph& graph, domain::Algebra& algebra) {
  Extents extents(kernel, graph, algebra);
  struct Uses {
    ByteSet copied, read, stored;
  };
  std::map<uint64_t, Uses> regions;
  for (const Event& event : graph.events) {
    if (!is_shared_data(event)) continue;
    const ir::Instruction& step = kernel[event.instruction];
    const bool is_tensor = step.op == ir::Op::BulkCopy && ir::BulkCopy(step).is_tensor;
    const auto map = is_tensor ? ir::tensor_map_of(kernel, ir::BulkCopy(step)) : std::nullopt;
    Uses& uses = regions[region_of(event)];
    if (!event.access.writes) {
      uses.read.add(extents.of(event).bytes);
    } else if (map && graph.inferred_boxes.contains(*map)) {
      uses.copied.add(extents.of(event).bytes);
    } else {
      uses.stored.add(extents.of(event).bytes);
    }
  }
  return std::ranges::all_of(regions, [](const auto& region) {
    return region.second.read.contains(region.second.copied) && !region.second.stored.meets(region.second.copied);
  });
}

}  // namespace syncprove::ordering
