#include "support/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <map>

#include "support/error.h"

namespace syncprove {
namespace {

volatile sig_atomic_t stand_in = 0;

void pass_signals_to(pid_t child) {
  stand_in = child;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    const auto before = std::signal(
        number, child == 0 ? SIG_DFL : +[](int caught) { kill(stand_in, caught); });
    if (before == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

std::map<std::string, std::string> variables_for(const ProcessSetup& setup) {
  std::map<std::string, std::string> variables;
  const auto add = [&](const std::string& text) { variables[text.substr(0, text.find('='))] = text; };
  for (char** text = environ; *text != nullptr; ++text) add(*text);
  std::ranges::for_each(setup.variables, add);
  return variables;
}

}  // namespace

int run_program(const std::vector<std::string>& arguments, const ProcessSetup& setup) {
  constexpr int kSignalStatus = 128;
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (const std::string& argument : arguments) pointers.push_back(const_cast<char*>(argument.c_str()));
  pointers.push_back(nullptr);
  std::map<std::string, std::string> variables = variables_for(setup);
  std::vector<char*> variable_pointers;
  variable_pointers.reserve(variables.size() + 1);
  for (auto& [name, text] : variables) variable_pointers.push_back(text.data());
  variable_pointers.push_back(nullptr);
  const std::string program = find_program(arguments[0], setup);
  if (program.empty()) throw InputError(fmt::format("cannot run {}: there is no such program", arguments[0]));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto& [descriptor, path] :
       {std::pair(STDERR_FILENO, &setup.errors), std::pair(STDOUT_FILENO, &setup.output)}) {
    if (!path->empty())
      posix_spawn_file_actions_addopen(&actions, descriptor, path->c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  }
  if (setup.output.empty() && (!setup.stands_in || setup.diverts_output))
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  if (!setup.folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, setup.folder.c_str());
  pid_t child = 0;
  const int error = posix_spawn(&child, program.c_str(), &actions, nullptr, pointers.data(), variable_pointers.data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw InputError(fmt::format("cannot run {}: {}", arguments[0], std::strerror(error)));
  if (setup.stands_in) pass_signals_to(child);
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw InputError(fmt::format("lost track of {}: {}", arguments[0], std::strerror(errno)));
  }
  if (setup.stands_in) pass_signals_to(0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : kSignalStatus + WTERMSIG(status);
}

std::string find_program(const std::string& name, const ProcessSetup& setup) {
  const auto runnable = [&](const std::string& path) -> std::string {
    std::error_code absent;
    const std::filesystem::path whole = std::filesystem::absolute(std::filesystem::path(setup.folder) / path, absent);
    return access(whole.c_str(), X_OK) == 0 && !std::filesystem::is_directory(whole, absent) ? whole.string() : "";
  };
  if (name.find('/') != std::string::npos) return runnable(name);
  const std::string folders = variables_for(setup)["PATH"] + ":";
  for (size_t at = folders.find('=') + 1, end = 0; (end = folders.find(':', at)) != std::string::npos; at = end + 1) {
    std::string path = runnable(fmt::format("{}/{}", at == end ? "." : folders.substr(at, end - at), name));
    if (!path.empty()) return path;
  }
  return {};
}

std::string environment(const char* name, const std::string& otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

}  // namespace syncprove
