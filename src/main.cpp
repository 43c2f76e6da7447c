#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "cli/optimize.h"
#include "report/json.h"
#include "report/rules.h"
#include "report/text.h"
#include "support/error.h"
#include "support/files.h"

namespace syncprove::cli {
namespace {

enum ExitStatus { kClean = 0, kFindings = 1, kFailure = 2 };

bool uses_colour(const Request& request, int descriptor) {
  if (request.colour != "auto") return request.colour == "always";
  const char *disabled = std::getenv("NO_COLOR"), *terminal = std::getenv("TERM");
  return isatty(descriptor) != 0 && (disabled == nullptr || *disabled == '\0') &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::string render(const std::vector<report::Entry>& entries, const Request& request, int descriptor) {
  return request.json ? report::render_json(entries) : report::render_text(entries, uses_colour(request, descriptor));
}

ExitStatus status_of(const std::vector<report::Entry>& entries, const Request& request) {
  const check::Verdict failing = request.strict ? check::Verdict::Unproved : check::Verdict::Faulty;
  return std::any_of(entries.begin(), entries.end(),
                     [&](const report::Entry& entry) { return entry.kernel.verdict >= failing; })
             ? kFindings
             : kClean;
}

ExitStatus show_rule(const std::string& name) {
  std::string text;
  for (const report::Rule& rule : report::rules()) {
    if (name.empty()) text += fmt::format("{:<24}{}\n", rule.name, report::line_of(rule.page, 3).value_or(""));
    if (name == rule.name) text = rule.page;
  }
  write_file("-", text);
  return kClean;
}

/// Only `opt` may replace its input, and only PTX with PTX.
void protect_inputs(const Request& request) {
  for (const std::string& path : request.paths) {
    std::error_code absent;
    const bool in_place = request.command == Command::Optimize && !path.ends_with(".cu");
    if (!in_place && request.output != "-" && std::filesystem::equivalent(path, request.output, absent)) {
      throw InputError(fmt::format("`-o {}` would overwrite the input", request.output));
    }
  }
}

ExitStatus run(const Request& request) {
  if (request.command == Command::Rule) return show_rule(request.rule);
  protect_inputs(request);
  const Workload workload(request);
  const bool to_stdout = request.output == "-";
  if (request.command == Command::Optimize) {
    const Optimized result = optimize(workload, request);
    write_file(request.output, result.ptx);
    const std::string text = render(result.entries, request, to_stdout ? STDERR_FILENO : STDOUT_FILENO);
    to_stdout ? void(std::fputs(text.c_str(), stderr)) : write_file("-", text);
    return status_of(result.entries, request);
  }
  const std::vector<report::Entry> entries =
      check_all(workload.jobs, request, [&](size_t, const check::Result& result, report::Entry& entry) {
        if (request.command == Command::Explain) entry.explanation = edit::explain(result, request.options);
      });
  write_file(request.output, render(entries, request, to_stdout ? STDOUT_FILENO : -1));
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
    return request ? run(*request) : kClean;
  } catch (const syncprove::InputError& error) {
    return fail("error", error.what());
  } catch (const std::bad_alloc&) {
    return fail("error", "out of memory");
  } catch (const std::exception& error) {
    return fail("internal error (a bug: please report it with the input)", error.what());
  }
}
