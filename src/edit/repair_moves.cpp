#include "edit/repair_moves.h"

#include <algorithm>

#include "ir/async.h"

namespace syncprove::edit {
namespace {

using ir::BlockId;
using ir::Op;
using ordering::Conflict;
using Kind = Repair::Kind;

/// Further from an access than this many places, only those that leave a loop are tried.
constexpr size_t kNearbyPlaces = 14;
constexpr uint32_t kMaxTightening = 8;
constexpr uint64_t kBarrierPrice = 24, kWarpBarrierPrice = 2, kFencePrice = 4, kCommitPrice = 1;

uint64_t wait_price(uint32_t in_flight) { return 2 + 16 / (uint64_t{in_flight} + 1); }

uint64_t weighted(uint64_t price, uint32_t depth) { return price << (6 * std::min(depth, 6U)); }

uint64_t price_of(Kind kind) {
  return kind == Kind::Barrier || kind == Kind::ClusterBarrier ? kBarrierPrice
         : kind == Kind::DeviceFence || kind == Kind::GridWait ? kFencePrice
         : kind == Kind::WarpBarrier                           ? kWarpBarrierPrice
         : kind == Kind::ProxyFence                            ? kFencePrice
                                                               : wait_price(0);
}

class Places {
 public:
  Places(const check::Subject& subject, const RepairTarget& target)
      : kernel_(subject.kernel), flow_(subject.flow), target_(target) {}

  /// Places with their depth in loops.
  std::vector<std::pair<uint32_t, uint32_t>> found;

  void follow(ir::ValueId access, bool forwards) {
    auto [block, offset] = position_of(access);
    const size_t limit = found.size() + kNearbyPlaces;
    uint32_t least_depth = UINT32_MAX;
    for (size_t from = forwards ? offset + 1 : offset;;) {
      const size_t known = found.size(), end = forwards ? kernel_.blocks[block].body.size() : 0;
      for (size_t at = from;; forwards ? ++at : --at) {
        const bool leaves_loop = flow_.loop_depth[block] < least_depth && found.size() < known + 2;
        if (found.size() < limit || leaves_loop) add(block, at, at == from || at == end);
        if (at == end) break;
      }
      if (found.size() > known) least_depth = std::min(least_depth, flow_.loop_depth[block]);
      const BlockId next = forwards ? flow_.post_dominator[block] : block == 0 ? ir::kNone : flow_.dominator[block];
      if (next >= kernel_.blocks.size()) return;
      block = next;
      from = forwards ? 0 : kernel_.blocks[block].body.size();
    }
  }

  void add_exit(ir::SiteId site) {
    if (!target_.places) return add(own_line(kernel_, site), 0);
    for (const ir::Block& block : kernel_.blocks) {
      if (block.exit == ir::Block::Exit::Return && !block.body.empty()) follow(block.body.back(), false);
    }
  }

 private:
  std::pair<BlockId, size_t> position_of(ir::ValueId id) const {
    for (BlockId block = 0;; ++block) {
      const std::vector<ir::ValueId>& body = kernel_.blocks[block].body;
      if (const auto at = std::find(body.begin(), body.end(), id); at != body.end()) return {block, at - body.begin()};
    }
  }

  /// The place before the instruction at `offset`, or before the block's exit.
  void add(BlockId id, size_t offset, bool is_edge) {
    const ir::Block& block = kernel_.blocks[id];
    const auto op_at = [&](size_t at) { return at < block.body.size() ? kernel_[block.body[at]].op : Op::Constant; };
    const auto site_at = [&](size_t at) {
      return at < block.body.size() ? kernel_[block.body[at]].site : block.exit_site;
    };
    if (!target_.places) {
      // A wait or a fence is best put just before a barrier or an arrival, and a barrier just after a wait.
      constexpr std::array kHandsOn{Op::Barrier, Op::BarrierArrive, Op::ClusterArrive, Op::Signal};
      if (is_edge || std::ranges::count(kHandsOn, op_at(offset)) > 0 || op_at(offset - 1) == Op::Wait)
        add(own_line(kernel_, site_at(offset)), flow_.loop_depth[id]);
      return;
    }
    for (const size_t at : {offset, offset - 1}) {
      const auto place = target_.places->find(kernel_.sites[site_at(at)].input_line);
      if (op_at(at) == Op::Observe && place != target_.places->end()) add(place->second, flow_.loop_depth[id]);
    }
  }

  void add(uint32_t place, uint32_t depth) {
    if (std::none_of(found.begin(), found.end(), [&](const auto& known) { return known.first == place; }))
      found.emplace_back(place, depth);
  }

  const ir::Kernel& kernel_;
  const ir::ControlFlow& flow_;
  const RepairTarget& target_;
};

/// Unrolling copies a wait, and then each copy may be as much at fault as the next. They are tried together first.
std::vector<Move> tighter_waits(const ir::Kernel& kernel, ir::Queue queue, const RepairTarget& target) {
  std::map<std::pair<std::string, uint32_t>, std::map<uint32_t, uint32_t>> counts;
  for (const ir::SyncPoint& point : kernel.sync_points) {
    const uint32_t line = kernel.sites[point.site].input_line;
    if (point.kind == ir::SyncPoint::Kind::Wait && point.queue == queue && point.pinned.empty() &&
        (!target.places || target.places->contains(line)))
      counts[diagnose::locate(kernel, point.site).identity()][target.places ? target.places->at(line) : line] =
          point.count;
  }
  std::vector<Move> moves, singles;
  for (const auto& [source, copies] : counts) {
    for (uint32_t by = 1; by <= kMaxTightening; ++by) {
      Move all;
      for (const auto& [place, count] : copies) {
        if (by > count) continue;
        singles.push_back({{{Kind::TightenWait, place, by}}, wait_price(count - by) - wait_price(count)});
        all.least_cost = singles.back().least_cost;
        all.repairs.push_back(singles.back().repairs[0]);
      }
      if (all.repairs.size() > 1) moves.push_back(std::move(all));
    }
  }
  moves.insert(moves.end(), singles.begin(), singles.end());
  return moves;
}

}  // namespace

std::vector<Move> moves_against(const Fault& fault, const check::Subject& subject, const RepairTarget& target) {
  const Conflict& conflict = fault.conflict;
  Places places(subject, target);
  if (conflict.second != ir::kNone) places.follow(conflict.second, false);
  if (conflict.second == ir::kNone) places.add_exit(conflict.exit_site);
  if (conflict.first != ir::kNone) places.follow(conflict.first, true);
  std::vector<std::vector<Kind>> kinds{{Kind::Barrier}};
  std::vector<Move> moves;
  const ir::Queue queue = fault.remedy
                              ? ir::Queue::Copy
                              : ir::queue_of(subject.kernel, subject.kernel[conflict.first]).value_or(ir::Queue::Copy);
  if (fault.remedy) {
    kinds = {{*fault.remedy}};
  } else if (conflict.kind == Conflict::Kind::MissingFence) {
    kinds = {{Kind::ProxyFence}, {Kind::ProxyFence, Kind::Barrier}};
  } else if (conflict.kind != Conflict::Kind::Race) {
    // The right phase of an mbarrier cannot be guessed, but a barrier may pass on another thread's wait for it.
    if (queue < ir::Queue::Mbarrier) kinds = {{Kind::WaitForAll}, {Kind::WaitForAll, Kind::Barrier}};
    if (queue == ir::Queue::Bulk || queue == ir::Queue::Matrix)
      kinds.insert(kinds.begin(), {{Kind::Wait}, {Kind::Barrier}});
    moves = tighter_waits(subject.kernel, queue, target);
  } else if (conflict.threads[0] / ir::kWarpSize == conflict.threads[1] / ir::kWarpSize) {
    kinds.push_back({Kind::WarpBarrier});
  }
  for (const auto& [place, depth] : places.found) {
    for (const std::vector<Kind>& together : kinds) {
      Move& move = moves.emplace_back();
      for (const Kind kind : together) {
        const bool is_wait = kind == Kind::Wait || kind == Kind::WaitForAll;
        move.repairs.push_back({kind, place, 0, is_wait ? queue : ir::Queue::Copy,
                                is_wait && queue == ir::Queue::Bulk && conflict.space == ir::Space::Shared});
        move.least_cost += weighted(price_of(kind), depth);
      }
    }
  }
  std::erase_if(
      moves, [&](const Move& move) { return !std::all_of(move.repairs.begin(), move.repairs.end(), target.permits); });
  std::stable_sort(moves.begin(), moves.end(),
                   [](const Move& a, const Move& b) { return a.least_cost < b.least_cost; });
  return moves;
}

uint64_t sync_cost(const check::Subject& subject) {
  const ir::Kernel& kernel = subject.kernel;
  uint64_t cost = 0;
  for (BlockId block = 0; block < kernel.blocks.size(); ++block) {
    for (const ir::ValueId id : kernel.blocks[block].body) {
      const Op op = kernel[id].op;
      const uint64_t price = op == Op::Wait ? wait_price(kernel.sync_points[kernel[id].index].count)
                             : op == Op::Barrier || op == Op::ClusterWait ? kBarrierPrice
                             : op == Op::WarpBarrier                      ? kWarpBarrierPrice
                             : op == Op::ProxyFence || op == Op::Fence    ? kFencePrice
                             : op == Op::Commit                           ? kCommitPrice
                                                                          : 0;
      cost += weighted(price, subject.flow.loop_depth[block]);
    }
  }
  return cost;
}

uint32_t own_line(const ir::Kernel& kernel, ir::SiteId site) {
  while (kernel.sites[site].caller != ir::kNone) site = kernel.sites[site].caller;
  return kernel.sites[site].input_line;
}

}  // namespace syncprove::edit
