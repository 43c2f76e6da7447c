#include "cli/timed.h"

#include <fmt/core.h>
#include <unistd.h>

#include "support/error.h"
#include "support/files.h"
#include "timing/formats.h"

namespace syncprove::cli {

Arena::Spellings Arena::read_flags() {
  if (request_.format != report::Format::Text && request_.format != report::Format::Json)
    throw InputError("timings come as text or json");
  TimingFlags& speed = request_.timing;
  Spellings given;
  const auto add_buffers = [&](const std::vector<std::string>& texts, const std::filesystem::path& folder) {
    for (const std::string& text : texts) {
      const size_t equals = text.find('=');
      if (equals == std::string::npos)
        throw InputError(fmt::format("`--buffer {}`: expected NAME=CONTENT, as in x=f32[1024]", text));
      given.buffers.try_emplace(text.substr(0, equals), gpu::Spelling{text.substr(equals + 1), folder});
    }
  };
  add_buffers(speed.buffers, {});
  for (const std::string& text : speed.arguments) {
    unsigned index = 0;
    int length = 0;
    std::sscanf(text.c_str(), "param%5u=%n", &index, &length);
    length == 0 ? given.arguments.push_back({text}) : void(given.replacements[index] = {text.substr(length)});
  }
  const std::filesystem::path folder = std::filesystem::path(speed.launch_file).parent_path();
  for (auto& [key, values] :
       speed.launch_file.empty() ? driver::LaunchFlags() : timing::read_launch_file(speed.launch_file)) {
    if (key == "kernel") {
      if (request_.inputs.kernel_pattern.empty()) request_.inputs.kernel_pattern = values[0];
    } else if (key == "args") {
      for (size_t i = given.arguments.empty() ? 0 : values.size(); i < values.size(); ++i)
        given.arguments.push_back({values[i], folder});
    } else if (key == "buffers") {
      add_buffers(values, folder);
    } else if (key == "cooperative") {
      speed.is_cooperative = true;
    } else {
      request_.settings.launch.try_emplace(key, values);
    }
  }
  return given;
}

void Arena::replay_record() {
  launches::Replay& replay = recording_.emplace(driver::find_recorded_kernel(request_.inputs, request_.settings)).timed;
  request_.inputs.launches.reset();
  request_.settings.launch.merge(recording_->flags());
  request_.timing.is_cooperative |= replay.sample.is_cooperative;
  if (!spellings_.arguments.empty()) return replay.arguments.clear();
  if (!replay.obstacle.empty())
    throw InputError(fmt::format("give the arguments with `--arg`, since {}", replay.obstacle));
  for (const auto& [name, content] : spellings_.buffers) {
    if (!replay.buffers.contains(name) && spellings_.replacements.empty())
      throw InputError(fmt::format("`--buffer {}`: the recorded launch has no buffer of that name", name));
  }
  for (const std::string& text : replay.arguments) spellings_.arguments.push_back({text});
  for (const auto& [name, content] : replay.buffers) spellings_.buffers.try_emplace(name, gpu::Spelling{content});
  // The recorded value of an argument that is replaced says nothing of the launch that is made.
  std::erase_if(replay.sample.launch.parameters,
                [&](const auto& value) { return spellings_.replacements.contains(value.first.first); });
}

gpu::Arguments Arena::make_arguments() {
  if (request_.inputs.architecture.empty()) request_.inputs.architecture = driver_.architecture();
  if (request_.inputs.launches) replay_record();
  for (const auto& [index, spelling] : spellings_.replacements) {
    if (index >= spellings_.arguments.size())
      throw InputError(fmt::format("`--arg param{}={}`: the launch has {} arguments", index, spelling.text,
                                   spellings_.arguments.size()));
    spellings_.arguments[index] = spelling;
  }
  return gpu::parse_arguments(spellings_.arguments, spellings_.buffers, request_.timing.seed);
}

Arena::Arena(Request asked)
    : request_(std::move(asked)),
      spellings_(read_flags()),
      stopwatch_([&] {
        gpu::Arguments arguments = make_arguments();
        const TimingFlags& speed = request_.timing;
        return gpu::Stopwatch(driver_, std::move(arguments), speed.is_cooperative, speed.timeout_seconds, speed.seed);
      }()),
      referee_(driver_, stopwatch_,
               {request_.timing.rounds, request_.settings.jobs, request_.command == Command::Tune,
                [this](const std::string& activity) { progress_.show(activity); }}) {}

void write_report(const timing::Contest& contest, const Request& request, const std::string& path) {
  write_file(path,
             request.format == report::Format::Json
                 ? timing::render_json(contest)
                 : timing::render_text(contest, presentation_for(request, path == "-" ? STDOUT_FILENO : -1).colour));
}

}  // namespace syncprove::cli
