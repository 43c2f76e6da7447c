#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include "cli/fix.h"
#include "cli/mlir_input.h"
#include "cli/optimize.h"
#include "report/rules.h"
#include "report/text.h"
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
void protect_inputs(const Request& request) {
  for (const std::string& path : request.paths) {
    std::error_code absent;
    const bool in_place = request.rewrites() && !path.ends_with(".cu");
    if (!in_place && request.output != "-" && std::filesystem::equivalent(path, request.output, absent)) {
      throw InputError(fmt::format("`-o {}` would overwrite the input", request.output));
    }
  }
}

/// The report of a rewrite makes way for its output.
int report_descriptor(const Request& request) {
  const bool to_stdout = request.output == "-";
  if (request.rewrites()) return to_stdout ? STDERR_FILENO : STDOUT_FILENO;
  return to_stdout ? STDOUT_FILENO : -1;
}

void deliver(const Request& request, const std::string& report, std::string_view rewritten = {}) {
  if (!request.rewrites()) return write_file(request.output, report);
  write_file(request.output, rewritten);
  request.output == "-" ? void(std::fputs(report.c_str(), stderr)) : write_file("-", report);
}

ExitStatus run(const Request& request, std::span<const char* const> arguments) {
  if (request.command == Command::Rule) return show_rule(request.rule);
  protect_inputs(request);
  const bool colour = uses_colour(request, report_descriptor(request));
  if (has_mlir_input(request)) {
    if (request.command == Command::Fix) throw InputError("`fix` takes PTX or CUDA, not MLIR");
    const MlirOutcome outcome = run_in_mlir_opt(arguments, colour);
    deliver(request, outcome.report, outcome.module);
    return outcome.status;
  }
  const Workload workload(request);
  if (request.rewrites()) {
    const Rewritten result = request.command == Command::Fix ? fix(workload, request) : optimize(workload, request);
    deliver(request, render(result.entries, request, colour), result.ptx);
    return status_of(result.entries, request);
  }
  const std::vector<report::Entry> entries =
      check_all(workload.jobs, request, [&](size_t job, const check::Result& result, report::Entry& entry) {
        if (request.command == Command::Explain) entry.explanation = edit::explain(result, workload.jobs[job].options);
      });
  deliver(request, render(entries, request, colour));
  return status_of(entries, request);
}

ExitStatus fail(std::string_view kind, std::string_view message) {
  report::Terminal out(false);
  out.put("syncprove: ").put(kind).put(": ").line(message);
  std::fputs(out.take().c_str(), stderr);
  return kFailure;
}

}  // namespace
}  // namespace syncprove::cli

int main(int argc, char** argv) {
  using namespace syncprove::cli;
  // A file-size limit should be an error that can be cleaned up after, like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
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
