#include "cli/commands.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstring>

#include "cli/mlir_input.h"
#include "cli/timed.h"
#include "driver/driver.h"
#include "driver/recording.h"
#include "report/rules.h"
#include "report/sources.h"
#include "support/error.h"
#include "support/files.h"

namespace syncprove::cli {
namespace {

constexpr size_t kMaxCausesOnErrorStream = 20;

ExitStatus show_rule(const std::string& name) {
  std::string text;
  for (const report::Rule& rule : report::rules()) {
    if (name.empty()) text += fmt::format("{:<24}{}\n", rule.name, report::line_of(rule.page, 3).value_or(""));
    if (name == rule.name) text = rule.page;
  }
  write_file("-", text);
  return kClean;
}

/// Only `opt` and `fix` may replace their input, and only PTX with PTX.
void protect_inputs(const Request& request) {
  for (const std::string& path : request.inputs.paths) {
    std::error_code absent;
    const bool in_place = request.rewrites() && !path.ends_with(".cu");
    if (!in_place && std::filesystem::equivalent(path, request.inputs.output, absent))
      throw InputError(fmt::format("`-o {}` would overwrite the input", request.output));
  }
}

bool has_product(const Request& request) {
  return request.rewrites() && (request.source_output.makes_patch || !request.source_output.writes_files);
}

/// The report of a rewrite makes way for its output.
int report_descriptor(const Request& request) {
  const bool to_stdout = request.output == "-";
  if (has_product(request)) return to_stdout ? STDERR_FILENO : STDOUT_FILENO;
  return to_stdout ? STDOUT_FILENO : -1;
}

void deliver(const Request& request, const std::string& report, std::string_view rewritten = {}) {
  if (!has_product(request)) return write_file(request.output, report);
  write_file(request.output, rewritten);
  request.output == "-" ? void(std::fputs(report.c_str(), stderr)) : write_file("-", report);
}

ExitStatus conclude(const report::Report& report, const Request& request) {
  for (const std::string& remark : report.remarks) std::fputs(message("note", remark).c_str(), stderr);
  // A text report on the screen has just said it all.
  const bool is_shown = request.format == report::Format::Text && request.output == "-";
  std::fputs(messages_on_unchecked(report, "error", is_shown ? 1 : kMaxCausesOnErrorStream).c_str(), stderr);
  return status_of(report, request);
}

/// Standard output gets each result as it comes. A file appears whole or not at all.
ExitStatus survey(const Request& request) {
  const auto writer = report::make_writer(presentation_for(request, report_descriptor(request)));
  std::string unwritten;
  const report::Report report = [&] {
    Progress progress;
    const auto emit = [&](const std::string& text) {
      if (request.output != "-") return void(unwritten += text);
      if (!text.empty()) progress.make_room_for([&] { write_file("-", text); });
    };
    const driver::Listener listener{
        [&](const std::string& activity) { progress.show(activity); },
        [&](const report::Entry& entry, bool is_only) {
          if (!entry.dump.empty()) progress.make_room_for([&] { std::fputs(entry.dump.c_str(), stderr); });
          emit(writer->add(entry, is_only));
        },
        [&](std::span<const report::Unchecked> unchecked) { emit(writer->add(unchecked)); }};
    return request.command == Command::Explain ? driver::explain(request.inputs, request.settings, listener)
                                               : driver::check(request.inputs, request.settings, listener);
  }();
  write_file(request.output, unwritten + writer->finish(report));
  return conclude(report, request);
}

ExitStatus record_and_survey(Request request) {
  // A mistake in these should not cost a run of the program.
  driver::validate(request.inputs);
  for (const std::string& path : {request.record, request.output}) {
    const std::filesystem::path folder = std::filesystem::path(path).parent_path();
    if (!folder.empty() && access(folder.c_str(), X_OK) != 0)
      throw InputError(fmt::format("cannot write {}: {}", path, std::strerror(errno)));
  }
  const bool is_output_free = request.format == report::Format::Text || request.output != "-";
  driver::Recording recording = driver::record({request.program, request.inputs.architecture, is_output_free});
  for (const std::string& note : recording.notes) std::fputs(message("note", note).c_str(), stderr);
  if (!request.record.empty()) write_file(request.record, launches::render(recording.record));
  request.inputs.launches = std::make_shared<launches::Catalog>(std::move(recording.record));
  return survey(request);
}

driver::Rewrite rewrite(const Request& request) {
  Progress progress;
  const driver::Listener listener{[&](const std::string& activity) { progress.show(activity); }};
  const bool fixes = request.command == Command::Fix;
  if (request.edits_source())
    return (fixes ? driver::fix_source : driver::optimize_source)(request.inputs, request.settings,
                                                                  request.source_output, listener);
  return fixes ? driver::fix(request.inputs, request.settings, listener)
               : driver::optimize(request.inputs, request.settings, request.optimization, listener);
}

ExitStatus run_on_mlir(const Request& request, std::span<const char* const> arguments) {
  const driver::Settings& settings = request.settings;
  if (request.command == Command::Fix) throw InputError("`fix` takes PTX or CUDA, not MLIR");
  if (request.optimization.level == 2 || settings.shows_sass)
    throw InputError("-O2 and `--sass` take PTX or CUDA, not MLIR");
  if (request.inputs.launches) throw InputError("`--launches` takes PTX or CUDA, not MLIR");
  if (!settings.dumps.empty()) throw InputError("`--dump` and `--stats` take PTX or CUDA, not MLIR");
  if (request.edits_source() || !settings.baseline.empty() || !settings.new_baseline.empty() || request.inputs.shard)
    throw InputError("`.mlir` input takes no `--diff`, `--write`, `--shard` or baseline");
  const MlirOutcome outcome = run_in_mlir_opt(arguments, presentation_for(request, report_descriptor(request)).colour);
  deliver(request, outcome.report, outcome.module);
  std::fputs(outcome.messages.c_str(), stderr);
  return outcome.status;
}

}  // namespace

ExitStatus run(const Request& request, std::span<const char* const> arguments) {
  if (request.command == Command::Rule) return show_rule(request.rule);
  if (request.command == Command::Run) return record_and_survey(request);
  protect_inputs(request);
  if (request.needs_gpu()) return request.command == Command::Bench ? bench(request) : tune(request);
  if (request.command != Command::Merge && has_mlir_input(request)) return run_on_mlir(request, arguments);
  if (request.command == Command::Check || request.command == Command::Explain) return survey(request);
  const driver::Rewrite result =
      request.rewrites() ? rewrite(request) : driver::Rewrite{driver::merge(request.inputs.paths, request.is_partial)};
  deliver(request, report::render(result.report, presentation_for(request, report_descriptor(request))),
          result.product);
  return conclude(result.report, request);
}

}  // namespace syncprove::cli
