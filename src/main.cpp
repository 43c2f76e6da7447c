#include <csignal>

#include "cli/commands.h"
#include "cli/launcher.h"
#include "support/error.h"
#include "support/supervisor.h"

int main(int argc, char** argv) {
  using namespace syncprove::cli;
  // A file-size limit should be an error that can be cleaned up after, like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    syncprove::continue_under_supervisor();
    if (const std::optional<int> status = run_as_launcher({argv, argv + argc})) return *status;
    const auto request = parse_command_line(argc, argv);
    return request ? run(*request, {argv, argv + argc}) : kClean;
  } catch (const std::exception& error) {
    std::fputs(message("error", syncprove::describe_failure(error)).c_str(), stderr);
    return kFailure;
  }
}
