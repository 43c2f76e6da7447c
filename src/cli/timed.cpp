#include "cli/timed.h"

#include <unistd.h>

#include "driver/variants.h"
#include "support/error.h"
#include "support/files.h"
#include "timing/formats.h"

namespace syncprove::cli {
namespace {

/// A flag beats the file.
std::vector<gpu::Argument> read_launch(Request& request) {
  if (request.format != report::Format::Text && request.format != report::Format::Json)
    throw InputError("timings come as text or json");
  TimingFlags& speed = request.timing;
  std::filesystem::path folder;
  for (auto& [key, values] :
       speed.launch_file.empty() ? driver::LaunchFlags() : timing::read_launch_file(speed.launch_file)) {
    if (key == "kernel" && request.inputs.kernel_pattern.empty()) request.inputs.kernel_pattern = values[0];
    if (key == "args" && speed.arguments.empty()) {
      speed.arguments = values;
      folder = std::filesystem::path(speed.launch_file).parent_path();
    }
    if (key != "kernel" && key != "args") request.settings.launch.try_emplace(key, values);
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
      stopwatch_(driver_, std::move(arguments_), request_.timing.timeout_seconds, request_.timing.seed),
      referee_(driver_, stopwatch_,
               {request_.timing.rounds, request_.settings.jobs, request_.command == Command::Tune,
                [this](const std::string& activity) { progress_.show(activity); }}) {
  if (request_.inputs.architecture.empty()) request_.inputs.architecture = driver_.architecture();
  if (!request_.inputs.launches) return;
  // The variants are other code than was recorded, so they get the launch as flags.
  request_.settings.launch.merge(driver::recorded_launch(request_.inputs, request_.settings));
  request_.inputs.launches.reset();
}

void write_report(const timing::Contest& contest, const Request& request, const std::string& path) {
  write_file(path,
             request.format == report::Format::Json
                 ? timing::render_json(contest)
                 : timing::render_text(contest, presentation_for(request, path == "-" ? STDOUT_FILENO : -1).colour));
}

}  // namespace syncprove::cli
