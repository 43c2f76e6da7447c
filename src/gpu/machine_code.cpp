#include "gpu/machine_code.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <sstream>

#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "support/tools.h"

namespace syncprove::gpu {
namespace {

constexpr size_t kMaxChangesShown = 8;

std::string assembler() { return environment("SYNCPROVE_PTXAS", "ptxas"); }
std::string disassembler() { return environment("SYNCPROVE_NVDISASM", "nvdisasm"); }

std::string_view between(std::string_view text, std::string_view before, std::string_view after) {
  const size_t start = text.find(before);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + before.size());
  return text.substr(0, after.empty() ? text.size() : text.find(after));
}

unsigned number_in(std::string_view text) {
  unsigned number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

std::string trimmed(std::string_view text) {
  const size_t start = std::min(text.find_first_not_of(" \t\n"), text.size());
  return std::string(text.substr(start, text.find_last_not_of(" \t\n") + 1 - start));
}

/// Runs a tool in a folder that holds its input, and returns what it printed on standard error.
std::string run_tool(std::vector<std::string> command, const ScratchFolder& scratch) {
  const std::string name = command[0];
  command[0] = find_cuda_tool(name);
  if (command[0].empty()) throw InputError(describe_missing_tool(name));
  const int status = run_program(command, {scratch.path(), scratch.path() / "output", scratch.path() / "errors"});
  std::string errors = read_file(scratch.path() / "errors");
  if (status == 0) return errors;
  std::replace(errors.begin(), errors.end(), '\n', ' ');
  throw InputError(fmt::format("{} failed: {}", name, trimmed(errors)));
}

}  // namespace

bool MachineInstruction::synchronizes() const {
  const std::initializer_list<std::string_view> prefixes{"BAR.",    "WARPSYNC",      "DEPBAR", "WARPGROUP.DEPBAR",
                                                         "UCGABAR", "SYNCS.PHASECHK"};
  return std::any_of(prefixes.begin(), prefixes.end(),
                     [&](std::string_view prefix) { return opcode.starts_with(prefix); });
}

bool has_assembler() { return !environment("SYNCPROVE_PTXAS").empty() || !find_cuda_tool(assembler()).empty(); }
bool has_disassembler() {
  return !environment("SYNCPROVE_NVDISASM").empty() || !find_cuda_tool(disassembler()).empty();
}

Assembly assemble(const std::string& ptx, const std::string& architecture, bool with_lines) {
  const ScratchFolder scratch;
  write_file(scratch.path() / "kernel.ptx", ptx);
  std::vector<std::string> command{assembler(), "-v", "-arch=" + architecture, "kernel.ptx", "-o", "kernel.cubin"};
  if (with_lines) command.emplace_back("-lineinfo");
  std::istringstream log(run_tool(std::move(command), scratch));
  Assembly assembly{read_file(scratch.path() / "kernel.cubin")};
  std::string function;
  for (std::string line; std::getline(log, line);) {
    if (const auto name = between(line, "Function properties for ", ""); !name.empty()) function = name;
    if (const auto spills = between(line, "stack frame, ", " bytes spill stores"); !spills.empty())
      assembly.usage[function].spill_bytes = number_in(spills);
    if (const auto name = between(line, "Compiling entry function '", "'"); !name.empty()) function = name;
    if (const auto used = between(line, "Used ", " registers"); !used.empty())
      assembly.usage[function].registers = number_in(used);
    if (line.find("Performance Loss") != std::string::npos || line.find("warning") != std::string::npos)
      assembly.warnings.push_back("ptxas: " + trimmed(between(line, ":", "")));
  }
  return assembly;
}

std::map<std::string, std::vector<MachineInstruction>> disassemble(const std::string& cubin) {
  const ScratchFolder scratch;
  write_file(scratch.path() / "kernel.cubin", cubin);
  run_tool({disassembler(), "--print-code", "--print-line-info-ptx", "kernel.cubin"}, scratch);
  std::istringstream listing(read_file(scratch.path() / "output"));
  std::map<std::string, std::vector<MachineInstruction>> functions;
  std::string function;
  uint32_t ptx_line = 0;
  for (std::string line; std::getline(listing, line);) {
    line = trimmed(line);
    if (line.starts_with(".text.")) function = between(line, ".text.", ":"), ptx_line = 0;
    if (line.starts_with("//## File")) ptx_line = number_in(between(line, "\", line ", ""));
    if (!line.starts_with("/*")) continue;
    MachineInstruction instruction{.text = trimmed(between(line, "*/", ";")), .ptx_line = ptx_line};
    std::istringstream words(instruction.text);
    while (words >> instruction.opcode && (instruction.opcode[0] == '@' || instruction.opcode == "{")) {
    }
    if (!instruction.text.empty() && instruction.opcode != "NOP") functions[function].push_back(std::move(instruction));
  }
  return functions;
}

Mix count_opcodes(const std::vector<MachineInstruction>& code) {
  Mix mix;
  for (const MachineInstruction& instruction : code)
    ++mix[instruction.opcode.substr(0, instruction.synchronizes() ? std::string::npos : instruction.opcode.find('.'))];
  return mix;
}

std::string describe_change(const Mix& before, const Mix& after) {
  std::map<std::string, std::pair<int, int>> counts;
  for (const auto& [opcode, count] : before) counts[opcode].first = count;
  for (const auto& [opcode, count] : after) counts[opcode].second = count;
  std::multimap<int, std::string, std::greater<>> changes;
  for (const auto& [opcode, count] : counts) {
    // Synchronization is what the reader came for.
    const int weight = MachineInstruction{opcode}.synchronizes() ? INT32_MAX : std::abs(count.first - count.second);
    if (count.first != count.second)
      changes.emplace(weight, fmt::format("{} {} to {}", opcode, count.first, count.second));
  }
  std::vector<std::string> parts;
  for (const auto& [weight, text] : changes) {
    if (parts.size() < kMaxChangesShown) parts.push_back(text);
  }
  if (changes.size() > parts.size()) parts.push_back(fmt::format("and {} more", changes.size() - parts.size()));
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace syncprove::gpu
