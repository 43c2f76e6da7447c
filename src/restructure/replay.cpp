#include "restructure/replay.h"

#include <algorithm>

namespace syncprove::restructure {
namespace {

constexpr size_t kMaxTurns = 80;
constexpr uint64_t kMaxLines = 200'000;

/// Which byte of the other version each byte of one version is paired with.
struct Partners {
  static constexpr int32_t kUnwritten = -1, kLost = -2;

  static int32_t either(int32_t a, int32_t b) { return a == kUnwritten || a == b ? b : b == kUnwritten ? a : kLost; }

  int32_t get(size_t byte) const { return byte < bytes.size() ? bytes[byte] : kUnwritten; }
  void set(size_t byte, int32_t partner, bool is_certain) {
    if (byte >= bytes.size()) bytes.resize(byte + 1, kUnwritten);
    bytes[byte] = is_certain ? partner : either(bytes[byte], partner);
  }
  bool operator==(const Partners&) const = default;

  std::vector<int32_t> bytes;
};

struct State {
  std::array<Path, 2> paths;
  std::map<std::string_view, std::array<Partners, 2>> memory;  ///< By variable
};

bool is_same(const State& a, const State& b) {
  const auto same_column = [](const Column& x, const Column& y) { return x == y || (x && y && *x == *y); };
  const auto same_path = [&](const Path& x, const Path& y) {
    return x.lanes == y.lanes && std::equal(x.registers.begin(), x.registers.end(), y.registers.begin(), same_column);
  };
  return same_path(a.paths[0], b.paths[0]) && same_path(a.paths[1], b.paths[1]) && a.memory == b.memory;
}

class Replay {
 public:
  Replay(const Traced& old, const Listing& changed, const Flow& changed_flow, std::optional<int64_t> placement,
         const Names& followed, const std::set<BlockId>& sure, const Observer& observe)
      : listings_{&old.listing, &changed},
        flows_{&old.flow, &changed_flow},
        machines_{Machine(old.listing, old.launch, placement), Machine(changed, old.launch, placement)},
        followed_(followed),
        sure_(sure),
        observe_(observe) {
    pending_[0] = {{machines_[0].entry(), machines_[1].entry()}};
  }

  bool run() { return run_blocks(0, flow().size()); }

 private:
  const Flow& flow() const { return *flows_[0]; }

  bool run_blocks(BlockId from, BlockId to) {
    for (BlockId block = from; block < to;) {
      const BlockId loop_end = flow()[block].loop_end;
      if (pending_.contains(block) && !(loop_end == kNone ? run_block(block) : run_loop(block))) return false;
      block = loop_end == kNone ? block + 1 : loop_end;
    }
    return true;
  }

  bool run_loop(BlockId header) {
    for (std::vector<State> seen; pending_.contains(header);) {
      State& state = pending_.at(header);
      for (size_t side = 0; side < 2; ++side) {
        any_line_in_loop(*flows_[side], header, [&](LineId line) {
          const std::vector<ptx::Operand>& operands = (*listings_[side])[line].front().operands;
          if (operands.empty() || !followed_.contains(operands[0].name))
            machines_[side].forget_written(line, state.paths[side]);
          return false;
        });
      }
      if (std::any_of(seen.begin(), seen.end(), [&](const State& earlier) { return is_same(earlier, state); })) break;
      seen.push_back(state);
      if (seen.size() > kMaxTurns || !run_block(header) || !run_blocks(header + 1, flow()[header].loop_end))
        return false;
    }
    pending_.erase(header);
    return true;
  }

  bool run_block(BlockId id) {
    State state = std::move(pending_.extract(id).mapped());
    std::array<std::vector<Touch>, 2> touches;
    LaneMask taken, falls = state.paths[0].lanes;
    for (size_t side = 0; side < 2; ++side) {
      const Block& block = (*flows_[side])[id];
      for (LineId line = block.first; line < block.end; ++line, ++lines_run_) {
        Effects effects = machines_[side].run(line, state.paths[side]);
        if (side == 0 && line + 1 == block.end && block.taken != kNone) taken = effects.runs, falls = effects.skips;
        for (size_t i = 0; i < effects.touches.size(); ++i) {
          observe_(side, line, i, effects.touches[i]);
          touches[side].push_back(std::move(effects.touches[i]));
        }
      }
    }
    if (lines_run_ > kMaxLines || touches[0].size() != touches[1].size()) return false;
    for (size_t i = 0; i < touches[0].size(); ++i) {
      if (!pair_up(touches[0][i], touches[1][i], sure_.contains(id), state)) return false;
    }
    const Block& block = flow()[id];
    if (!taken.empty())
      send(block.taken, taken, !falls.empty() && skips_sure(block.next, block.taken) ? State{state.paths} : state);
    if (!taken.empty() && skips_sure(block.taken, block.next)) state.memory.clear();
    if (!falls.empty()) send(block.next, falls, std::move(state));
    return true;
  }

  /// Whether a branch to `target` only skips a sure block. The pairing that counts is then the one through that block.
  bool skips_sure(BlockId other, BlockId target) const {
    return sure_.contains(other) && std::minmax({flow()[other].taken, flow()[other].next}) == std::pair(target, kNone);
  }

  bool pair_up(const Touch& old, const Touch& changed, bool is_sure, State& state) const {
    if (old.lanes.empty()) return changed.lanes.empty();
    if (old.variable == kNone || changed.variable == kNone || old.lanes != changed.lanes ||
        old.offsets.size() != changed.offsets.size())
      return false;
    const std::string_view name = machines_[0].variables()[old.variable].name;
    if (name != machines_[1].variables()[changed.variable].name) return false;
    auto& [forth, back] = state.memory[name];
    for (size_t item = 0; item < old.offsets.size(); ++item) {
      if (!old.has(item)) continue;
      for (int32_t byte = 0; byte < static_cast<int32_t>(old.bytes); ++byte) {
        const int32_t from = old.offsets[item] + byte, to = changed.offsets[item] + byte;
        if (old.reads && forth.get(from) != Partners::kUnwritten && (forth.get(from) != to || back.get(to) != from))
          return false;
        if (!old.writes) continue;
        forth.set(from, to, is_sure || old.unguarded.has(item));
        back.set(to, from, is_sure || old.unguarded.has(item));
      }
    }
    return true;
  }

  void send(BlockId target, const LaneMask& lanes, State state) {
    if (target == kNone || flow()[target].only_traps) return;
    state.paths[0].lanes = state.paths[1].lanes = lanes;
    if (!pending_.contains(target)) return void(pending_[target] = std::move(state));
    State& joined = pending_.at(target);
    for (size_t side = 0; side < 2; ++side) {
      machines_[side].join(joined.paths[side], state.paths[side]);
      for (const auto& [name, partners] : state.memory) {
        Partners& into = joined.memory[name][side];
        for (size_t byte = partners[side].bytes.size(); byte-- > 0;) into.set(byte, partners[side].bytes[byte], false);
      }
    }
  }

  const std::array<const Listing*, 2> listings_;
  const std::array<const Flow*, 2> flows_;
  std::array<Machine, 2> machines_;
  const Names& followed_;
  const std::set<BlockId>& sure_;
  const Observer& observe_;
  std::map<BlockId, State> pending_;
  uint64_t lines_run_ = 0;
};

}  // namespace

bool loads_the_same(const Traced& old, const Listing& changed, const Names& followed, const std::set<BlockId>& sure,
                    const Observer& observe) {
  const std::optional<Flow> flow = find_flow(changed);
  if (!flow || flow->size() != old.flow.size() || !old.trace.is_in_step) return false;
  std::vector<uint64_t> sizes;
  for (const ir::Variable& variable : old.machine.variables()) {
    if (variable.space == ir::Space::Shared) sizes.push_back(variable.bytes);
  }
  if (std::count(sizes.begin(), sizes.end(), 0) > 1) return false;
  if (sizes != std::vector<uint64_t>{0})
    return Replay(old, changed, *flow, std::nullopt, followed, sure, observe).run();
  // Matrix descriptors take addresses apart. A lone dynamic array starts the window, or follows the driver's 1 KiB.
  return Replay(old, changed, *flow, 1024, followed, sure, observe).run() &&
         Replay(old, changed, *flow, 0, followed, sure, observe).run();
}

}  // namespace syncprove::restructure
