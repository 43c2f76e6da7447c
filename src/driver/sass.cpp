#include "driver/sass.h"

#include <fmt/core.h>

#include "support/error.h"

namespace syncprove::driver {
namespace {

using report::MachineView;

bool synchronizes(const ptx::Statement& statement) {
  const std::string_view opcode = statement.text;
  return statement.kind == ptx::Statement::Kind::Instruction &&
         (opcode.starts_with("bar") || opcode.find("wait") != std::string_view::npos);
}

/// What selects the flavour of the instructions that a statement became.
std::string remark_on(std::string_view ptx, const std::vector<std::string>& instructions) {
  const auto has = [&](std::string_view text) {
    return std::any_of(instructions.begin(), instructions.end(),
                       [&](const std::string& one) { return one.find(text) != std::string::npos; });
  };
  const bool is_aligned = !ptx.starts_with("barrier") || ptx.find(".aligned") != std::string_view::npos;
  if (has("DEFER_BLOCKING"))
    return "ptxas picks this form for `bar.sync` from sm_80 on, and for `barrier.sync` from sm_90 on";
  if (has("BAR.SYNC")) {
    return is_aligned
               ? "before sm_80, ptxas has only this form"
               : "`barrier.sync` gets the plain form before sm_90; from sm_80 on `bar.sync` gets DEFER_BLOCKING, "
                 "and `opt -O2` switches to it where all threads arrive together";
  }
  if (ptx.starts_with("bar.warp"))
    return instructions.empty() ? "ptxas knows that the warp is converged here" : "the warp may have diverged here";
  return {};
}

MachineView read_view(const Job& job, const MachineCode::Built& built) {
  const ptx::Module& module = job.program->module();
  const std::string name(job.kernel->name);
  const auto code = built.code.find(name);
  const auto usage = built.assembly.usage.find(name);
  if (code == built.code.end() || usage == built.assembly.usage.end())
    throw InputError(fmt::format("`--sass` on {}: the tools show no code for `{}`", module.path, name));
  MachineView view{built.architecture, usage->second.registers, usage->second.spill_bytes,
                   gpu::count_opcodes(code->second)};
  view.warnings = built.assembly.warnings;
  std::map<uint32_t, std::vector<std::string>> by_line;
  for (const gpu::MachineInstruction& instruction : code->second) {
    if (instruction.synchronizes()) by_line[instruction.ptx_line].push_back(instruction.text);
  }
  const ir::Kernel kernel = job.program->lower(*job.kernel);
  std::map<uint32_t, ir::SiteId> sites;
  for (ir::SiteId site = 0; site < kernel.sites.size(); ++site) sites.try_emplace(kernel.sites[site].input_line, site);
  for (const ptx::Function& function : module.functions) {
    for (const ptx::Statement& statement : function.body) {
      const auto site = sites.find(statement.ptx_line);
      if (site == sites.end() || !synchronizes(statement)) continue;
      const auto became = by_line.extract(statement.ptx_line);
      MachineView::Sync sync{diagnose::locate(kernel, site->second), std::string(statement.text)};
      if (!became.empty()) sync.instructions = became.mapped();
      sync.remark = remark_on(sync.ptx, sync.instructions);
      view.synchronization.push_back(std::move(sync));
    }
  }
  for (auto& [line, instructions] : by_line) {
    const auto site = sites.find(line);
    view.synchronization.push_back(
        {site == sites.end() ? diagnose::Location{line} : diagnose::locate(kernel, site->second), "",
         std::move(instructions), "ptxas added this"});
  }
  return view;
}

std::string describe_change(const MachineView& before, const MachineView& after) {
  std::string text;
  const auto add = [&](const std::string& part) { text += part.empty() ? "" : (text.empty() ? "" : "; ") + part; };
  if (before.registers != after.registers) add(fmt::format("registers {} to {}", before.registers, after.registers));
  if (before.spill_bytes != after.spill_bytes)
    add(fmt::format("spilled bytes {} to {}", before.spill_bytes, after.spill_bytes));
  add(gpu::describe_change(before.opcodes, after.opcodes));
  return text.empty() ? "the same registers and opcodes" : text;
}

}  // namespace

void MachineCode::build(const ptx::Module& module, const std::string& architecture) {
  built_ = {architecture.empty() ? std::string(module.target) : architecture};
  try {
    built_.assembly = gpu::assemble(*module.text, built_.architecture, true);
    built_.code = gpu::disassemble(built_.assembly.cubin);
  } catch (const InputError& error) {
    throw InputError(fmt::format("`--sass` on {}: {}", module.path, error.what()));
  }
}

MachineView MachineCode::view_of(const Job& job) {
  MachineView view = read_view(job, built_);
  const auto [first, is_first] = first_by_name_.try_emplace(std::string(job.kernel->name), job.origin->path, view);
  if (is_first) return view;
  view.compared_with = first->second.first;
  view.difference = describe_change(first->second.second, view);
  return view;
}

}  // namespace syncprove::driver
