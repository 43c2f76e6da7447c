#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include "cli/launcher.h"
#include "cli/mlir_input.h"
#include "cli/perform.h"
#include "cli/timed.h"
#include "report/rules.h"
#include "report/sources.h"
#include "support/error.h"
#include "support/files.h"

namespace syncprove::cli {
namespace {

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
void protect_inputs(const Request& request, const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    std::error_code absent;
    const bool in_place = request.rewrites() && !path.ends_with(".cu");
    if (!in_place && request.output != "-" && std::filesystem::equivalent(path, request.output, absent)) {
      throw InputError(fmt::format("`-o {}` would overwrite the input", request.output));
    }
  }
}

bool has_product(const Request& request) {
  return request.rewrites() && (request.prints_diff || !request.writes_source);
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

ExitStatus run(const Request& request, std::span<const char* const> arguments) {
  if (request.command == Command::Rule) return show_rule(request.rule);
  protect_inputs(request, request.paths);
  if (request.needs_gpu()) return request.command == Command::Bench ? bench(request) : tune(request);
  const bool colour = uses_colour(request, report_descriptor(request));
  if (has_mlir_input(request)) {
    if (request.command == Command::Fix) throw InputError("`fix` takes PTX or CUDA, not MLIR");
    if (request.speed.level == 2 || request.speed.shows_sass)
      throw InputError("-O2 and `--sass` take PTX or CUDA, not MLIR");
    if (!request.dumps.empty()) throw InputError("`--dump` and `--stats` take PTX or CUDA, not MLIR");
    if (request.edits_source() || !request.baseline.empty() || !request.new_baseline.empty())
      throw InputError("`.mlir` input takes no `--diff`, `--write` or baseline");
    const MlirOutcome outcome = run_in_mlir_opt(arguments, colour);
    deliver(request, outcome.report, outcome.module);
    return outcome.status;
  }
  const Workload workload(request);
  for (const auto& origin : workload.origins) protect_inputs(request, {origin->path});
  const Outcome outcome = perform(workload, request);
  for (const report::Entry& entry : outcome.entries) std::fputs(entry.dump.c_str(), stderr);
  deliver(request, render(outcome.entries, request, colour), outcome.product);
  for (const std::string& remark : outcome.remarks) std::fputs(message("note", remark).c_str(), stderr);
  for (const std::string& cause : workload.unchecked)
    std::fputs(message("error", "not checked: " + cause).c_str(), stderr);
  return workload.unchecked.empty() ? status_of(outcome.entries, request) : kFailure;
}

ExitStatus fail(std::string_view kind, std::string_view text) {
  std::fputs(message(kind, text).c_str(), stderr);
  return kFailure;
}

}  // namespace
}  // namespace syncprove::cli

int main(int argc, char** argv) {
  using namespace syncprove::cli;
  // A file-size limit should be an error that can be cleaned up after, like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    if (const std::optional<int> status = run_as_launcher({argv, argv + argc})) return *status;
    const auto request = parse_command_line(argc, argv);
    return request ? run(*request, {argv, argv + argc}) : kClean;
  } catch (const syncprove::InputError& error) {
    return fail("error", error.what());
  } catch (const std::bad_alloc&) {
    return fail("error", "out of memory");
  } catch (const std::exception& error) {
    return fail("internal error (a bug: please report it with the input)", error.what());
  }
}
