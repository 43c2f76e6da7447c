#include "cli/launcher.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <functional>

#include "cli/output.h"
#include "driver/driver.h"
#include "project/cache.h"
#include "report/text.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "support/shell.h"
#include "support/text.h"
#include "support/tools.h"

namespace syncprove::cli {
namespace {

namespace fs = std::filesystem;
using project::value_after;
using project::Words;

/// The profile hands these to our cicc.
constexpr const char *kFolderVariable = "SYNCPROVE_LAUNCH_FOLDER", *kCiccVariable = "SYNCPROVE_CICC_PATH",
                     *kPathVariable = "SYNCPROVE_TOOL_PATH";
constexpr const char* kRefusal =
    "SYNCPROVE_MODE=opt cannot be used with link-time optimization (-dlto), whose code is not made from PTX";

bool has(const Words& words, std::string_view word) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

bool fails_build() {
  const std::string value = environment("SYNCPROVE_FAIL", "0");
  if (value != "0" && value != "1") throw InputError(fmt::format("SYNCPROVE_FAIL is `{}`; it must be 0 or 1", value));
  return value == "1";
}

Request read_request() {
  const std::string mode = environment("SYNCPROVE_MODE", "check");
  if (mode != "check" && mode != "opt")
    throw InputError(fmt::format("SYNCPROVE_MODE is `{}`; it must be `check` or `opt`", mode));
  Words words = split_words(environment("SYNCPROVE_FLAGS"));
  words.insert(words.begin(), {mode, "-"});
  // The build runs its own jobs side by side.
  const bool sets_jobs = std::any_of(words.begin(), words.end(), [](const std::string& word) {
    return word.starts_with("-j") || word.starts_with("--jobs");
  });
  try {
    std::vector<const char*> arguments{"syncprove"};
    for (const std::string& word : words) arguments.push_back(word.c_str());
    Request request = parse_command_line(static_cast<int>(arguments.size()), arguments.data()).value_or(Request());
    if (request.inputs.paths.size() != 1 || request.output != "-" || request.edits_source() ||
        !request.inputs.database.empty() || request.inputs.shard || !request.settings.new_baseline.empty())
      throw InputError("only flags that name no input or output can be given here");
    request.inputs.paths.clear();
    request.inputs.is_one_of_many = true;
    request.settings.jobs = sets_jobs ? request.settings.jobs : 1;
    if (request.optimization.grows_shared) throw InputError("`--grow-shared` would need the launches changed too");
    return request;
  } catch (const InputError& error) {
    throw InputError(fmt::format("SYNCPROVE_FLAGS: {}", error.what()));
  }
}

/// Takes out the directives that `-generate-line-info` put in.
std::string without_line_information(std::string_view text) {
  std::string result;
  bool in_section = false;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    in_section |= line.starts_with("\t.section\t.debug_str");
    if (!in_section && !line.starts_with("\t.loc\t") && !line.starts_with("\t.file\t")) result += line;
    in_section &= line != "\t}\n";
  }
  return result;
}

/// Whether this is the first time in the compiler's run, so that its architectures do not repeat each other.
bool is_news(const fs::path& folder, const std::string& text) {
  const int marker = open((folder / project::digest({text})).c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
  return marker >= 0 ? close(marker) == 0 : errno != EEXIST;
}

/// Returns the edited PTX in `opt` mode, if there is any.
std::pair<ExitStatus, std::string> examine(const Request& request, const fs::path& folder) {
  driver::Rewrite result = request.rewrites() ? driver::optimize(request.inputs, request.settings, request.optimization)
                                              : driver::Rewrite{driver::check(request.inputs, request.settings)};
  const report::Report& report = result.report;
  if (report.entries.empty() && report.unchecked.empty()) return {kClean, {}};
  const report::Presentation presentation = presentation_for(request, STDERR_FILENO);
  const bool is_brief = request.format == report::Format::Text && !request.is_verbose;
  std::string shown =
      is_brief ? report::render_findings(report, presentation.colour) : report::render(report, presentation);
  for (const std::string& remark : report.remarks) shown += message("warning", remark);
  if (!is_news(folder, shown)) shown.clear();
  if (is_brief) shown += messages_on_unchecked(report, "warning", SIZE_MAX) + report::render_tallies(report);
  std::fputs(shown.c_str(), stderr);
  return {status_of(report, request), std::move(result.product)};
}

int leave_unchecked(const std::string& what, const std::string& cause) {
  std::fputs(message("warning", fmt::format("{} was not checked: {}", what, cause)).c_str(), stderr);
  return fails_build() ? kFailure : kClean;
}

/// Runs the analysis in a process of its own, so that not even a crash can fail the build unasked.
int isolated(const std::string& what, const std::function<ExitStatus()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    try {
      const ExitStatus status = work();
      _exit(fails_build() ? status : kClean);
    } catch (const std::exception& error) {
      _exit(leave_unchecked(what, describe_failure(error)));
    }
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0 || !WIFEXITED(status))
    return leave_unchecked(what, "the analysis ended abruptly");
  return WEXITSTATUS(status);
}

int run_as_cicc(Words words) {
  const fs::path folder = environment(kFolderVariable);
  setenv("PATH", environment(kPathVariable).c_str(), 1);
  words[0] = environment(kCiccVariable).empty() ? "cicc" : environment(kCiccVariable) + "/cicc";
  Request request = read_request();
  if (request.rewrites() && (has(words, "-olto") || has(words, "-lto"))) throw InputError(kRefusal);
  const std::string source = value_after(words, "--orig_src_file_name"), output = value_after(words, "-o");
  const bool makes_ptx = !has(words, "-lto") && !has(words, "--emit-optix-ir") && !output.empty();
  const bool adds_lines = makes_ptx && !has(words, "-olto") && !has(words, "-generate-line-info") && !has(words, "-g");
  if (adds_lines) words.insert(words.begin() + 1, "-generate-line-info");
  if (const int status = run_program(words, {.stands_in = true}); status != 0) return status;
  std::error_code absent;
  if (!makes_ptx || !fs::is_regular_file(output, absent))
    return leave_unchecked(source, "the compiler wrote no PTX file for it");
  const std::string text = read_file(output);
  if (adds_lines) write_scratch_file(output, without_line_information(text));
  if (text.find(".entry") == std::string::npos) return kClean;
  const int status = isolated(source, [&] {
    driver::Text& module = request.inputs.texts.emplace_back(
        driver::Text{source, text, {}, project::roots_of({.source = source, .toolkit = environment("TOP")})});
    const auto unit =
        std::find_if(words.begin(), words.end(), [](const std::string& word) { return word.ends_with(".ii"); });
    if (unit != words.end()) module.own.emplace(read_file(*unit));
    const auto [outcome, edited] = examine(request, folder);
    if (!edited.empty() && edited != text) write_file(output, adds_lines ? without_line_information(edited) : edited);
    return outcome;
  });
  // With `-ptx` this is the build's own output, which would pass for up to date in the next build.
  if (status != kClean) fs::remove(output, absent);
  return status;
}

/// The program that a script hands its arguments to, if that is all that it does, as in Debian's package of nvcc.
std::optional<std::string> forwarded_by(const fs::path& script) {
  constexpr uintmax_t kMaxBytes = 4096;
  std::error_code absent;
  if (fs::file_size(script, absent) > kMaxBytes) return std::nullopt;
  std::ifstream text(script);
  std::string line, commands;
  if (!std::getline(text, line) || !line.starts_with("#!") || !line.ends_with("sh")) return std::nullopt;
  while (std::getline(text, line)) commands += line.empty() || line[0] == '#' ? "" : line + "\n";
  const std::string_view before = "exec ", after = " \"$@\"\n";
  if (!commands.starts_with("exec /") || !commands.ends_with(after)) return std::nullopt;
  std::string program = commands.substr(before.size(), commands.size() - before.size() - after.size());
  return program.find_first_of(" \t\n$`\"'\\;&|<>*?") == std::string::npos ? std::optional(program) : std::nullopt;
}

/// The folder with the compiler's profile. Empty if the compiler is another launcher, or a script that does more.
fs::path toolkit_folder(const std::string& compiler) {
  fs::path found = find_program(compiler);
  found = forwarded_by(found).value_or(found);
  std::error_code absent;
  for (const fs::path& path : {fs::absolute(found, absent), fs::canonical(found, absent)}) {
    if (path.filename() == "nvcc" && fs::exists(path.parent_path() / "nvcc.profile", absent)) return path.parent_path();
  }
  return {};
}

/// Returns the nvcc to run.
fs::path imitate_toolkit(const fs::path& real, const fs::path& folder) {
  fs::create_directory(folder / "bin");
  fs::create_directory(folder / "own");
  fs::create_symlink(fs::read_symlink("/proc/self/exe"), folder / "own/cicc");
  for (const char* name : {"bin/nvcc", "bin/crt", "bin/__nvcc_device_query", "targets"}) {
    const fs::path target =
        std::string_view(name).starts_with("bin/") ? real / fs::path(name).filename() : real / ".." / name;
    if (fs::exists(target)) fs::create_symlink(target, folder / name);
  }
  std::string profile = read_file(real / "nvcc.profile");
  for (const std::string_view here : {"$(_HERE_)", "$(_THERE_)"}) profile = replace_all(profile, here, real.string());
  // Older toolkits look cicc up on PATH.
  write_scratch_file(
      folder / "bin/nvcc.profile",
      fmt::format("{0}\n{1} = $(CICC_PATH)\n{2} = $(PATH)\n{3} = {4}\nCICC_PATH = {4}/own\nPATH += {4}/own:\n", profile,
                  kCiccVariable, kPathVariable, kFolderVariable, folder.string()));
  return folder / "bin/nvcc";
}

/// For what cicc has not seen, and cannot be edited.
int check_afterwards(const Words& command, const std::function<ExitStatus()>& work) {
  const auto only_asks = [](const std::string& word) {
    return word == "--version" || word == "-V" || word == "--help" || word == "-h" || word.starts_with("--list-gpu");
  };
  if (std::ranges::any_of(command, only_asks)) return kClean;
  const int status = isolated("this compilation", work);
  std::error_code absent;
  // Left in place, the output would pass for up to date in the next build.
  if (const std::string output = value_after(command, "-o"); status != kClean && fs::is_regular_file(output, absent))
    fs::remove(output, absent);
  return status;
}

/// For a compiler that cannot be reached into.
std::vector<project::Command> compile_again(const Words& command, bool was_to_optimize) {
  std::vector<project::Command> commands = project::CommandReader().read_words(command, {}, {});
  if (commands.empty() && !project::compiler_named(command[0]))
    throw InputError(command[0] + " is neither nvcc nor clang");
  if (was_to_optimize && !commands.empty())
    std::fputs(message("warning", "nothing is optimized: " + command[0] + " has no nvcc.profile beside it").c_str(),
               stderr);
  return commands;
}

Words ptx_inputs(const Words& command) {
  Words paths;
  for (size_t i = 1; i < command.size(); ++i) {
    const bool is_output = command[i - 1] == "-o" || command[i - 1] == "--output-file" || command[i - 1] == "-MT";
    if (command[i].ends_with(".ptx") && !command[i].starts_with('-') && !is_output) paths.push_back(command[i]);
  }
  return paths;
}

/// Asks for the runtime that `syncprove run` can stand in for. It replaces the build's own choice.
void choose_runtime(Words& command) {
  const std::string choice = environment("SYNCPROVE_CUDART");
  if (choice.empty()) return;
  if (choice != "shared")
    throw InputError(fmt::format("SYNCPROVE_CUDART is `{}`; it must be `shared` or unset", choice));
  // clang's builds name the runtime's library themselves.
  const auto is_clang = [](const std::string& word) {
    return project::compiler_named(word) && word.find("clang") != std::string::npos;
  };
  if (std::ranges::any_of(command, is_clang)) return;
  for (auto word = command.begin(); word != command.end();) {
    const bool takes_next = (*word == "-cudart" || *word == "--cudart") && word + 1 != command.end();
    const bool is_choice = takes_next || word->starts_with("-cudart=") || word->starts_with("--cudart=");
    word = is_choice ? command.erase(word, word + (takes_next ? 2 : 1)) : word + 1;
  }
  command.emplace_back("--cudart=shared");
}

int launch(Words command) {
  choose_runtime(command);
  Request request = read_request();
  fails_build();
  const auto is_for_linker = [](const std::string& word) {
    return word == "-dlto" || word == "--dlink-time-opt" || word.find("code=lto_") != std::string::npos;
  };
  if (request.rewrites() && std::any_of(command.begin(), command.end(), is_for_linker)) throw InputError(kRefusal);
  const ScratchFolder scratch;
  const fs::path folder = fs::absolute(scratch.path()), real = toolkit_folder(command[0]);
  if (!real.empty()) command[0] = imitate_toolkit(real, folder);
  const int status = run_program(command, {.stands_in = true});
  request.inputs.paths = ptx_inputs(command);
  if (status != 0 || (!real.empty() && request.inputs.paths.empty())) return status;
  return check_afterwards(command, [&] {
    const bool was_to_optimize = std::exchange(request.command, Command::Check) == Command::Optimize;
    if (real.empty()) request.inputs.commands = compile_again(command, was_to_optimize);
    return examine(request, folder).first;
  });
}

/// A compiler or another launcher, as opposed to nvcc's own first argument.
bool names_program(const std::string& word) {
  const std::string extension = fs::path(word).extension();
  const bool is_input = extension.starts_with(".c") || extension == ".o" || extension == ".a" ||
                        word.find(".so") != std::string::npos || extension == ".ptx";
  return project::compiler_named(word) || (!word.starts_with('-') && !is_input && !find_program(word).empty());
}

}  // namespace

std::optional<int> run_as_launcher(const Words& command_line) {
  if (fs::path(command_line[0]).filename() == "cicc" && !environment(kFolderVariable).empty())
    return run_as_cicc(command_line);
  if (command_line.size() < 2 || !project::compiler_named(command_line[1])) return std::nullopt;
  Words command(command_line.begin() + 1, command_line.end());
  if (command[0] == "nvcc" && command.size() > 1 && names_program(command[1])) {
    command.erase(command.begin());
  } else if (command[0] == "nvcc" && !find_program(environment("CUDACXX")).empty()) {
    command[0] = environment("CUDACXX");
  }
  if (command[0] == "nvcc" && (command[0] = find_cuda_tool("nvcc")).empty())
    throw InputError(describe_missing_tool("nvcc"));
  return launch(std::move(command));
}

}  // namespace syncprove::cli
