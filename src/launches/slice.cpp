#include "launches/slice.h"

#include <algorithm>

namespace syncprove::launches {
namespace {

void add_names(const std::vector<ptx::Operand>& operands, std::vector<std::string_view>& names) {
  for (const ptx::Operand& operand : operands) {
    if (!operand.name.empty() && operand.name[0] != '%') names.push_back(operand.name);
    add_names(operand.parts, names);
  }
}

std::set<std::string_view> reachable(const ptx::Program& program, const std::set<std::string_view>& kernels) {
  std::vector<std::string_view> pending(kernels.begin(), kernels.end());
  const auto add = [&](const std::vector<std::string_view>& names) {
    pending.insert(pending.end(), names.begin(), names.end());
  };
  for (const ptx::Declaration& variable : program.module().variables) add(variable.initializer_names);
  for (const ptx::UnknownText& text : program.module().unknown) add(text.names);
  std::set<std::string_view> found;
  while (!pending.empty()) {
    const ptx::Function* function = program.find_function(pending.back());
    pending.pop_back();
    // A kernel that only device code launches has no recorded launch.
    if (function == nullptr || (function->is_kernel && !kernels.contains(function->name))) continue;
    if (!found.insert(function->name).second) continue;
    for (const ptx::Statement& statement : function->body) add_names(statement.operands, pending);
    for (const ptx::UnknownText& text : function->unknown) add(text.names);
  }
  return found;
}

/// Just past the brace that closes the one at `at`.
size_t end_of_braces(std::string_view text, size_t at) {
  const auto skip_to = [&](std::string_view end) {
    at = std::min(text.find(end, at + 1), text.size()) + end.size() - 1;
  };
  for (int depth = 0; at < text.size(); ++at) {
    const std::string_view next = text.substr(at, 2);
    if (next == "//" || next == "/*") skip_to(next == "//" ? "\n" : "*/");
    if (next[0] == '"') skip_to("\"");
    if (next[0] == '{') ++depth;
    if (next[0] == '}' && --depth == 0) return at + 1;
  }
  return text.size();
}

/// Where the directives before a function's name start, as in `.visible .func (.param .b32 result) name`.
size_t start_of_function(std::string_view text, const ptx::Function& function) {
  size_t at = text.rfind(function.is_kernel ? ".entry" : ".func", function.name.data() - text.data());
  const std::string_view before = text.substr(0, text.substr(0, at).find_last_not_of(" \t\r\n") + 1);
  for (const std::string_view linkage : {".visible", ".weak"}) {
    if (before.ends_with(linkage)) at = before.size() - linkage.size();
  }
  return at;
}

}  // namespace

std::string slice(const ptx::Program& program, const std::set<std::string_view>& kernels) {
  const std::set<std::string_view> kept = reachable(program, kernels);
  const std::string_view text = *program.module().text;
  std::string result;
  size_t at = 0;
  for (const ptx::Function& function : program.module().functions) {
    if (!function.has_body || kept.contains(function.name)) continue;
    result += text.substr(at, std::max(start_of_function(text, function), at) - at);
    at = end_of_braces(text, function.body_begin);
  }
  return result.append(text.substr(at));
}

}  // namespace syncprove::launches
