#include <fmt/format.h>
#include <fmt/ranges.h>

#include "diagnose/describe.h"
#include "ir/closure.h"
#include "ir/print.h"

namespace syncprove::diagnose {
namespace {

constexpr size_t kMaxNamedArguments = 6;
constexpr std::string_view kSeenIn = "seen in ";

/// The values that decide whether the instructions of a finding run, where they point, and which barriers lie between.
std::vector<bool> deciding_values(const ir::Kernel& kernel, const Finding& finding) {
  const ir::ControlFlow flow(kernel);
  const std::vector<ir::BlockId> block_of = ir::blocks_of_values(kernel);
  std::vector<bool> is_asked(kernel.blocks.size());
  const auto add_branches_to = [&](ir::BlockId block, std::vector<ir::ValueId>& work) {
    if (is_asked[block]) return;
    is_asked[block] = true;
    for (const ir::BlockId branch : flow.all_controllers({block})) work.push_back(kernel.blocks[branch].condition);
  };
  std::vector<ir::ValueId> roots;
  for (ir::ValueId id = 0; id < block_of.size(); ++id) {
    const ir::Instruction& step = kernel[id];
    if (block_of[id] == ir::kNone) continue;
    const auto is_here = [&](const Location& place) { return place.input_line == kernel.sites[step.site].input_line; };
    if (step.op != ir::Op::Barrier && step.op != ir::Op::Wait && std::ranges::none_of(finding.locations, is_here))
      continue;
    // What is stored makes no difference.
    const size_t count = ir::is_access(step.op) ? 2 : step.operands.size();
    roots.insert(roots.end(), step.operands.begin(), step.operands.begin() + static_cast<ptrdiff_t>(count));
    add_branches_to(block_of[id], roots);
  }
  return ir::closure(kernel, std::move(roots), [&](ir::ValueId id, auto& work) {
    work.insert(work.end(), kernel[id].operands.begin(), kernel[id].operands.end());
    if (kernel[id].op != ir::Op::Phi) return;
    for (const ir::BlockId from : kernel.blocks[block_of[id]].predecessors) add_branches_to(from, work);
  });
}

std::string arguments_text(const ir::Kernel& kernel, const witness::Inputs& inputs, const Finding& finding) {
  const std::vector<bool> decides = deciding_values(kernel, finding);
  std::set<std::pair<uint32_t, int64_t>> fields;
  bool needs_block_index = false;
  for (ir::ValueId id = 0; id < decides.size(); ++id) {
    const ir::Instruction& step = kernel[id];
    if (decides[id] && step.op == ir::Op::Parameter) fields.emplace(step.index, step.immediate);
    needs_block_index |=
        decides[id] && step.op == ir::Op::Builtin && static_cast<ir::Builtin>(step.detail) == ir::Builtin::BlockIndex;
  }
  std::vector<std::string> parts;
  for (const auto& [use, value] : inputs.arguments) {
    if ((!use.is_pointer || value == 0) && !kernel.parameters[use.parameter].is_float &&
        fields.contains({use.parameter, use.offset}))
      parts.push_back(fmt::format("{} = {}", ir::parameter_name(kernel, use), value));
  }
  if (parts.size() > kMaxNamedArguments) {
    parts.resize(kMaxNamedArguments);
    parts.emplace_back("... (`--format json` has all)");
  }
  if (needs_block_index && inputs.block_index != std::array<uint32_t, 3>{})
    parts.push_back(fmt::format("blockIdx = ({})", fmt::join(inputs.block_index, ", ")));
  return parts.empty() ? std::string() : fmt::format(" with {}", fmt::join(parts, ", "));
}

}  // namespace

std::string Witness::block_text(size_t side) const {
  std::vector<uint32_t> index;
  for (unsigned axis = 0; axis < 3; ++axis)
    index.push_back(inputs.block_index[axis] + inputs.blocks.coordinate(blocks[side], axis));
  while (index.size() > 1 && inputs.grid.extent[index.size() - 1] == 1) index.pop_back();
  return index.size() == 1 ? std::to_string(index[0]) : fmt::format("({})", fmt::join(index, ", "));
}

void add_witness(Witness witness, Finding& finding) {
  const ir::Shape grid = witness.inputs.grid;
  finding.notes.push_back(fmt::format(
      "{}{} of {} threads", kSeenIn,
      witness.inputs.blocks.threads() > 1 ? fmt::format("a grid of {} blocks", ir::shape_text(grid)) : "a block",
      ir::shape_text(witness.inputs.block)));
  finding.witness = std::move(witness);
}

void name_arguments(const ir::Kernel& kernel, Finding& finding) {
  for (std::string& note : finding.notes) {
    if (note.starts_with(kSeenIn)) note += arguments_text(kernel, finding.witness->inputs, finding);
  }
}

}  // namespace syncprove::diagnose
