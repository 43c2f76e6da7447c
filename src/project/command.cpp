#include "project/command.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/error.h"
#include "support/files.h"
#include "support/pattern.h"
#include "support/process.h"
#include "support/shell.h"

namespace syncprove::project {
namespace {

namespace fs = std::filesystem;
using Compiler = Command::Compiler;

bool is_one_of(const std::string& program, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, fs::path(program).filename().string()) != names.end();
}

bool is_assignment(const std::string& word) {
  static const Pattern kAssignment("^[A-Za-z_][A-Za-z0-9_]*=", "");
  return kAssignment.occurs_in(word);
}

/// The first word that names a compiler, and is not the value of an option.
Words::const_iterator find_compiler(const Words& words) {
  for (auto at = words.begin(); at != words.end(); ++at) {
    const bool is_value = at != words.begin() && at[-1].starts_with('-') && at[-1] != "--";
    if (!is_value && !is_assignment(*at) && compiler_named(*at)) return at;
  }
  return words.end();
}

/// Caches and distributors would only get in the way of a dry run. Any other launcher may change the options, so it
/// stays.
void drop_launchers(Command& command) {
  Words& words = command.words;
  while (words.size() > 1) {
    if (is_assignment(words[0])) {
      command.variables.push_back(words[0]);
    } else if (is_one_of(words[0], {"cmake"}) && words.size() > 4 && words[1] == "-E" && words[2] == "chdir") {
      command.folder /= words[3];
      words.erase(words.begin(), words.begin() + 3);
    } else if (is_one_of(words[0], {"env"}) && words.size() > 3 && (words[1] == "-C" || words[1] == "--chdir")) {
      command.folder /= words[2];
      words.erase(words.begin(), words.begin() + 2);
    } else if (is_one_of(words[0], {"env"}) && words.size() > 2 && words[1].starts_with("--chdir=")) {
      command.folder /= words[1].substr(words[1].find('=') + 1);
      words.erase(words.begin());
    } else if (is_one_of(words[0], {"syncprove"}) && words[1] == "nvcc" && words.size() > 2 &&
               !words[2].starts_with('-') && !fs::path(words[2]).extension().string().starts_with(".c")) {
      words.erase(words.begin());
    } else if (words[1].starts_with('-') || !is_one_of(words[0], {"env", "time", "exec", "ccache", "sccache",
                                                                  "buildcache", "distcc", "icecc", "syncprove"})) {
      break;
    }
    words.erase(words.begin());
  }
  // As in `cmake -E env CPATH=... nvcc`. The compiler's steps need these too.
  if (const auto compiler = find_compiler(words); compiler != words.end())
    std::copy_if(words.cbegin(), compiler, std::back_inserter(command.variables), is_assignment);
}

bool has_word(const Words& words, const Pattern& pattern) {
  for (size_t i = 0; i < words.size(); ++i) {
    if (pattern.occurs_in(words[i] + " " + (i + 1 < words.size() ? words[i + 1] : ""))) return true;
  }
  return false;
}

bool has_nvcc_options(const Words& words) {
  static const Pattern kOptions(
      "^(-arch[= ](sm_|compute_|lto_|native|all)|-gencode|--generate-code|--gpu-architecture|-x[= ]?cu |--expt-|"
      "-expt-|--?extended-lambda|--options-file|-optf|-Xcompiler|-Xptxas|-ccbin)",
      "");
  return has_word(words, kOptions);
}

bool has_clang_cuda_options(const Words& words) {
  static const Pattern kOptions("^(-x ?cuda|--language[= ]cuda|--cuda-|--offload-arch=sm_|-cuda )", "");
  return has_word(words, kOptions);
}

}  // namespace

std::optional<Compiler> compiler_named(const std::string& program) {
  static const Pattern kWrapper("nvcc[-_]wrapper(\\.sh)?", ""), kClang("(.*-)?clang(\\+\\+)?(-[0-9.]+)?", "");
  const std::string name = fs::path(program).filename();
  if (program.starts_with('-')) return std::nullopt;
  if (is_nvcc(program) || kWrapper.matches_all_of(name)) return Compiler::Nvcc;
  return kClang.matches_all_of(name) ? std::optional(Compiler::Clang) : std::nullopt;
}

bool is_nvcc(const std::string& program) {
  static const Pattern kNvcc("nvcc(-[0-9.]+)?", "");
  return !program.starts_with('-') && kNvcc.matches_all_of(fs::path(program).filename());
}

std::optional<Compiler> CommandReader::identify(const Command& command) {
  if (const auto named = find_compiler(command.words); named != command.words.end()) return compiler_named(*named);
  ProcessSetup setup{.folder = command.folder, .variables = command.variables};
  const std::string program = find_program(command.words[0], setup);
  if (const auto known = known_.find(program); known != known_.end()) return known->second;
  const ScratchFolder scratch;
  setup.output = scratch.path() / "output";
  setup.errors = "/dev/null";
  run_program({command.words[0], "--version"}, setup);
  const std::string version = read_file(setup.output);
  return known_[program] = version.find("Cuda compiler driver") != std::string::npos ? std::optional(Compiler::Nvcc)
                           : version.find("clang version") != std::string::npos      ? std::optional(Compiler::Clang)
                                                                                     : std::nullopt;
}

/// Only a shell's own commands can change where and how the later ones run.
void CommandReader::add_step(Step step, Step& shell, std::vector<Step>& steps) {
  drop_launchers(step.command);
  const Words& words = step.command.words;
  if (words.empty()) return;
  if (words[0] == "cd" && words.size() == 2) {
    shell.command.folder /= words[1];
    shell.obstacle = step.obstacle;
  } else if (words[0] == "export" || std::ranges::all_of(words, is_assignment)) {
    shell.command.variables = step.command.variables;
    std::ranges::copy_if(words, std::back_inserter(shell.command.variables), is_assignment);
    shell.obstacle = step.obstacle;
  } else if (is_one_of(words[0], {"sh", "bash", "dash"}) && words.size() == 3 && words[1] == "-c") {
    split_line(words[2], {{.folder = step.command.folder, .variables = step.command.variables}, step.obstacle}, steps);
  } else if (is_one_of(words[0], {".", "source", "eval", "unset", "cd", "pushd", "popd", "module", "if", "for"})) {
    shell.obstacle = fmt::format("only a shell can tell what its `{}` does", words[0]);
  } else {
    steps.push_back(std::move(step));
  }
}

void CommandReader::split_line(const std::string& line, Step shell, std::vector<Step>& steps) {
  std::vector<ShellWord> words = scan_shell_line(line);
  words.push_back({";", true});
  std::vector<Step> outer_shells;
  Step step = shell;
  for (size_t i = 0; i < words.size(); ++i) {
    const ShellWord& word = words[i];
    if (!word.is_operator) {
      step.command.words.push_back(word.text);
      if (word.expands) step.obstacle = fmt::format("only a shell can tell what its `{}` stands for", word.text);
    } else if (word.text.find_first_of("<>") != std::string::npos) {
      i += words[i + 1].is_operator ? 0 : 1;
    } else {
      add_step(std::move(step), shell, steps);
      if (word.text == "(") outer_shells.push_back(shell);
      if (word.text == ")") {
        shell = std::move(outer_shells.back());
        outer_shells.pop_back();
      }
      step = shell;
    }
  }
}

std::vector<Command> CommandReader::select(std::vector<Step> steps, const std::string& file) {
  const auto lacks_compiler = [](const Step& step) {
    return find_compiler(step.command.words) == step.command.words.end();
  };
  if (!std::ranges::all_of(steps, lacks_compiler)) std::erase_if(steps, lacks_compiler);
  std::vector<Command> commands;
  for (Step& step : steps) {
    const Words& words = step.command.words;
    const auto is_file = [&](const std::string& word) {
      return file.empty() ? word.ends_with(".cu") : fs::path(word).filename() == fs::path(file).filename();
    };
    const bool names_file = std::ranges::any_of(words, is_file);
    const bool is_cuda = (names_file && (file.empty() || file.ends_with(".cu"))) || has_nvcc_options(words) ||
                         has_clang_cuda_options(words);
    if (!is_cuda && !names_file && steps.size() > 1 && lacks_compiler(step)) continue;
    std::optional<Compiler> compiler;
    try {
      compiler = identify(step.command);
    } catch (const InputError&) {
      // A host compiler need not be installed where the kernels are checked.
      if (is_cuda) throw;
    }
    if (!compiler && has_nvcc_options(words)) compiler = Compiler::Nvcc;
    if (!compiler && is_cuda && steps.size() == 1)
      throw InputError(fmt::format("its compiler, {}, is neither nvcc nor clang", words[0]));
    const auto hides_options = [](const std::string& word) {
      return word.starts_with('@') || word.starts_with("--config");
    };
    if (!compiler || (compiler == Compiler::Clang && !is_cuda && step.obstacle.empty() &&
                      std::ranges::none_of(words, hides_options)))
      continue;
    if (!step.obstacle.empty()) throw InputError("its command cannot be followed: " + step.obstacle);
    step.command.compiler = *compiler;
    commands.push_back(std::move(step.command));
  }
  if (commands.empty() && file.ends_with(".cu")) throw InputError("its command runs neither nvcc nor clang");
  return commands;
}

std::vector<Command> CommandReader::read_line(const std::string& line, const fs::path& folder,
                                              const std::string& file) {
  std::vector<Step> steps;
  split_line(line, {{.folder = folder}}, steps);
  return select(std::move(steps), file);
}

std::vector<Command> CommandReader::read_words(Words words, const fs::path& folder, const std::string& file) {
  Step shell;
  std::vector<Step> steps;
  add_step({{.words = std::move(words), .folder = folder}}, shell, steps);
  return select(std::move(steps), file);
}

}  // namespace syncprove::project
