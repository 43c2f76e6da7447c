#include "driver/inputs.h"

#include <fmt/core.h>

#include "driver/driver.h"
#include "driver/job.h"
#include "driver/launch_flags.h"
#include "project/database.h"
#include "project/embedded.h"
#include "report/sources.h"
#include "support/error.h"

namespace syncprove::driver {
namespace {

namespace fs = std::filesystem;

class Finder {
 public:
  Finder(const Inputs& inputs, bool seeks_left_out) : inputs_(inputs), seeks_left_out_(seeks_left_out) {}

  std::vector<Input> find() {
    for (const std::string& path : inputs_.paths) {
      // A misspelt path is a mistake in the command, and selects nothing.
      if (std::error_code cause; path != "-" && fs::status(path, cause).type() == fs::file_type::not_found)
        throw InputError(fmt::format("cannot read {}: {}", path, cause.message()));
    }
    if (!inputs_.database.empty()) add_database();
    for (const std::string& path : inputs_.database.empty() ? inputs_.paths : std::vector<std::string>()) {
      std::error_code absent;
      path != "-" && fs::is_directory(path, absent) ? add_tree(path, path) : add_file(path, {});
    }
    for (const project::Command& command : inputs_.commands) add_command({}, command);
    for (const Text& text : inputs_.texts)
      add({.kind = Input::Kind::Text, .path = text.name, .was_found = inputs_.is_one_of_many, .text = &text});
    if (inputs_.launches && inputs_.names_no_code() && !inputs_.is_one_of_many) {
      for (const launches::Module& module : inputs_.launches->record.modules)
        add({.kind = Input::Kind::Recorded, .path = module.file, .was_found = true, .recorded = &module});
    }
    return std::move(found_);
  }

  void read_own_config() { config_for("."); }

 private:
  /// The nearest to the input, or failing that to the current folder.
  std::shared_ptr<const project::Config> config_for(const fs::path& input) {
    fs::path path = inputs_.config;
    if (path.empty() && inputs_.finds_config) path = project::find_config(input.parent_path());
    if (path.empty() && inputs_.finds_config) path = project::find_config(".");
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

  bool is_wanted(const std::string& file) {
    const auto holds = [&](const std::string& path) { return lies_in(file, path); };
    return (inputs_.database.empty() || inputs_.paths.empty() || std::ranges::any_of(inputs_.paths, holds)) &&
           !config_for(file)->excludes(file);
  }

  void add(Input input) {
    input.config = config_for(input.path);
    input.launches = inputs_.launches.get();
    const bool is_left_out = input.was_found && !input.path.empty() && !is_wanted(input.path);
    if (is_left_out == seeks_left_out_) found_.push_back(std::move(input));
  }

  void add_failure(const std::string& path, std::string cause) {
    add({.kind = Input::Kind::Unreadable, .path = path, .was_found = true, .failure = std::move(cause)});
  }

  void add_file(const std::string& path, const fs::path& tree) {
    Input input{.path = path, .was_found = !tree.empty()};
    if (!path.ends_with(".ptx") && project::is_binary(path)) input.kind = Input::Kind::Binary;
    if (!path.ends_with(".cu")) return add(std::move(input));
    const std::shared_ptr<const project::Config> config = config_for(path);
    input.kind = Input::Kind::Source;
    input.architecture = inputs_.architecture.empty() ? config->architecture : inputs_.architecture;
    std::vector<std::string>& flags = input.compiler_flags = inputs_.compiler_flags;
    for (const std::string& flag : config->compiler_flags) {
      const bool is_relative = flag.starts_with("-I") && flag.size() > 2;
      flags.push_back(is_relative ? "-I" + (config->folder / flag.substr(2)).string() : flag);
    }
    if (input.was_found) flags.insert(flags.end(), {"-I" + (tree / "include").string(), "-I" + tree.string()});
    add(std::move(input));
  }

  void add_tree(const fs::path& folder, const fs::path& tree) {
    std::set<fs::path> paths;
    std::error_code cause, absent;
    for (fs::directory_iterator at(folder, cause); !cause && at != fs::directory_iterator(); at.increment(cause))
      paths.insert(at->path().lexically_normal());
    if (cause) add_failure(folder, fmt::format("cannot read the folder {}: {}", folder.string(), cause.message()));
    for (const fs::path& path : paths) {
      if (path.filename().string().starts_with('.')) continue;
      const fs::file_type type = fs::status(path, cause).type();
      if (type != fs::file_type::directory && (path.extension() == ".cu" || path.extension() == ".ptx")) {
        add_file(path, tree);
      } else if (type == fs::file_type::none && !fs::is_symlink(path, absent)) {
        add_failure(path, fmt::format("cannot tell what {} holds: {}", path.string(), cause.message()));
      } else if (type == fs::file_type::directory && !fs::is_symlink(path, absent) &&
                 !fs::exists(path / "CMakeCache.txt", absent) && !fs::exists(path / "pyvenv.cfg", absent)) {
        add_tree(path, tree);
      }
    }
  }

  void add_command(const std::string& path, project::Command command) {
    command.words.insert(command.words.end(), inputs_.compiler_flags.begin(), inputs_.compiler_flags.end());
    add({.kind = path.ends_with(".ptx") ? Input::Kind::Ptx : Input::Kind::Command,
         .path = path,
         .was_found = true,
         .command = std::move(command)});
  }

  void add_database() {
    std::vector<project::DatabaseEntry> entries = project::read_database(
        inputs_.database, [&](const std::string& file) { return is_wanted(file) != seeks_left_out_; });
    for (const std::string& path : inputs_.paths) {
      if (std::ranges::none_of(entries, [&](const auto& entry) { return lies_in(entry.file, path); }))
        add_failure(path, fmt::format("{} has no command that compiles it as CUDA", inputs_.database));
    }
    // A tool that records a parallel build lists the files in the order in which they happened to be compiled.
    std::ranges::stable_sort(entries, {}, &project::DatabaseEntry::file);
    for (project::DatabaseEntry& entry : entries) {
      const std::string path = report::relative_path(entry.file);
      if (!entry.failure.empty()) add_failure(path, fmt::format("cannot compile {} to PTX: {}", path, entry.failure));
      for (project::Command& command : entry.commands) add_command(path, std::move(command));
    }
  }

  const Inputs& inputs_;
  const bool seeks_left_out_;
  std::vector<Input> found_;
  std::map<fs::path, std::shared_ptr<const project::Config>> configs_;
};

}  // namespace

std::vector<Input> find_inputs(const Inputs& inputs, bool rewrites_ptx) {
  std::vector<Input> found = Finder(inputs, false).find();
  for (const Input& input : found) {
    const bool may_be_replaced = rewrites_ptx && input.kind == Input::Kind::Ptx;
    if (std::error_code absent; !may_be_replaced && fs::equivalent(input.path, inputs.output, absent))
      throw InputError(fmt::format("`-o {}` would overwrite the input", inputs.output));
  }
  return found;
}

std::vector<Input> find_left_out(const Inputs& inputs) { return Finder(inputs, true).find(); }

void validate(const Inputs& inputs) {
  const KernelFilter filter(inputs.kernel_pattern);
  Finder(inputs, false).read_own_config();
}

std::shared_ptr<const launches::Catalog> read_launches(const std::string& path) {
  return std::make_shared<launches::Catalog>(launches::read_record(path));
}

bool lies_in(const fs::path& path, const fs::path& folder) {
  std::error_code unknown;
  const fs::path relative = fs::relative(path, fs::absolute(folder), unknown);
  return !relative.empty() && *relative.begin() != "..";
}

std::string describe_lack_of_kernels(const Inputs& inputs) {
  const std::string where = !inputs.database.empty()   ? inputs.database
                            : inputs.paths.size() == 1 ? inputs.paths[0]
                            : inputs.texts.size() == 1 ? inputs.texts[0].name
                            : inputs.names_no_code()   ? "the record"
                                                       : "the inputs";
  return inputs.kernel_pattern.empty()
             ? fmt::format("no kernel in {}; a template must be instantiated to be checked", where)
             : fmt::format("no kernel in {} matches `--kernel {}`", where, inputs.kernel_pattern);
}

}  // namespace syncprove::driver
