#include "restructure/flow.h"

#include <algorithm>
#include <unordered_map>

#include "ir/passes.h"

namespace syncprove::restructure {
namespace {

using Kind = ptx::Statement::Kind;

bool traps(const Line& line) {
  return (line.is("trap") && line.front().guard.empty()) ||
         std::any_of(line.statements.begin(), line.statements.end(), fails_assertion);
}

/// In the order of the text.
Flow split_into_blocks(const Listing& listing) {
  std::unordered_map<std::string_view, BlockId> targets;
  for (LineId line = 0; line < listing.size(); ++line) {
    if (listing[line].is("bra")) targets[listing[line].front().operands[0].name] = kNone;
  }
  Flow flow(2);
  for (LineId line = 0; line < listing.size(); ++line) {
    if (listing[line].is(Kind::Label) && targets.contains(listing[line].front().text)) {
      if (flow.back().first != line) flow.push_back({line});
      targets[listing[line].front().text] = flow.size() - 1;
    }
    flow.back().end = line + 1;
    if (listing[line].jumps() || traps(listing[line])) flow.push_back({line + 1, line + 1});
  }
  if (flow.back().first != listing.size()) flow.push_back({listing.size(), listing.size()});
  const BlockId exit = flow.size() - 1;
  for (BlockId id = 0; id < exit; ++id) {
    Block& block = flow[id];
    block.next = id + 1;
    if (block.first == block.end) continue;
    const Line& last = listing[block.end - 1];
    if (last.jumps()) block.taken = last.is("bra") ? targets.at(last.front().operands[0].name) : exit;
    if (traps(last) || (last.jumps() && last.front().guard.empty())) block.next = kNone;
  }
  return flow;
}

void mark_exits(const Listing& listing, Flow& flow) {
  for (BlockId id = flow.size(); id-- > 0;) {
    Block& block = flow[id];
    block.only_exits = !block.only_traps;
    for (const BlockId next : {block.taken, block.next})
      block.only_exits &= next == kNone || (next > id && flow[next].only_exits);
    for (LineId line = block.first; line < block.end; ++line)
      block.only_exits &= !listing[line].is_code() || listing[line].jumps();
  }
}

}  // namespace

bool hides_flow(const Listing& listing, const Line& line) {
  return line.is(Kind::ScopeBegin) && std::ranges::any_of(line.statements, [&](const ptx::Statement& statement) {
           const Line inner = alone(statement);
           return listing.declares_shared(inner) || inner.jumps() || inner.is("bar") || inner.is("barrier");
         });
}

std::optional<Flow> find_flow(const Listing& listing) {
  const auto is_jump_table = [](const ptx::Statement& statement) { return alone(statement).is("brx"); };
  if (listing.has_calls() || std::ranges::any_of(listing.kernel().body, is_jump_table)) return std::nullopt;
  for (LineId line = 0; line < listing.size(); ++line) {
    if (hides_flow(listing, listing[line])) return std::nullopt;
  }
  const Flow unordered = split_into_blocks(listing);
  // The IR's ordering and loop finding need only the edges. `exit_site` keeps each block's identity.
  ir::Kernel skeleton;
  for (BlockId id = 0; id < unordered.size(); ++id) {
    using Exit = ir::Block::Exit;
    ir::Block& block = skeleton.blocks.emplace_back(ir::Block{.exit_site = id});
    if (unordered[id].taken != kNone) block.successors.push_back(unordered[id].taken);
    if (unordered[id].next != kNone && unordered[id].next != unordered[id].taken)
      block.successors.push_back(unordered[id].next);
    block.exit = id + 1 == unordered.size() ? Exit::Return
                                            : std::array{Exit::Trap, Exit::Jump, Exit::Branch}[block.successors.size()];
  }
  if (!ir::order_blocks(skeleton)) return std::nullopt;
  const ir::ControlFlow structure(skeleton);
  if (structure.irreducible_at != kNone) return std::nullopt;
  const std::vector<bool> only_traps = ir::always_traps(skeleton);
  std::vector<BlockId> position(unordered.size());
  for (BlockId id = 0; id < skeleton.blocks.size(); ++id) position[skeleton.blocks[id].exit_site] = id;
  const auto moved = [&](BlockId old) { return old == kNone ? kNone : position[old]; };
  Flow flow;
  for (BlockId id = 0; id < skeleton.blocks.size(); ++id) {
    const Block& old = unordered[skeleton.blocks[id].exit_site];
    flow.push_back({old.first, old.end, moved(old.taken), moved(old.next), structure.loop_end[id], only_traps[id]});
  }
  mark_exits(listing, flow);
  return flow;
}

BlockId block_of(const Flow& flow, LineId line) {
  return std::ranges::find_if(flow, [&](const Block& block) { return block.first <= line && line < block.end; }) -
         flow.begin();
}

std::vector<BlockId> entries_of(const Flow& flow, BlockId header) {
  std::vector<BlockId> entries;
  for (BlockId id = 0; id < header; ++id) {
    if (flow[id].taken == header || flow[id].next == header) entries.push_back(id);
  }
  return entries;
}

LineId start_of(const Listing& listing, const Block& block) {
  return block.first + (block.first < block.end && listing[block.first].is(Kind::Label) ? 1 : 0);
}

unsigned count_instructions(const Listing& listing, const Flow& flow, BlockId header) {
  unsigned instructions = 0;
  any_line_in_loop(flow, header, [&](LineId line) { return instructions += listing[line].is_code() ? 1 : 0, false; });
  return instructions;
}

bool is_live(const Listing& listing, const Flow& flow, BlockId block, LineId from, std::string_view name) {
  const auto is_it = [&](std::string_view other) { return other == name; };
  std::set<BlockId> seen;
  for (std::vector<std::pair<BlockId, LineId>> work{{block, from}}; !work.empty();) {
    const auto [id, first] = work.back();
    work.pop_back();
    bool is_overwritten = false;
    for (LineId at = first; at < flow[id].end && !is_overwritten; ++at) {
      const Line& line = listing[at];
      const bool has_result = line.is_arithmetic() || line.is("ld") || line.is("shfl");
      for (const ptx::Statement& statement : line.statements) {
        if (statement.guard == name) return true;
        for (size_t i = has_result ? 1 : 0; i < statement.operands.size(); ++i) {
          if (any_name(statement.operands[i], is_it)) return true;
        }
      }
      is_overwritten = has_result && line.front().guard.empty() && any_name(line.front().operands[0], is_it);
    }
    for (const BlockId next : {flow[id].taken, flow[id].next}) {
      if (!is_overwritten && next != kNone && seen.insert(next).second) work.emplace_back(next, flow[next].first);
    }
  }
  return false;
}

}  // namespace syncprove::restructure
