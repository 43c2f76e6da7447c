#include "project/dry_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "support/shell.h"
#include "support/text.h"
#include "support/tools.h"

namespace syncprove::project {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDefaultArchitecture = "sm_80";

bool has(const Words& words, std::string_view word) { return std::ranges::find(words, word) != words.end(); }

/// The lines that the compiler prints when given these further options.
Words listing_of(const Command& command, const Words& options) {
  const ScratchFolder scratch;
  ProcessSetup setup{command.folder, scratch.path() / "output", scratch.path() / "errors", false, command.variables};
  setup.variables.push_back("TMPDIR=" + scratch.path().string());
  Words words = command.words;
  words.insert(command.compiler == Command::Compiler::Nvcc ? words.end() : std::ranges::find(words, "--"),
               options.begin(), options.end());
  // A wrapper that loses the options must not overwrite what the build made.
  for (size_t i = 1; i < words.size(); ++i) {
    if (words[i].starts_with("--time=") || words[i].starts_with("-time=")) words[i] = "--time=-";
    if (words[i - 1] == "-o" || words[i - 1] == "--time" || words[i - 1] == "-time")
      words[i] = scratch.path() / fs::path(words[i]).filename();
  }
  if (words[0] == "nvcc" && find_program(words[0], setup).empty() && (words[0] = find_cuda_tool("nvcc")).empty())
    throw InputError(describe_missing_tool("nvcc"));
  const int status = run_program(words, setup);
  std::istringstream text(read_file(setup.errors) + read_file(setup.output));
  Words lines;
  std::string messages;
  for (std::string line; std::getline(text, line); lines.push_back(line))
    messages += line.starts_with("#$ ") || line.starts_with(" \"") ? "" : "\n" + line;
  // clang's status after `-###` is 0 in some versions, whatever it had to say.
  if (status != 0 || messages.find(": error: ") != std::string::npos)
    throw InputError(fmt::format("{} failed with status {}{}", command.words[0], status, messages));
  return lines;
}

/// Sends every file that the steps write to the scratch folder, under a name that is the same in each run.
void redirect_outputs(std::vector<Words>& steps) {
  std::map<std::string, std::string> renamed;
  for (Words& step : steps) {
    for (size_t i = 1; i < step.size(); ++i) {
      const std::string& option = step[i - 1];
      const bool is_output =
          option == "-o" || option == "-dependency-file" || option == "-MT" || option == "-MF" ||
          option == "-serialize-diagnostic-file" || option == "-opt-record-file" ||
          (option.starts_with("--") && option.ends_with("_file_name") && option != "--orig_src_file_name");
      if (is_output) {
        renamed.try_emplace(step[i], fmt::format("{}/{}{}", Compilation::kScratch, renamed.size(),
                                                 option == "-o" && &step == steps.data() ? ".ii" : ""));
      }
      if (step[i].starts_with("-Wp,-MD,") || step[i].starts_with("-Wp,-MMD,")) step[i] = "-w";
      if (const auto known = renamed.find(step[i]); known != renamed.end()) step[i] = known->second;
    }
  }
}

/// cicc, nvcc's device compiler, can write other forms of the same code, and may expect a file from the host's steps.
void ask_cicc_for_ptx(Words& step) {
  if (const auto second_output = std::ranges::find(step, "-olto"); second_output < step.end() - 1)
    step.erase(second_output, second_output + 2);
  std::erase(step, "-lto");
  std::erase(step, "--emit-optix-ir");
  if (!has(step, "--gen_module_id_file")) step.insert(step.begin() + 1, "--gen_module_id_file");
  if (!has(step, "-generate-line-info") && !has(step, "-g")) step.insert(step.begin() + 1, "-generate-line-info");
}

std::vector<Compilation> read_nvcc(const Command& command) {
  Compilation common{.folder = command.folder, .variables = command.variables};
  std::string cicc_folder;
  std::map<std::string, Words> by_output;
  std::vector<Compilation> compilations;
  for (const std::string& line : listing_of(command, {"--dryrun"})) {
    if (!line.starts_with("#$ ")) continue;
    const std::string text = line.substr(3);
    if (const size_t equals = text.find('='); equals < text.find_first_of(" \"/")) {
      common.variables.push_back(text);
      if (text.starts_with("TOP=")) common.toolkit = text.substr(equals + 1);
      if (text.starts_with("CICC_PATH=")) cicc_folder = text.substr(equals + 1);
      continue;
    }
    Words step = split_words(text);
    if (step.empty() || fs::path(step[0]).filename() != "cicc") {
      if (has(step, "-E")) by_output[value_after(step, "-o")] = step;
      continue;
    }
    const auto input = std::ranges::find_if(step, [&](const std::string& word) { return by_output.contains(word); });
    if (input == step.end()) throw InputError("nvcc compiles it with no step that preprocesses it");
    Compilation& compilation = compilations.emplace_back(common);
    const Words& preprocess = by_output[*input];
    compilation.source = *(std::ranges::find(preprocess.rbegin(), preprocess.rend(), "-o") + 1);
    compilation.target = replace_all(value_after(step, "-arch"), "compute_", "sm_");
    step[0] = replace_all(step[0], "$CICC_PATH", cicc_folder);
    ask_cicc_for_ptx(step);
    compilation.steps = {preprocess, std::move(step)};
  }
  if (common.variables == command.variables)
    throw InputError(fmt::format("{} does not list nvcc's steps when given `--dryrun`", command.words[0]));
  return compilations;
}

/// With `-save-temps`, clang preprocesses in a step of its own.
std::vector<Compilation> read_clang(const Command& command) {
  const Words lines = listing_of(command, {"-###", "-save-temps", "-gline-tables-only"});
  std::vector<Compilation> compilations;
  for (const std::string& line : lines) {
    Words step = line.starts_with(" \"") ? split_words(line) : Words();
    if (!has(step, "-fcuda-is-device") || !value_after(step, "-triple").starts_with("nvptx")) continue;
    // This is a hash of the whole command, scratch paths included.
    std::erase_if(
        step, [](const std::string& word) { return word.starts_with("-cuid=") || word.starts_with("-save-temps"); });
    if (has(step, "-E")) {
      compilations.push_back(
          {step.back(), value_after(step, "-target-cpu"), command.folder, command.variables, {step}, {}, lines[0]});
    } else if (!compilations.empty() && step.back() == value_after(compilations.back().steps.back(), "-o")) {
      compilations.back().steps.push_back(std::move(step));
    } else {
      throw InputError("clang compiles it with no step that preprocesses it");
    }
  }
  std::erase_if(compilations, [](const Compilation& compilation) { return compilation.steps.size() == 1; });
  for (Compilation& compilation : compilations) {
    // A build that links device code later stops at bitcode.
    Words& last = compilation.steps.back();
    std::ranges::replace(last, std::string("-emit-llvm-bc"), std::string("-S"));
    std::erase_if(last,
                  [](const std::string& word) { return word.starts_with("-flto") || word == "-emit-llvm-uselists"; });
  }
  return compilations;
}

/// nvcc prints a path between double quotes as it is, and a wrapper may hand it to a shell.
void require_safe_path(const fs::path& path, const Command& command) {
  std::error_code absent;
  const std::string spellings = fs::absolute(path).string() + fs::weakly_canonical(path, absent).string();
  const bool is_direct = std::ranges::any_of(command.words, is_nvcc);
  if (command.compiler == Command::Compiler::Nvcc &&
      spellings.find_first_of(is_direct ? "\"\\\n" : "\"\\\n$`';&|<>") != std::string::npos)
    throw InputError(
        fmt::format("{} would take part of the path for a command or an option; rename it", command.words[0]));
}

}  // namespace

std::string value_after(const Words& words, std::string_view option) {
  const auto at = std::ranges::find(words, option);
  return at != words.end() && at + 1 != words.end() ? at[1] : "";
}

std::vector<Compilation> compilations_of(const Command& command) {
  require_safe_path(command.folder / ".", command);
  for (const std::string& word : command.words) {
    std::error_code absent;
    if (!word.starts_with('-') && fs::is_regular_file(command.folder / word, absent))
      require_safe_path(command.folder / word, command);
  }
  std::vector<Compilation> distinct;
  for (Compilation& one : command.compiler == Command::Compiler::Clang ? read_clang(command) : read_nvcc(command)) {
    redirect_outputs(one.steps);
    const auto is_same = [&](const Compilation& known) { return known.steps == one.steps; };
    if (std::ranges::none_of(distinct, is_same)) distinct.push_back(std::move(one));
  }
  return distinct;
}

std::vector<Compilation> compilations_of(const std::string& source, const std::string& architecture,
                                         const Words& flags) {
  const std::string compiler = environment("CUDACXX", "nvcc");
  const auto kind = CommandReader().identify({.words = {compiler}}).value_or(Command::Compiler::Nvcc);
  const bool is_clang = kind == Command::Compiler::Clang;
  const auto ask = [&](const std::string& target, bool is_single) {
    // nvcc always optimizes device code.
    Words words = is_clang ? Words{compiler, "-x", "cuda", "-O3", "-c"} : Words{compiler};
    if (!target.empty()) words.push_back(target);
    // With this, `-arch=sm_90a` means that target alone. Kokkos's wrapper would hand it to the host compiler.
    if (is_single && !is_clang && (is_nvcc(compiler) || !compiler_named(compiler))) words.emplace_back("-ptx");
    words.insert(words.end(), flags.begin(), flags.end());
    words.insert(words.end(), {"-w", source.starts_with('-') || source.starts_with('@') ? "./" + source : source});
    return compilations_of({kind, std::move(words)});
  };
  const std::string given = architecture.empty() ? "" : (is_clang ? "--cuda-gpu-arch=" : "-arch=") + architecture;
  // The default adds to the targets that the flags name, so it stands only if it turns out to be the only one.
  const std::string usual =
      is_clang ? fmt::format("--cuda-gpu-arch={}", kDefaultArchitecture)
               : replace_all(fmt::format("-gencode=arch={0},code={0}", kDefaultArchitecture), "sm_", "compute_");
  for (const std::string& target : given.empty() ? Words{usual, ""} : Words{given}) {
    try {
      if (std::vector<Compilation> found = ask(target, true); found.size() == 1) return found;
    } catch (const InputError&) {
      // Several targets. Any other cause comes up again below.
    }
  }
  return ask(given, false);
}

}  // namespace syncprove::project
