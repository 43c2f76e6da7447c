#include "restructure/flow.h"

#include <algorithm>
#include <unordered_map>

#include "ir/passes.h"

namespace syncprove::restructure {
namespace {

using Kind = ptx::Statement::Kind;

bool fails_assertion(const ptx::Statement& statement) {
  return statement.text.starts_with("call") && statement.guard.empty() && !statement.operands.empty() &&
         statement.operands[0].name == "__assertfail";
}

bool traps(const Line& line) {
  return (line.is("trap") && line.front().guard.empty()) ||
         std::any_of(line.statements.begin(), line.statements.end(), fails_assertion);
}

bool jumps(const Line& line) { return line.is("bra") || line.is("ret") || line.is("exit"); }

bool is_opaque(const Listing& listing, const Line& line) {
  return std::any_of(line.statements.begin(), line.statements.end(), [&](const ptx::Statement& statement) {
    const Line alone{statement.span, {&statement, 1}};
    if (alone.is("brx") || (alone.is("call") && !fails_assertion(statement))) return true;
    const bool declares_shared =
        alone.is(Kind::Declaration) && listing.kernel().declarations[statement.declaration].space == "shared";
    return line.is(Kind::ScopeBegin) && (declares_shared || jumps(alone) || alone.is("bar") || alone.is("barrier"));
  });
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
    if (jumps(listing[line]) || traps(listing[line])) flow.push_back({line + 1, line + 1});
  }
  if (flow.back().first != listing.size()) flow.push_back({listing.size(), listing.size()});
  const BlockId exit = flow.size() - 1;
  for (BlockId id = 0; id < exit; ++id) {
    Block& block = flow[id];
    block.next = id + 1;
    if (block.first == block.end) continue;
    const Line& last = listing[block.end - 1];
    if (jumps(last)) block.taken = last.is("bra") ? targets.at(last.front().operands[0].name) : exit;
    if (traps(last) || (jumps(last) && last.front().guard.empty())) block.next = kNone;
  }
  return flow;
}

}  // namespace

std::optional<Flow> find_flow(const Listing& listing) {
  for (LineId line = 0; line < listing.size(); ++line) {
    if (is_opaque(listing, listing[line])) return std::nullopt;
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
  return flow;
}

}  // namespace syncprove::restructure
