#include "global/rounds.h"

#include <algorithm>

namespace syncprove::global {

using ir::BlockId;
using ir::ValueId;

Rounds::Rounds(const Source& source, const Paths& paths, std::vector<ValueId> arrivals, std::optional<unsigned> leader)
    : source_(source), paths_(paths), arrivals_(std::move(arrivals)), leader_(leader) {}

/// The other threads are in the round that the leader is in at the block barrier beside them.
Paths::Spread Rounds::spread(Paths::Route route) const {
  route.thread = leader_;
  Paths::Spread own = paths_.spread(route, [&](ValueId id) { return is_among(arrivals_, id); });
  if (!leader_) return own;
  const std::vector<ValueId> barriers = paths_.barriers_among(own.reached);
  const Marks others = paths_.spread_to_barriers({barriers, route.blocks, route.forwards, {}, route.cut}).reached;
  for (ValueId id = 0; id < others.size(); ++id) {
    if (paths_.sole_thread(id) != leader_) own.reached[id] = others[id];
  }
  return own;
}

const Rounds::Turn& Rounds::turn_of(BlockId header) {
  const auto [entry, is_new] = turns_.try_emplace(header);
  Turn& turn = entry->second;
  if (!is_new) return turn;
  const Paths::Spread head = spread({.blocks = {&header, 1}, .cut = header});
  turn.rounds.push_back(head.reached);
  for (const ValueId& arrival : arrivals_) {
    if (header == Paths::kEntry || source_.flow.loop_at(header).contains(paths_.block_of[arrival]))
      turn.rounds.push_back(spread({.starts = {&arrival, 1}, .cut = header}).reached);
  }
  std::vector<BlockId> latches = source_.kernel.blocks[header].predecessors;
  std::erase_if(latches, [&](BlockId block) { return block < header; });
  turn.tail = spread({.blocks = latches, .forwards = false, .cut = header}).reached;
  turn.always_arrives =
      turn.rounds.size() > 1 && std::ranges::none_of(latches, [&](BlockId block) { return head.is_left[block]; });
  return turn;
}

std::vector<Rounds::Case> Rounds::cases(ValueId first, ValueId second) {
  std::vector<Case> found;
  std::vector<BlockId> same;
  for (const BlockId header : paths_.loops_around(first)) {
    if (!source_.flow.loop_at(header).contains(paths_.block_of[second])) break;
    const Turn& turn = turn_of(header);
    const std::array may_be_ahead{turn.rounds[0][first] && turn.tail[second],
                                  turn.rounds[0][second] && turn.tail[first]};
    // Threads need not keep in step in a loop with no barrier.
    if (turn.rounds.size() == 1 || (!turn.always_arrives && (may_be_ahead[0] || may_be_ahead[1]))) break;
    for (const size_t side : {0, 1}) {
      if (may_be_ahead[side]) found.push_back({same, header, side});
    }
    same.push_back(header);
  }
  const auto has_both = [&](const Marks& round) { return round[first] && round[second]; };
  if (std::ranges::any_of(turn_of(same.empty() ? Paths::kEntry : same.back()).rounds, has_both))
    found.push_back({std::move(same)});
  return found;
}

}  // namespace syncprove::global
