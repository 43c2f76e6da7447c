#include "support/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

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

}  // namespace

int run_program(const std::vector<std::string>& arguments, const ProcessSetup& setup) {
  constexpr int kSignalStatus = 128;
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (const std::string& argument : arguments) pointers.push_back(const_cast<char*>(argument.c_str()));
  pointers.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto& [descriptor, path] :
       {std::pair(STDERR_FILENO, &setup.errors), std::pair(STDOUT_FILENO, &setup.output)}) {
    if (!path->empty())
      posix_spawn_file_actions_addopen(&actions, descriptor, path->c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  }
  if (setup.output.empty() && !setup.stands_in)
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  if (!setup.folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, setup.folder.c_str());
  pid_t child = 0;
  const int error = posix_spawnp(&child, pointers[0], &actions, nullptr, pointers.data(), environ);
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

std::string find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return access(name.c_str(), X_OK) == 0 ? name : "";
  const std::string folders = environment("PATH") + ":";
  for (size_t at = 0, end = 0; (end = folders.find(':', at)) != std::string::npos; at = end + 1) {
    std::string path = fmt::format("{}/{}", at == end ? "." : folders.substr(at, end - at), name);
    if (access(path.c_str(), X_OK) == 0 && access((path + "/.").c_str(), F_OK) != 0) return path;
  }
  return {};
}

std::string environment(const char* name, const std::string& otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

std::vector<std::string> split_words(std::string_view line) {
  std::vector<std::string> words;
  char quote = '\0';
  bool in_word = false;
  for (size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    const bool was_in_word = in_word;
    in_word = quote != '\0' || static_cast<unsigned char>(c) > ' ';
    if (!in_word) continue;
    if (!was_in_word) words.emplace_back();
    if (c == quote || (quote == '\0' && (c == '"' || c == '\''))) {
      quote = c == quote ? '\0' : c;
      continue;
    }
    const bool escapes = c == '\\' && at + 1 < line.size() &&
                         (quote == '\0' || (quote == '"' && std::strchr("\"\\$`", line[at + 1]) != nullptr));
    words.back() += escapes ? line[++at] : c;
  }
  if (quote != '\0') throw InputError(fmt::format("a quote is not closed in `{}`", line));
  return words;
}

}  // namespace syncprove
