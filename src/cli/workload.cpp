#include "cli/workload.h"

#include <fmt/core.h>

#include "cli/input.h"
#include "cli/progress.h"
#include "ir/print.h"
#include "project/cache.h"
#include "project/database.h"
#include "project/embedded.h"
#include "ptx/parser.h"
#include "report/sources.h"
#include "source/launch_sites.h"
#include "support/demangle.h"
#include "support/error.h"
#include "support/files.h"
#include "support/parallel.h"

namespace syncprove::cli {
namespace {

namespace fs = std::filesystem;

/// Turns the paths of a request into single inputs.
class Finder {
 public:
  explicit Finder(const Request& request) : request_(request) {}

  std::vector<Origin> find(std::vector<std::string>& unchecked) {
    if (!request_.database.empty()) add_database(unchecked);
    for (const std::string& path : request_.database.empty() ? request_.paths : std::vector<std::string>()) {
      std::error_code absent;
      path != "-" && fs::is_directory(path, absent) ? add_tree(path) : add_file(path, {});
    }
    return std::move(origins_);
  }

  /// The nearest to the input, or failing that to the current folder.
  std::shared_ptr<const project::Config> config_for(const fs::path& input) {
    fs::path path = request_.config;
    if (path.empty() && request_.finds_config) path = project::find_config(input.parent_path());
    if (path.empty() && request_.finds_config) path = project::find_config(".");
    auto& config = configs_[path];
    if (config) return config;
    config = path.empty() ? std::make_shared<project::Config>() : std::make_shared<project::Config>(path);
    for (const project::Config::Kernels& table : config->kernels) {
      try {
        options_from(project::with_sample_values(table.flags));
      } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", table.place, error.what()));
      }
    }
    return config;
  }

 private:
  void add_file(const std::string& path, const fs::path& tree) {
    Origin origin{.path = path, .was_found = !tree.empty(), .may_be_cached = !tree.empty(), .config = config_for(path)};
    const project::Config& config = *origin.config;
    if (origin.was_found && config.excludes(path)) return;
    if (path.ends_with(".cu")) {
      std::vector<std::string> flags = request_.compiler_flags;
      for (const std::string& flag : config.compiler_flags) {
        const bool is_relative = flag.starts_with("-I") && flag.size() > 2;
        flags.push_back(is_relative ? "-I" + (config.folder / flag.substr(2)).string() : flag);
      }
      if (origin.was_found) flags.insert(flags.end(), {"-I" + (tree / "include").string(), "-I" + tree.string()});
      origin.compilation = project::plain_compilation(
          path, request_.architecture.empty() ? config.architecture : request_.architecture, std::move(flags));
    }
    origins_.push_back(std::move(origin));
  }

  void add_tree(const fs::path& tree) {
    std::set<fs::path> files;
    try {
      for (auto at = fs::recursive_directory_iterator(tree); at != fs::recursive_directory_iterator(); ++at) {
        const fs::path& path = at->path();
        std::error_code absent;
        if (path.filename().string().starts_with('.') || fs::exists(path / "CMakeCache.txt", absent) ||
            fs::exists(path / "pyvenv.cfg", absent)) {
          at.disable_recursion_pending();
        } else if ((path.extension() == ".cu" || (path.extension() == ".ptx" && !request_.edits_source())) &&
                   !at->is_directory(absent)) {
          files.insert(path.lexically_normal());
        }
      }
    } catch (const fs::filesystem_error& error) {
      throw InputError(fmt::format("cannot read all of {}: {}", tree.string(), error.code().message()));
    }
    for (const fs::path& file : files) add_file(file, tree);
  }

  /// Paths narrow the database to the files in them.
  bool is_wanted(const fs::path& file) {
    const auto holds = [&](const std::string& path) {
      std::error_code unknown;
      const fs::path relative = fs::relative(file, fs::absolute(path), unknown);
      return !relative.empty() && *relative.begin() != "..";
    };
    return !config_for(file)->excludes(file) &&
           (request_.paths.empty() || std::any_of(request_.paths.begin(), request_.paths.end(), holds));
  }

  void add_database(std::vector<std::string>& unchecked) {
    project::Database database = project::read_database(request_.database);
    for (const auto& [file, reason] : database.unusable) {
      if (is_wanted(file)) unchecked.push_back(fmt::format("{}: {}", report::relative_path(file), reason));
    }
    for (project::Compilation& compilation : database.compilations) {
      const std::string file = compilation.source;
      compilation.flags.insert(compilation.flags.end(), request_.compiler_flags.begin(), request_.compiler_flags.end());
      if (is_wanted(file))
        origins_.push_back({report::relative_path(file), std::move(compilation), {}, true, true, config_for(file)});
    }
  }

  const Request& request_;
  std::vector<Origin> origins_;
  std::map<fs::path, std::shared_ptr<const project::Config>> configs_;
};

struct Loaded {
  std::vector<std::unique_ptr<ptx::Program>> programs;
  std::string unchecked;
};

Loaded load(Origin& origin, const Request& request) {
  Loaded loaded;
  std::vector<std::string> texts;
  if (origin.compilation) {
    read_file(origin.compilation->source);  // Names a missing file better than nvcc does.
    project::Compiled compiled = project::compile(*origin.compilation, request.uses_cache);
    origin.own = std::move(compiled.own);
    origin.may_be_cached = true;
    texts.push_back(std::move(compiled.ptx));
  } else if (!origin.path.ends_with(".ptx") && project::is_binary(origin.path)) {
    if (request.rewrites()) throw InputError(fmt::format("{} is a binary file, which cannot be edited", origin.path));
    project::Embedded embedded = project::extract_ptx(origin.path);
    origin.may_be_cached = true;
    texts = std::move(embedded.modules);
    if (const auto& missing = embedded.kernels_without_ptx; !missing.empty())
      loaded.unchecked = fmt::format("{}: it holds no PTX for {} of its kernels, such as `{}`", origin.path,
                                     missing.size(), function_name(missing[0]));
  } else {
    texts.push_back(read_file(origin.path));
  }
  for (std::string& text : texts)
    loaded.programs.push_back(std::make_unique<ptx::Program>(ptx::parse(std::move(text), origin.path)));
  return loaded;
}

/// The text in which to look for launches. Without a translation unit, it is that of the files that the PTX names.
std::string host_text(const Origin& origin, const ptx::Module& module) {
  std::string text = origin.own ? origin.own->text : "";
  report::Sources sources;
  for (auto file = module.files.rbegin(); !origin.own && file != module.files.rend(); ++file) {
    const std::string* source =
        diagnose::Frame{file->second}.is_library() ? nullptr : sources.text(file->second, module.path);
    if (source != nullptr) text.append(*source).push_back('\n');
  }
  return text.find("<<<") == std::string::npos ? "" : text;
}

}  // namespace

Workload::Workload(const Request& request) {
  std::vector<Origin> inputs = Finder(request).find(unchecked);
  std::vector<Loaded> loaded(inputs.size());
  {
    Progress progress;
    parallel_for(inputs.size(), request.jobs, [&](size_t i) {
      progress.show(fmt::format("[{}/{}] reading {}", i + 1, inputs.size(), inputs[i].path));
      try {
        loaded[i] = load(inputs[i], request);
      } catch (const InputError& error) {
        // An edit must hold for all that is in view, and what cannot be read may share the edited header.
        if (!inputs[i].was_found || request.rewrites()) throw;
        loaded[i].unchecked = error.what();
      }
    });
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!loaded[i].unchecked.empty()) unchecked.push_back(loaded[i].unchecked);
    for (auto& program : loaded[i].programs) {
      programs.push_back(std::move(program));
      origins.push_back(std::make_unique<Origin>(inputs[i]));
      add_jobs(request, programs.size() - 1);
    }
  }
  require_kernels(request);
}

Workload::Workload(const Request& request, Origin origin, std::string text) {
  origin.config = Finder(request).config_for(origin.path);
  if (origin.was_found && origin.config->excludes(origin.path)) return;
  programs.push_back(std::make_unique<ptx::Program>(ptx::parse(std::move(text), origin.path)));
  origins.push_back(std::make_unique<Origin>(std::move(origin)));
  add_jobs(request, 0);
}

void Workload::require_kernels(const Request& request) const {
  if (!jobs.empty()) return;
  if (!unchecked.empty()) throw InputError(unchecked[0]);
  const std::string where = !request.database.empty()   ? request.database
                            : request.paths.size() == 1 ? request.paths[0]
                                                        : "the inputs";
  throw InputError(request.kernel_pattern.empty()
                       ? fmt::format("no kernel in {}; a template must be instantiated to be checked", where)
                       : fmt::format("no kernel in {} matches `--kernel {}`", where, request.kernel_pattern));
}

void Workload::add_jobs(const Request& request, size_t module) {
  const ptx::Program& program = *programs[module];
  const Origin& origin = *origins[module];
  const std::vector<const ptx::Function*> selected = select_kernels(program, request);
  const std::string module_key =
      origin.may_be_cached && request.uses_cache
          ? project::digest({project::program_identity("/proc/self/exe"), *program.module().text})
          : "";
  std::optional<source::LaunchSites> sites;
  for (const ptx::Function* kernel : request.edits_source() ? program.kernels() : selected) {
    const std::string name(kernel->name);
    const bool is_selected =
        !request.edits_source() || std::find(selected.begin(), selected.end(), kernel) != selected.end();
    project::LaunchFlags flags = origin.config->flags_for(name, origin.path);
    if (is_selected) project::overlay(flags, request.launch_flags);
    Job job{&program, kernel, options_from(flags), &origin, module_key};
    if (job.options.blocks.empty() && !kernel->reqntid) {
      if (!sites) sites.emplace(host_text(origin, program.module()));
      job.options.launched_blocks = sites->shapes_of(source::Instantiation(function_name(name)));
      for (const ir::Shape shape : job.options.launched_blocks) flags["launched"].push_back(ir::shape_flag(shape));
    }
    for (const auto& [flag, values] : module_key.empty() ? project::LaunchFlags() : flags) {
      std::vector<std::string_view> parts{job.cache_key, flag};
      parts.insert(parts.end(), values.begin(), values.end());
      job.cache_key = project::digest(parts);
    }
    (is_selected ? jobs : bystanders).push_back(std::move(job));
  }
}

ir::Kernel lower_edited(const Job& job, std::string text) {
  const ptx::Program edited(ptx::parse(std::move(text), job.program->module().path));
  return lower_with_names(edited, *edited.find_function(job.kernel->name));
}

}  // namespace syncprove::cli
