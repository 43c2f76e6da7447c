#include "project/compilation.h"

#include <fmt/core.h>

#include <algorithm>
#include <regex>
#include <sstream>

#include "diagnose/findings.h"
#include "project/cache.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"

namespace syncprove::project {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr const char* kDefaultArchitecture = "sm_80";
constexpr int kMaxOptionFiles = 64;

bool is_any(std::string_view word, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), word) != names.end();
}

bool has_flag(const Words& flags, std::initializer_list<std::string_view> names) {
  return std::any_of(flags.begin(), flags.end(),
                     [&](const std::string& flag) { return is_any(flag.substr(0, flag.find('=')), names); });
}

/// Takes an nvcc command apart, and keeps the flags that decide what the device code is.
class CommandReader {
 public:
  CommandReader(Words words, fs::path folder) : words_(std::move(words)), folder_(std::move(folder)) {
    for (; at_ < words_.size(); ++at_) read_word();
    std::erase_if(sources, [&](const std::string& path) {
      return !path.ends_with(".cu") && (!is_cuda_ || is_any(fs::path(path).extension().string(), {".o", ".a", ".so"}));
    });
  }

  Words flags, sources;
  std::set<std::string> architectures;
  bool makes_code = true;

 private:
  /// After `=`, or in the next word.
  std::string value() {
    const size_t equals = words_[at_].find('=');
    return equals != std::string::npos ? words_[at_].substr(equals + 1) : ++at_ < words_.size() ? words_[at_] : "";
  }

  void read_word() {
    const std::string word = words_[at_], name = word.substr(0, word.find('='));
    if (!word.starts_with('-')) {
      sources.push_back(word);
    } else if (is_any(name, {"--options-file", "-optf"})) {
      if (++option_files_ > kMaxOptionFiles) throw InputError("its options files include each other");
      const Words more = split_words(read_file(folder_ / value()));
      words_.insert(words_.begin() + static_cast<ptrdiff_t>(at_) + 1, more.begin(), more.end());
    } else if (is_any(name, {"-arch", "--gpu-architecture", "-gencode", "--generate-code"})) {
      add_architecture(value());
    } else if (is_any(name, {"-o", "--output-file", "-odir", "--output-directory", "-MF", "--dependency-output", "-MT",
                             "--dependency-target-name", "-code", "--gpu-code", "-keep-dir", "--keep-dir", "-t",
                             "--threads", "-time", "--time"})) {
      value();
    } else if (is_any(name, {"-dc", "--device-c", "-dlto", "--dlink-time-opt"})) {
      flags.emplace_back("-rdc=true");
    } else if (is_any(name, {"-E", "--preprocess", "-M", "--generate-dependencies", "-MM",
                             "--generate-nonsystem-dependencies", "-dryrun", "--dryrun"})) {
      makes_code = false;
    } else if (takes_value(name)) {
      const std::string given = value();
      is_cuda_ |= is_any(name, {"-x", "--x"}) && given == "cu";
      flags.insert(flags.end(), {name, given});
    } else if (!is_any(name, {"-c",
                              "--compile",
                              "-dw",
                              "--device-w",
                              "-ptx",
                              "--ptx",
                              "-cubin",
                              "--cubin",
                              "-fatbin",
                              "--fatbin",
                              "-lib",
                              "--lib",
                              "-run",
                              "--run",
                              "-MD",
                              "-MMD",
                              "-MP",
                              "--generate-dependencies-with-compile",
                              "--generate-nonsystem-dependencies-with-compile",
                              "-keep",
                              "--keep",
                              "-save-temps",
                              "--save-temps"})) {
      flags.push_back(word);
    }
  }

  static bool takes_value(const std::string& name) {
    return (name.starts_with("-X") && name.size() > 2) || name.ends_with("-options") ||
           is_any(name, {"-x",
                         "--x",
                         "-I",
                         "--include-path",
                         "-isystem",
                         "--system-include",
                         "-include",
                         "--pre-include",
                         "-D",
                         "--define-macro",
                         "-U",
                         "--undefine-macro",
                         "-L",
                         "--library-path",
                         "-l",
                         "--library",
                         "-ccbin",
                         "--compiler-bindir",
                         "-std",
                         "--std",
                         "-rdc",
                         "--relocatable-device-code",
                         "-Werror",
                         "--Werror",
                         "-diag-suppress",
                         "--diag-suppress",
                         "-diag-error",
                         "--diag-error",
                         "-diag-warn",
                         "--diag-warn",
                         "-maxrregcount",
                         "--maxrregcount",
                         "-cudart",
                         "--cudart",
                         "-default-stream",
                         "--default-stream",
                         "-split-compile",
                         "--split-compile",
                         "-O",
                         "--optimize",
                         "-ftz",
                         "--ftz",
                         "-fmad",
                         "--fmad",
                         "-m",
                         "--machine"});
  }

  /// `sm_80`, or `arch=compute_80,code=...`. For `all` the default stands in.
  void add_architecture(const std::string& text) {
    const size_t field = text.find("arch="), number = text.find('_', field == std::string::npos ? 0 : field);
    if (text == "native") architectures.insert(text);
    if (number != std::string::npos)
      architectures.insert("sm" + text.substr(number, text.find_first_of(",\"", number) - number));
  }

  Words words_;
  fs::path folder_;
  size_t at_ = 0;
  int option_files_ = 0;
  bool is_cuda_ = false;
};

/// nvcc puts paths between double quotes in commands for a shell, which runs what `$(...)` and backticks hold. So a
/// source with such a path is included from a file with a plain one.
std::string path_for_nvcc(const Compilation& compilation, const fs::path& scratch) {
  const std::string& source = compilation.source;
  const std::string whole = fs::absolute(compilation.folder / source);
  const auto refuse = [](std::string_view path) {
    throw InputError(fmt::format("nvcc's shell would take part of the path `{}` for a command; rename it", path));
  };
  // In these nvcc escapes a `$` itself.
  for (const std::string& flag : compilation.flags) {
    if (flag.starts_with("-I") && !flag.starts_with("-I\"") && flag.find_first_of("`\"") != std::string::npos)
      refuse(flag.substr(2));
  }
  if (whole.find_first_of("\"\n") != std::string::npos) refuse(whole);
  if ((whole + fs::weakly_canonical(whole).string()).find_first_of("$`\\\"") == std::string::npos)
    return source.starts_with('-') ? "./" + source : source;
  const fs::path plain = fs::absolute(scratch / "source.cu");
  write_file(plain, fmt::format("#include \"{}\"\n", whole));
  return plain;
}

std::string run_nvcc(const Compilation& compilation, const char* mode) {
  const ScratchFolder scratch;
  const std::string output = fs::absolute(scratch.path() / "output"), errors = fs::absolute(scratch.path() / "errors");
  const std::string& source = compilation.source;
  Words command{compilation.compiler, mode, "-o", output, path_for_nvcc(compilation, scratch.path()), "-w"};
  if (!has_flag(compilation.flags, {"-G", "--device-debug"})) command.emplace_back("-lineinfo");
  command.insert(command.end(), compilation.flags.begin(), compilation.flags.end());

  try {
    if (const int status = run_program(command, {.folder = compilation.folder, .errors = errors}); status != 0) {
      const std::string messages = read_file(errors);
      const bool lacks_header = messages.find("No such file") != std::string::npos;
      throw InputError(fmt::format(
          "nvcc failed with status {}\n{}{}", status, messages,
          lacks_header ? "Give include paths as in `-- -Iinclude`, or take them from a build with `-p`." : ""));
    }
    return read_file(output);
  } catch (const InputError& error) {
    throw InputError(fmt::format("cannot compile {} to PTX: {}", source, error.what()));
  }
}

}  // namespace

Compilation plain_compilation(const std::string& source, const std::string& architecture, Words flags) {
  if (!architecture.empty() || !has_flag(flags, {"-arch", "--gpu-architecture", "-gencode", "--generate-code"}))
    flags.insert(flags.begin(), "-arch=" + (architecture.empty() ? kDefaultArchitecture : architecture));
  return {environment("CUDACXX", "nvcc"), source, std::move(flags)};
}

std::map<std::string, std::string> macros_given(const Compilation& compilation) {
  std::map<std::string, std::string> macros;
  const std::vector<std::string>& flags = compilation.flags;
  for (size_t i = 0; i < flags.size(); ++i) {
    for (const std::string_view name : {"-D", "--define-macro"}) {
      if (!flags[i].starts_with(name)) continue;
      const bool is_apart = flags[i] == name && i + 1 < flags.size();
      std::istringstream list(is_apart ? flags[++i]
                                       : flags[i].substr(name.size() + (flags[i][name.size()] == '=' ? 1 : 0)));
      for (std::string macro; std::getline(list, macro, ',');) {
        const size_t equals = macro.find('=');
        macros[macro.substr(0, equals)] = equals == std::string::npos ? "1" : macro.substr(equals + 1);
      }
      break;
    }
  }
  return macros;
}

Compilation with_asserts_switched(Compilation compilation) {
  // nvcc applies `-U` before every `-D`, so the definition is renamed instead.
  const std::regex definition("(^|-D|[,=])NDEBUG($|[,=])");
  const std::vector<std::string> given = compilation.flags;
  for (std::string& flag : compilation.flags) flag = std::regex_replace(flag, definition, "$1NDEBUG_IS_OFF$2");
  if (compilation.flags == given) compilation.flags.emplace_back("-DNDEBUG");
  return compilation;
}

bool is_nvcc(const std::string& program) {
  const std::string name = fs::path(program).filename();
  return !program.starts_with('-') &&
         (name == "nvcc" ||
          (name.starts_with("nvcc-") && name.find_first_not_of("0123456789.", 5) == std::string::npos));
}

std::vector<Compilation> compilations_of(const Words& command, const fs::path& folder) {
  auto compiler = std::find_if(command.begin(), command.end(), is_nvcc);
  if (compiler == command.end()) return {};
  while (compiler + 1 != command.end() && is_nvcc(compiler[1])) ++compiler;
  CommandReader reader({compiler + 1, command.end()}, folder);
  if (reader.architectures.empty()) reader.architectures.insert(kDefaultArchitecture);
  std::vector<Compilation> compilations;
  for (const std::string& source : reader.makes_code ? reader.sources : Words()) {
    for (const std::string& architecture : reader.architectures) {
      compilations.push_back({*compiler, (folder / source).lexically_normal(), reader.flags, folder});
      compilations.back().flags.push_back("-arch=" + architecture);
    }
  }
  return compilations;
}

OwnPart::OwnPart(std::string_view preprocessed) {
  std::set<std::string_view> foreign;
  bool is_own = false;
  while (!preprocessed.empty()) {
    // A part runs from one line marker, `# 12 "file" flags`, to the next.
    const std::string_view part = preprocessed.substr(0, preprocessed.find("\n# "));
    preprocessed.remove_prefix(std::min(part.size() + 1, preprocessed.size()));
    const std::string_view marker = part.substr(0, part.find('\n'));
    const size_t open = marker.find('"'), close = marker.rfind('"');
    if (open < close) {
      const std::string_view file = marker.substr(open + 1, close - open - 1);
      if (!foreign.contains(file) && (marker.substr(close).starts_with("\" 1 3") || file.starts_with('<') ||
                                      diagnose::Frame{std::string(file)}.is_library()))
        foreign.insert(file);
      is_own = !foreign.contains(file);
      if (is_own) files.emplace(file);
    }
    if (is_own) text.append(part.substr(marker.size())).push_back('\n');
  }
}

Compiled compile(const Compilation& compilation, bool use_cache) {
  const std::string preprocessed = run_nvcc(compilation, "-E");
  Compiled compiled{{}, OwnPart(preprocessed)};
  const std::string compiler = program_identity(find_program(compilation.compiler));
  const std::string folder = fs::absolute(compilation.folder / "."),
                    added = environment("NVCC_PREPEND_FLAGS") + environment("NVCC_APPEND_FLAGS");
  std::vector<std::string_view> inputs{preprocessed, compiler, folder, added};
  inputs.insert(inputs.end(), compilation.flags.begin(), compilation.flags.end());
  const std::string key = digest(inputs);
  const std::optional<std::string> known = use_cache ? recall(key) : std::nullopt;
  compiled.ptx = known ? *known : run_nvcc(compilation, "-ptx");
  if (use_cache && !known) remember(key, compiled.ptx);
  return compiled;
}

std::string compile_trial(const Compilation& compilation) { return run_nvcc(compilation, "-ptx"); }

}  // namespace syncprove::project
