#include "project/compilation.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "diagnose/findings.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "support/text.h"

namespace syncprove::project {
namespace {

namespace fs = std::filesystem;

/// Returns the file that it wrote.
std::string run_step(const Compilation& compilation, Words step, const fs::path& scratch) {
  for (std::string& word : step) word = replace_all(word, Compilation::kScratch, scratch.string());
  ProcessSetup setup{compilation.folder, {}, scratch / "errors", false, compilation.variables};
  setup.variables.push_back("TMPDIR=" + scratch.string());
  const int status = run_program(step, setup);
  if (status == 0) return value_after(step, "-o");
  const std::string messages = read_file(setup.errors);
  const bool lacks_header =
      messages.find("No such file") != std::string::npos || messages.find("file not found") != std::string::npos;
  throw InputError(
      fmt::format("{} failed with status {}\n{}{}", fs::path(step[0]).filename().string(), status, messages,
                  lacks_header ? "Give include paths as in `-- -Iinclude`, or take them from a build with `-p`." : ""));
}

std::string key_of(const Compilation& compilation, std::string_view preprocessed, const Roots& roots) {
  Words parts{roots.hide(preprocessed), compilation.version,
              roots.hide(fs::canonical(compilation.folder / ".").string() + "/")};
  for (const Words& step : std::span(compilation.steps).subspan(1)) {
    parts.push_back(
        digest_of_file(find_program(step[0], {.folder = compilation.folder, .variables = compilation.variables})));
    for (const std::string& word : std::span(step).subspan(1)) parts.push_back(roots.hide(word + "/"));
  }
  return digest({parts.begin(), parts.end()});
}

}  // namespace

std::map<std::string, std::string> macros_given(const Compilation& compilation) {
  std::map<std::string, std::string> macros;
  const Words& words = compilation.steps[0];
  for (size_t i = 0; i < words.size(); ++i) {
    const bool defines = words[i].starts_with("-D");
    if (!defines && !words[i].starts_with("-U")) continue;
    const std::string macro = words[i].size() == 2 && i + 1 < words.size() ? words[++i] : words[i].substr(2);
    const size_t equals = macro.find('=');
    const std::string name = macro.substr(0, equals);
    if (name.starts_with("__CUDA") || name.starts_with("__NVCC") || name == "CUDA_DOUBLE_MATH_FUNCTIONS") continue;
    defines ? void(macros[name] = equals == std::string::npos ? "1" : macro.substr(equals + 1))
            : void(macros.erase(name));
  }
  return macros;
}

Compilation with_asserts_switched(Compilation compilation) {
  const bool has_asserts = !macros_given(compilation).contains("NDEBUG");
  compilation.steps[0].emplace_back(has_asserts ? "-DNDEBUG" : "-UNDEBUG");
  return compilation;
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

Roots roots_of(const Compilation& compilation) {
  std::error_code absent;
  const fs::path folder = fs::canonical(compilation.folder / ".", absent),
                 source = fs::canonical(compilation.source_path(), absent).parent_path();
  fs::path common;
  for (auto a = folder.begin(), b = source.begin(); a != folder.end() && b != source.end() && *a == *b; ++a, ++b)
    common /= *a;
  // The toolkit comes first, since a virtual environment may put it inside the project.
  return {{compilation.toolkit, common}};
}

OwnPart preprocess(const Compilation& compilation) {
  const ScratchFolder scratch;
  return OwnPart(read_file(run_step(compilation, compilation.steps[0], scratch.path())));
}

Compiled compile(const Compilation& compilation, Reuse reuse) {
  const ScratchFolder scratch;
  const Roots roots = reuse == Reuse::Anywhere ? roots_of(compilation) : Roots();
  const std::string preprocessed = read_file(run_step(compilation, compilation.steps[0], scratch.path()));
  const std::string key = reuse == Reuse::Never ? "" : key_of(compilation, preprocessed, roots);
  if (const std::optional<std::string> known = key.empty() ? std::nullopt : recall(key))
    return {roots.reveal(*known), OwnPart(preprocessed)};
  std::string product;
  for (const Words& step : std::span(compilation.steps).subspan(1))
    product = run_step(compilation, step, scratch.path());
  Compiled compiled{read_file(product), OwnPart(preprocessed)};
  if (!key.empty()) remember(key, roots.hide(compiled.ptx));
  return compiled;
}

}  // namespace syncprove::project
