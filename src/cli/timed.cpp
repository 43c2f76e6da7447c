#include "cli/timed.h"

#include <unistd.h>

#include "support/error.h"
#include "support/files.h"
#include "timing/formats.h"

namespace syncprove::cli {
namespace {

/// A flag beats the file.
std::vector<gpu::Argument> read_launch(Request& request) {
  if (request.format != Format::Text && request.format != Format::Json)
    throw InputError("timings come as text or json");
  SpeedFlags& speed = request.speed;
  std::filesystem::path folder;
  for (auto& [key, values] : speed.launch_file.empty() ? LaunchFlags() : timing::read_launch_file(speed.launch_file)) {
    if (key == "kernel" && request.kernel_pattern.empty()) request.kernel_pattern = values[0];
    if (key == "args" && speed.arguments.empty()) {
      speed.arguments = values;
      folder = std::filesystem::path(speed.launch_file).parent_path();
    }
    if (key != "kernel" && key != "args") request.launch_flags.try_emplace(key, values);
  }
  std::vector<gpu::Argument> arguments;
  for (const std::string& text : speed.arguments)
    arguments.push_back(gpu::parse_argument(text, folder, speed.seed << 16 | arguments.size()));
  return arguments;
}

}  // namespace

Arena::Arena(Request asked)
    : request_(std::move(asked)),
      arguments_(read_launch(request_)),
      stopwatch_(driver_, std::move(arguments_), request_.speed.timeout_seconds, request_.speed.seed),
      referee_(driver_, stopwatch_,
               {request_.speed.rounds, request_.jobs, request_.command == Command::Tune,
                [this](const std::string& activity) { progress_.show(activity); }}) {
  if (request_.architecture.empty()) request_.architecture = driver_.architecture();
}

void write_report(const timing::Contest& contest, const Request& request, const std::string& path) {
  write_file(path, request.format == Format::Json
                       ? timing::render_json(contest)
                       : timing::render_text(contest, uses_colour(request, path == "-" ? STDOUT_FILENO : -1)));
}

}  // namespace syncprove::cli
