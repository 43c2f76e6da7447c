#include "edit/repair_limits.h"

#include <fmt/core.h>

#include <algorithm>

#include "diagnose/findings.h"
#include "ir/access_patterns.h"
#include "ir/async.h"
#include "ir/closure.h"
#include "ir/origins.h"

namespace syncprove::edit {
namespace {

using ir::BlockId;
using ir::Op;
using ir::ValueId;
using ordering::Conflict;

/// With a barrier between the read and the writes, the threads would all start from the same old value.
bool loses_update(const check::Result& result, const ir::AccessPatterns& patterns, const Conflict& conflict) {
  const ir::Kernel& kernel = result.subject->kernel;
  const ValueId read = conflict.first, write = conflict.second;
  if (kernel[read].op != Op::Load || kernel[write].op != Op::Store) return false;
  const auto is_in_loop = [&](ValueId id) {
    return result.subject->flow.loop_depth[result.subject->slice.block_of[id]] > 0;
  };
  const auto line = [&](ValueId id) { return kernel.sites[kernel[id].site].input_line; };
  const auto is_update = [&](ValueId store) {
    const std::vector<ValueId> reads = patterns.reads_behind(store);
    // A later read makes it the next step of an algorithm, and so may the next turn of a loop.
    return kernel[store].op == Op::Store && !is_in_loop(store) && std::ranges::count(reads, read) > 0 &&
           std::ranges::all_of(reads, [&](ValueId other) { return line(other) < line(write); });
  };
  return std::ranges::any_of(result.obligations, [&](const check::Obligation& one) {
    const auto* ordering = std::get_if<check::Ordering>(&one.subject);
    if (ordering == nullptr || ordering->conflict.first != write || ordering->conflict.kind != Conflict::Kind::Race)
      return false;
    // Setting a word that was just read is a test-and-set, which every thread would then win. Clearing it is a reset.
    const auto updates = [&](ValueId value) {
      return patterns.is_computed_from(value, read) || (kernel.constant(value).value_or(0) != 0 && !is_in_loop(write));
    };
    if (ordering->conflict.at_once) return std::ranges::any_of(std::span(kernel[write].operands).subspan(2), updates);
    return is_update(write) && is_update(ordering->conflict.second);
  });
}

/// The lines of the calls that lead to an access, outermost first, and then its own.
std::vector<std::pair<std::string, uint32_t>> source_path(const ir::Kernel& kernel, ValueId access) {
  std::vector<std::pair<std::string, uint32_t>> path;
  for (diagnose::Frame& frame : diagnose::locate(kernel, kernel[access].site).frames)
    path.emplace_back(std::move(frame.file), frame.line);
  std::ranges::reverse(path);
  return path;
}

/// A compiler may swap two accesses that differ in each single thread. The copies of an unrolled loop also put a later
/// line before an earlier one, but never the first copy of each.
bool was_reordered(const ir::Kernel& kernel, const Conflict& conflict) {
  const auto first = source_path(kernel, conflict.first), second = source_path(kernel, conflict.second);
  const auto [own, other] = std::ranges::mismatch(first, second);
  if (own == first.end() || other == second.end() || own->first != other->first || own->second < other->second)
    return false;
  for (const ir::Block& block : kernel.blocks) {
    for (const ValueId id : block.body) {
      if (!ir::is_access(kernel[id].op) ||
          (kernel[id].op != kernel[conflict.first].op && kernel[id].op != kernel[conflict.second].op))
        continue;
      const auto path = source_path(kernel, id);
      if (path == second) return false;
      if (id == conflict.first) return std::ranges::count(block.body, conflict.second) > 0;
    }
  }
  return false;
}

std::vector<bool> shared_variables_in(const ir::Kernel& kernel, ValueId address) {
  std::vector<bool> found(kernel.variables.size() + 1);
  ir::closure(kernel, {address}, [&](ValueId id, auto& work) {
    const ir::Instruction& part = kernel[id];
    // The last entry is for all arrays sized at launch.
    if (part.op == Op::AddressOf && kernel.variables[part.index].space == ir::Space::Shared)
      found[kernel.variables[part.index].bytes == 0 ? kernel.variables.size() : part.index] = true;
    if (part.op != Op::Element) work.insert(work.end(), part.operands.begin(), part.operands.end());
  });
  return found;
}

/// Whether a read or update of a shared variable comes before all that sets any part of it, on every path.
bool precedes_every_write(const check::Subject& subject, ValueId read) {
  const ir::Kernel& kernel = subject.kernel;
  const auto sets = [](const ir::Instruction& step) {
    return step.op == Op::Store || step.op == Op::AsyncCopy ||
           (step.op == Op::Atomic && static_cast<ir::AtomicOp>(step.detail) == ir::AtomicOp::Exchange);
  };
  const std::vector<bool> own = shared_variables_in(kernel, kernel[read].operands[0]);
  if (sets(kernel[read]) || std::ranges::count(own, true) != 1 || ir::has_specialised_operations(kernel)) return false;
  const size_t variable = std::ranges::find(own, true) - own.begin();
  const BlockId home = subject.slice.block_of[read];
  std::vector<bool> marked(kernel.blocks.size());
  marked[home] = true;
  const std::vector<bool> leads_there = ir::can_reach(kernel, marked);
  for (BlockId id = 0; id < kernel.blocks.size(); ++id) {
    for (const ValueId step : kernel.blocks[id].body) {
      if (!leads_there[id] || (step == read && subject.flow.loop_depth[home] == 0)) break;
      if (!sets(kernel[step]) || kernel[step].memory.space == ir::Space::Global) continue;
      const std::vector<bool> other = shared_variables_in(kernel, kernel[step].operands[0]);
      if (other[variable] || std::ranges::count(other, true) == 0) return false;
    }
  }
  return true;
}

bool may_write_polled_word(const ir::Kernel& kernel, const ir::PointerOrigins& origins, const ir::Instruction& poll,
                           const ir::Instruction& write) {
  if (write.op != Op::Store && write.op != Op::Atomic) return false;
  // Two pointers may be one, and a flag is written with care.
  const ir::Origins polled = origins.of_access(poll), written = origins.of_access(write);
  if ((polled & written) != 0 || (polled != 0 && written != 0 && write.memory.strength != ir::Strength::Weak))
    return true;
  const std::vector<bool> first = shared_variables_in(kernel, poll.operands[0]),
                          second = shared_variables_in(kernel, write.operands[0]);
  for (size_t i = 0; i < first.size(); ++i) {
    if (first[i] && second[i]) return true;
  }
  return false;
}

}  // namespace

std::string why_not_to_order(const check::Result& result) {
  const ir::Kernel& kernel = result.subject->kernel;
  const ir::AccessPatterns patterns(kernel, result.subject->flow);
  const auto line_of = [&](ValueId access) { return diagnose::locate(kernel, kernel[access].site).line_text(); };
  const auto too_early = [&](ValueId read, ValueId write) {
    return fmt::format(
        "the read at {} comes before the first write of its word, at {}, and a barrier would keep it so; move the "
        "write first",
        line_of(read), line_of(write));
  };
  for (const check::Obligation& one : result.obligations) {
    const auto* ordering = std::get_if<check::Ordering>(&one.subject);
    const bool counts = one.status == check::Status::Refuted ||
                        (one.status == check::Status::Open && one.property == check::Property::Shared);
    if (ordering == nullptr || !counts || ordering->conflict.kind != Conflict::Kind::Race) continue;
    const auto& [conflict, race, is_between_blocks] = *ordering;
    if (is_between_blocks && race && race->missing == witness::Link::Everything)
      return fmt::format("two blocks meet at {} with no signal between them", line_of(conflict.second));
    if (is_between_blocks) continue;
    if (loses_update(result, patterns, conflict))
      return fmt::format(
          "several threads update one word at {}, and a barrier would lose all updates but one; use an atomic such as "
          "`atomicAdd`",
          line_of(conflict.second));
    if (race && race->first.reads_unwritten && race->second.writes &&
        race->first.instruction != race->second.instruction)
      return too_early(race->first.instruction, race->second.instruction);
    if (conflict.at_once) continue;
    if (was_reordered(kernel, conflict))
      return fmt::format(
          "the compiler has put {} before {}, and a barrier in the PTX would keep it so; `fix --diff` edits the source",
          line_of(conflict.first), line_of(conflict.second));
    if (kernel[conflict.second].op != Op::Load && precedes_every_write(*result.subject, conflict.first))
      return too_early(conflict.first, conflict.second);
  }
  return {};
}

std::set<std::pair<uint32_t, uint32_t>> find_handovers(const check::Subject& subject) {
  const ir::Kernel& kernel = subject.kernel;
  const ir::AccessPatterns patterns(kernel, subject.flow);
  std::set<std::pair<uint32_t, uint32_t>> handovers;
  std::vector<ValueId> polls;
  for (ValueId id = 0; id < kernel.instructions.size(); ++id) {
    if (patterns.may_spin_on(id)) polls.push_back(id);
  }
  if (polls.empty()) return handovers;
  const ir::PointerOrigins origins(kernel);
  const auto line_of = [&](ValueId id) { return kernel.sites[kernel[id].site].input_line; };
  for (const ValueId poll : polls) {
    // Paths start at the poll's own block, so a barrier before it in its loop counts too.
    std::vector<bool> seen(kernel.blocks.size());
    for (std::vector<ir::BlockId> work{subject.slice.block_of[poll]}; !work.empty();) {
      const ir::BlockId id = work.back();
      work.pop_back();
      if (seen[id]) continue;
      seen[id] = true;
      const ir::Block& block = kernel.blocks[id];
      const auto barrier = std::ranges::find_if(block.body, [&](ValueId step) {
        return kernel[step].op == Op::Barrier || kernel[step].op == Op::WarpBarrier;
      });
      for (auto step = block.body.begin(); step != barrier; ++step) {
        if (may_write_polled_word(kernel, origins, kernel[poll], kernel[*step]))
          handovers.emplace(line_of(poll), line_of(*step));
      }
      if (barrier == block.body.end()) work.insert(work.end(), block.successors.begin(), block.successors.end());
    }
  }
  return handovers;
}

}  // namespace syncprove::edit
