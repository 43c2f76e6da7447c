#include "driver/lowering.h"

#include "report/sources.h"
#include "source/constant.h"
#include "support/demangle.h"

namespace syncprove::driver {
namespace {

/// How far from the line that the compiler gives a kernel's name may stand.
constexpr uint32_t kLinesAbove = 3, kLinesBelow = 3;

bool is_name_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// The last name outside brackets in each item of the list that starts at `at`, before any default value.
std::vector<std::string> split_parameters(std::string_view text, size_t at) {
  std::vector<std::string> names(1);
  bool in_default = false;
  for (int depth = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (text.substr(at, 2) == "//" || text.substr(at, 2) == "/*") {
      const bool is_block = text[at + 1] == '*';
      at = std::min(text.find(is_block ? "*/" : "\n", at + 2), text.size()) + (is_block ? 1 : 0);
    } else if (c == '#') {
      return {};
    } else if (c == '(' || c == '<' || c == '[' || c == '{') {
      ++depth;
    } else if (c == ')' || c == '>' || c == ']' || c == '}') {
      if (--depth < 0) return names;
    } else if (depth == 0 && (c == ',' || c == '=')) {
      in_default = c == '=';
      if (c == ',') names.emplace_back();
    } else if (depth == 0 && !in_default && is_name_character(c)) {
      if (!is_name_character(text[at - 1])) names.back().clear();
      names.back() += c;
    }
  }
  return {};
}

/// The names in the parameter list of the function `name` that is defined at about `line`; empty if there is none.
std::vector<std::string> parameter_names(std::string_view source, uint32_t line, std::string_view name) {
  for (uint32_t distance = 0; distance <= kLinesAbove + kLinesBelow; ++distance) {
    const uint32_t number = distance <= kLinesBelow ? line + distance : line - (distance - kLinesBelow);
    const auto text = number <= line + kLinesBelow ? report::line_of(source, number) : std::nullopt;
    for (size_t at = text ? text->find(name) : std::string_view::npos; at != std::string_view::npos;
         at = text->find(name, at + 1)) {
      const size_t open = source.find_first_not_of(" \t\r\n", text->data() - source.data() + at + name.size());
      if ((at == 0 || !is_name_character((*text)[at - 1])) && open < source.size() && source[open] == '(')
        return split_parameters(source, open + 1);
    }
  }
  return {};
}

}  // namespace

ir::Kernel lower_with_names(const ptx::Program& program, const ptx::Function& function) {
  ir::Kernel kernel = program.lower(function);
  const diagnose::Location start = diagnose::locate(kernel, kernel.site);
  // Triton drops and adds parameters, so those of its source do not line up with the kernel's.
  if (start.frames.empty() || start.frames.back().file.ends_with(".py")) return kernel;
  report::Sources sources;
  const std::string* source = sources.text(start.frames.back().file, program.module().path);
  if (source == nullptr) return kernel;
  const std::vector<std::string> names =
      parameter_names(*source, start.frames.back().line, source::Instantiation(function_name(kernel.name)).name);
  for (size_t i = 0; names.size() == kernel.parameters.size() && i < names.size(); ++i)
    kernel.parameters[i].source_name = names[i];
  return kernel;
}

}  // namespace syncprove::driver
