// A pipelined loop has two barriers: one after the wait for a tile, and one before the refill of a slot. If a thread
// also waits before one of them for what the other stands for, the planner can take that other away. A wait moves no
// data, so no value changes.
#include <fmt/core.h>

#include "restructure/patch.h"
#include "restructure/rewrites.h"

namespace syncprove::restructure {
namespace {

/// A tile then has one trip to arrive in, which must be long enough.
constexpr unsigned kMinInstructions = 256;

struct Pipeline {
  BlockId header = kNone;
  std::vector<LineId> barriers, copy_waits, copy_commits, product_waits, product_commits;
};

Pipeline survey_loop(const Traced& kernel, BlockId header) {
  Pipeline loop{header};
  for (LineId id = kernel.flow[header].first; id < kernel.flow[header].end; ++id) {
    const Line& line = kernel.listing[id];
    if (line.is_block_barrier()) loop.barriers.push_back(id);
    if (line.is("cp.async.wait_group")) loop.copy_waits.push_back(id);
    if (line.is("cp.async.commit_group")) loop.copy_commits.push_back(id);
    if (line.is("wgmma.wait_group")) loop.product_waits.push_back(id);
    if (line.is("wgmma.commit_group")) loop.product_commits.push_back(id);
  }
  return loop;
}

/// With one warpgroup in a block, others fill the tensor cores while it waits.
bool may_await_products(const Traced& kernel, const Pipeline& loop) {
  return kernel.machine.threads() == ir::kWarpgroupSize && !loop.product_waits.empty() &&
         !loop.product_commits.empty() && kernel.listing[loop.product_waits.back()].front().operands[0].value == 0 &&
         loop.product_waits.back() < loop.product_commits.back();
}

bool await_next_tile(const Traced& kernel, const Pipeline& loop, Patch& patch) {
  const ptx::Statement& wait = kernel.listing[loop.copy_waits[0]].front();
  const int64_t count = wait.operands[0].value - std::ssize(loop.copy_commits);
  const std::vector<BlockId> entries = entries_of(kernel.flow, loop.header);
  if (count < 0 || entries.size() != 1) return false;
  const Block& entry = kernel.flow[entries[0]];
  if (entry.next != loop.header && entry.next != kNone) return false;
  patch.insert(entry.next == kNone ? entry.end - 1 : entry.end,
               {print(wait), print(kernel.listing[loop.barriers[0]].front())});
  patch.insert(loop.barriers[1], {fmt::format("cp.async.wait_group {};", count)});
  return true;
}

}  // namespace

std::optional<Rewrite> wait_early(const Traced& kernel) {
  Patch patch(kernel.listing);
  Rewrite result{kernel.listing};
  for (const auto& [header, entry] : kernel.trace.entries) {
    const Pipeline loop = survey_loop(kernel, header);
    if (kernel.flow[header].loop_end != header + 1 || loop.barriers.size() != 2 || loop.copy_waits.size() != 1 ||
        loop.copy_commits.empty() || loop.copy_waits[0] > loop.barriers[0] || loop.copy_commits[0] < loop.barriers[1])
      continue;
    if (may_await_products(kernel, loop)) {
      patch.insert(loop.copy_waits[0], {"wgmma.wait_group.sync.aligned 0;"});
      result.notes.push_back({kernel.listing.input_line(loop.barriers[0]),
                              "the last product is awaited before this barrier, which then guards the refill too"});
    } else if (await_next_tile(kernel, loop, patch)) {
      result.notes.push_back({kernel.listing.input_line(loop.barriers[1]),
                              "the next tile is awaited before this barrier, which then publishes it too"});
      if (const unsigned instructions = count_instructions(kernel.listing, kernel.flow, header);
          instructions < kMinInstructions)
        result.doubt = fmt::format("a loop of {} instructions leaves a tile little time to arrive", instructions);
    }
  }
  if (result.notes.empty()) return std::nullopt;
  result.listing = patch.apply();
  return result;
}

}  // namespace syncprove::restructure
