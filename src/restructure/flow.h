#pragma once

#include "ir/control_flow.h"
#include "restructure/listing.h"

namespace syncprove::restructure {

using ir::BlockId;

/// The lines [first, end). Only the first can be the target of a branch, and only the last can branch.
struct Block {
  LineId first = 0;
  LineId end = 0;
  BlockId taken = kNone;     ///< Where its last line branches or returns to
  BlockId next = kNone;      ///< Where control falls to
  BlockId loop_end = kNone;  ///< Of a loop's header: the loop is the blocks from here to that one
  bool only_traps = false;
  bool only_exits = false;  ///< A thread that gets here does nothing more
};

/// A listing's blocks, ordered as in ir::ControlFlow. The entry and the block that `ret` leads to have no lines.
using Flow = std::vector<Block>;

/// Nothing if the kernel calls a function or has an irreducible loop, or if a `{ ... }` in it branches, has a barrier
/// or declares shared memory.
std::optional<Flow> find_flow(const Listing& listing);

/// Whether a `{ ... }` has anything in it that `find_flow` needs to see at the top level.
bool hides_flow(const Listing& listing, const Line& line);

BlockId block_of(const Flow& flow, LineId line);

/// The blocks from which the loop at `header` is entered.
std::vector<BlockId> entries_of(const Flow& flow, BlockId header);

/// The first line of a block after its label.
LineId start_of(const Listing& listing, const Block& block);

unsigned count_instructions(const Listing& listing, const Flow& flow, BlockId header);

/// Whether the register may be read, from a line of a block on, before it is written anew.
bool is_live(const Listing& listing, const Flow& flow, BlockId block, LineId from, std::string_view name);

/// Whether some line of the loop at `header` passes the test.
template <class Test>
bool any_line_in_loop(const Flow& flow, BlockId header, Test test) {
  for (BlockId block = header; block < flow[header].loop_end; ++block) {
    for (LineId line = flow[block].first; line < flow[block].end; ++line) {
      if (test(line)) return true;
    }
  }
  return false;
}

}  // namespace syncprove::restructure
