#include "cli/input.h"

#include <fmt/core.h>
#include <regex.h>

#include <mutex>

#include "ptx/parser.h"
#include "report/sources.h"
#include "support/demangle.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"

namespace syncprove::cli {
namespace {

/// How far from the line that the compiler gives a kernel's name may stand.
constexpr uint32_t kLinesAbove = 3, kLinesBelow = 3;

std::string find_nvcc() {
  if (const char* chosen = std::getenv("CUDACXX"); chosen != nullptr && *chosen != '\0') return chosen;
  return "nvcc";
}

std::string compile(const std::string& path, const Request& request) {
  read_file(path);  // Names a missing file better than nvcc does.
  const ScratchFolder scratch;
  const std::string output = scratch.path() / "out.ptx";
  std::vector<std::string> command{find_nvcc(), "-ptx", "-o", output, path.starts_with('-') ? "./" + path : path};
  const auto has_flag = [&](std::initializer_list<std::string_view> prefixes) {
    return std::any_of(request.compiler_flags.begin(), request.compiler_flags.end(), [&](const std::string& flag) {
      return std::any_of(prefixes.begin(), prefixes.end(),
                         [&](std::string_view prefix) { return flag.starts_with(prefix); });
    });
  };
  if (!has_flag({"-G", "--device-debug"})) command.emplace_back("-lineinfo");
  if (!request.architecture.empty() || !has_flag({"-arch", "--gpu-architecture", "-gencode", "--generate-code"})) {
    command.push_back("-arch=" + (request.architecture.empty() ? "sm_80" : request.architecture));
  }
  command.insert(command.end(), request.compiler_flags.begin(), request.compiler_flags.end());
  try {
    if (const int status = run_program(command); status != 0)
      throw InputError(fmt::format("nvcc failed with status {}", status));
  } catch (const InputError& error) {
    throw InputError(fmt::format("cannot compile {} to PTX: {}", path, error.what()));
  }
  return read_file(output);
}

/// POSIX rather than std::regex, whose matcher overflows the stack on the long names of templates.
class Pattern {
 public:
  explicit Pattern(const std::string& text) {
    std::string posix = text;
    for (size_t at = 0; (at = posix.find("\\d", at)) != std::string::npos;) posix.replace(at, 2, "[0-9]");
    if (const int error = regcomp(&regex_, posix.c_str(), REG_EXTENDED | REG_NOSUB); error != 0) {
      std::array<char, 200> cause{};
      regerror(error, &regex_, cause.data(), cause.size());
      throw InputError(fmt::format("`--kernel {}` is not a regular expression: {}", text, cause.data()));
    }
  }
  ~Pattern() { regfree(&regex_); }
  Pattern(const Pattern&) = delete;
  Pattern& operator=(const Pattern&) = delete;

  bool matches(const std::string& text) const { return regexec(&regex_, text.c_str(), 0, nullptr, 0) == 0; }

 private:
  regex_t regex_{};
};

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

std::string unqualified_name(const std::string& symbol) {
  std::string name = function_name(symbol);
  name = name.substr(0, name.find('<'));
  return name.substr(name.rfind(':') + 1);
}

}  // namespace

std::unique_ptr<ptx::Program> load_program(const std::string& path, const Request& request) {
  const bool is_cuda = path.ends_with(".cu");
  return std::make_unique<ptx::Program>(ptx::parse(is_cuda ? compile(path, request) : read_file(path), path));
}

std::vector<const ptx::Function*> select_kernels(const ptx::Program& program, const Request& request) {
  std::vector<const ptx::Function*> kernels = program.kernels();
  if (request.kernel_pattern.empty()) return kernels;
  const Pattern pattern(request.kernel_pattern);
  std::erase_if(kernels, [&](const ptx::Function* kernel) {
    const std::string name(kernel->name);
    return !pattern.matches(name) && !pattern.matches(function_name(name)) && !pattern.matches(demangle(name));
  });
  return kernels;
}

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

ir::Kernel lower_with_names(const ptx::Program& program, const ptx::Function& function) {
  static std::mutex mutex;
  static report::Sources sources;
  ir::Kernel kernel = program.lower(function);
  const check::Location start = check::locate(kernel, kernel.site);
  // Triton drops and adds parameters, so those of its source do not line up with the kernel's.
  if (start.frames.empty() || start.frames.back().file.ends_with(".py")) return kernel;
  const std::lock_guard lock(mutex);
  const std::string* source = sources.text(start.frames.back().file, program.module().path);
  if (source == nullptr) return kernel;
  const std::vector<std::string> names =
      parameter_names(*source, start.frames.back().line, unqualified_name(kernel.name));
  for (size_t i = 0; names.size() == kernel.parameters.size() && i < names.size(); ++i)
    kernel.parameters[i].source_name = names[i];
  return kernel;
}

}  // namespace syncprove::cli
