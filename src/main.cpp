#include <csignal>
#include <string_view>

#include "cli/commands.h"
#include "cli/launcher.h"
#include "support/error.h"
#include "support/supervisor.h"

int main(int argc, char** argv) {
  using namespace syncprove::cli;
  // A file-size limit should be an error that can be cleaned up after, like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    // A further process costs a small check a sixth of its time, so it is started only where it has work.
    const bool is_check = argc > 1 && std::string_view(argv[1]) == "check";
    if (!is_check) syncprove::continue_under_supervisor();
    if (const std::optional<int> status = run_as_launcher({argv, argv + argc})) return *status;
    const auto request = parse_command_line(argc, argv);
    if (is_check && request && !request->reads_only_ptx()) syncprove::continue_under_supervisor();
    return request ? run(*request, {argv, argv + argc}) : kClean;
  } catch (const std::exception& error) {
    std::fputs(message("error", syncprove::describe_failure(error)).c_str(), stderr);
    return kFailure;
  }
}
