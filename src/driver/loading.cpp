#include "driver/loading.h"

#include <fmt/core.h>

#include "project/embedded.h"
#include "report/sources.h"
#include "support/error.h"
#include "support/files.h"

namespace syncprove::driver {
namespace {

namespace fs = std::filesystem;

std::string describe_compile_error(const std::string& path, const InputError& error) {
  return fmt::format("cannot compile {} to PTX: {}", path.empty() ? "it" : path, error.what());
}

std::vector<project::Compilation> compilations_for(const Input& input) {
  try {
    if (input.kind == Input::Kind::Source) read_file(input.path);  // Names the cause better than a compiler does.
    std::vector<project::Compilation> all =
        input.kind == Input::Kind::Source
            ? project::compilations_of(input.path, input.architecture, input.compiler_flags)
            : project::compilations_of(input.command);
    if (all.empty() && input.path.ends_with(".cu")) throw InputError("its command compiles no device code");
    // A command that compiles several files is in a database once for each.
    const auto is_other = [&](const project::Compilation& one) {
      std::error_code absent;
      return !fs::equivalent(one.source_path(), input.path, absent);
    };
    if (input.kind == Input::Kind::Source || input.path.empty() || all.empty()) return all;
    if (std::ranges::all_of(all, is_other))
      throw InputError(fmt::format("its command compiles {} instead", all[0].source_path().string()));
    std::erase_if(all, is_other);
    return all;
  } catch (const InputError& error) {
    throw InputError(describe_compile_error(input.path, error));
  }
}

Loaded compile_each(const Input& input, const fs::path& scratch, project::Reuse reuse) {
  Loaded loaded;
  for (project::Compilation& compilation : compilations_for(input)) {
    const std::string path = input.path.empty() ? report::relative_path(compilation.source_path()) : input.path;
    if (input.path.empty() && input.config->excludes(path)) continue;
    try {
      project::Compiled compiled = project::compile(compilation, reuse);
      const std::string file = scratch / fmt::format("{}.ptx", loaded.modules.size());
      write_scratch_file(file, compiled.ptx);
      const project::Roots roots = project::roots_of(compilation);
      loaded.modules.push_back({path, std::move(compilation), std::move(compiled.own), roots, file, {}, true});
    } catch (const InputError& error) {
      loaded.unchecked.push_back({path, compilation.target, {}, describe_compile_error(path, error)});
    }
  }
  return loaded;
}

/// The PTX of an edited source is out of date, and a verdict on it would pass for one on the source.
Loaded load_recorded(const launches::Module& module) {
  std::string reason = module.reason;
  if (const std::vector<std::string> changed = launches::changed_sources(module); !changed.empty())
    reason = fmt::format("the record is stale, since {} has changed; `syncprove run --record` renews it", changed[0]);
  if (reason.empty()) return {{{.path = module.file, .may_be_cached = true}}};
  Loaded loaded;
  for (const auto& [name, kernel] : module.kernels)
    loaded.unchecked.push_back({module.file, module.target, name, reason});
  if (module.kernels.empty()) loaded.unchecked.push_back({module.file, module.target, {}, reason});
  return loaded;
}

Loaded find_modules(const Input& input, const fs::path& scratch, project::Reuse reuse) {
  if (input.is_compiled()) return compile_each(input, scratch, reuse);
  if (input.kind == Input::Kind::Unreadable) throw InputError(input.failure);
  if (input.kind == Input::Kind::Recorded) return load_recorded(*input.recorded);
  if (input.kind == Input::Kind::Text)
    return {{{input.path, {}, input.text->own, input.text->roots, {}, {}, input.was_found}}};
  if (input.kind == Input::Kind::Ptx)
    return {{{.path = input.path, .ptx_file = input.path, .may_be_cached = input.was_found}}};
  project::Embedded embedded = project::extract_ptx(input.path, scratch);
  Loaded loaded{.unchecked = std::move(embedded.without_ptx)};
  for (const std::string& file : embedded.modules)
    loaded.modules.push_back({.path = input.path, .ptx_file = file, .may_be_cached = true});
  return loaded;
}

}  // namespace

void transfer(project::Archive& archive, Origin& x) {
  archive(x.path, x.compilation, x.own, x.roots.folders, x.ptx_file, x.may_be_cached);
}
void transfer(project::Archive& archive, Loaded& x) { archive(x.modules, x.unchecked); }

Loaded load(const Input& input, const fs::path& scratch, project::Reuse reuse) {
  Loaded loaded = find_modules(input, scratch, reuse);
  for (const Origin& origin : loaded.modules) {
    if (origin.own && origin.own->text.find("(tile_global)") != std::string::npos)
      loaded.unchecked.push_back({origin.path,
                                  origin.compilation ? origin.compilation->target : "",
                                  {},
                                  "its CUDA Tile kernels are not compiled by way of PTX"});
  }
  return loaded;
}

std::optional<std::set<fs::path>> files_read_by(const Input& input) {
  if (input.kind == Input::Kind::Unreadable) return std::nullopt;
  std::set<fs::path> files;
  try {
    for (const auto& one : input.is_compiled() ? compilations_for(input) : std::vector<project::Compilation>()) {
      const project::OwnPart own = project::preprocess(one);
      for (std::error_code absent; const std::string& name : own.files)
        files.insert(fs::canonical(one.folder / name, absent));
    }
  } catch (const InputError&) {
    return std::nullopt;
  }
  return files;
}

std::string read_ptx(const Input& input, const Origin& origin) {
  if (input.recorded != nullptr) return input.recorded->ptx;
  return input.text != nullptr ? input.text->ptx : read_file(origin.ptx_file);
}

}  // namespace syncprove::driver
