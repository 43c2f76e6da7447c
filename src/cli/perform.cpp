#include "cli/perform.h"

#include "cli/fix.h"
#include "cli/restructure.h"
#include "cli/sass.h"
#include "cli/silence.h"
#include "cli/source_edits.h"
#include "cli/unused_tables.h"
#include "support/error.h"

namespace syncprove::cli {
namespace {

Outcome survey(const Workload& workload, const Request& request) {
  return {check_all(workload.jobs, request, [&](size_t index, const check::Result& result, report::Entry& entry) {
    const Job& job = workload.jobs[index];
    advise_fix(job, result, entry.kernel);
    if (request.command == Command::Explain || request.format == Format::Html)
      entry.explanation = edit::explain(result);
    if (request.format == Format::Html)
      entry.footprints = report::trace_footprints(*result.subject, entry.kernel.findings);
  })};
}

Outcome rewrite(const Workload& workload, const Request& request) {
  if (request.edits_source()) return edit_sources(workload, request);
  if (workload.programs.size() > 1)
    throw InputError("one run writes one PTX module; `--diff` and `--write` edit the sources of many");
  Rewritten result = request.command == Command::Fix ? fix(workload, request) : optimize_at_level(workload, request);
  return {std::move(result.entries), std::move(result.ptx)};
}

}  // namespace

Outcome perform(const Workload& workload, const Request& request) {
  Outcome outcome = request.rewrites() ? rewrite(workload, request) : survey(workload, request);
  if (request.speed.shows_sass) add_machine_code(workload, request, outcome.entries);
  for (std::string& remark : silence(workload, request, outcome.entries)) outcome.remarks.push_back(std::move(remark));
  for (std::string& remark : remark_on_unused_tables(workload, request)) outcome.remarks.push_back(std::move(remark));
  return outcome;
}

}  // namespace syncprove::cli
