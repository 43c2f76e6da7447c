#include "diagnose/dump.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "ir/passes.h"
#include "ir/print.h"
#include "values/print.h"

namespace syncprove::diagnose {
namespace {

constexpr std::array kTiers{"strides", "the solver", "cases", "products"};

std::string queries_text(const ir::Kernel& kernel, check::Analysis& analysis) {
  const auto text = [&](values::Value value) {
    return values::value_text(kernel, analysis.graph, analysis.launch.block, value);
  };
  const auto side = [&](const ordering::Footprint& footprint) {
    std::string words = footprint.address != nullptr
                            ? fmt::format("[{}] {} bytes", text(footprint.address), footprint.bytes)
                            : "anywhere";
    if (!footprint.guard->is(1)) words += " if " + text(footprint.guard);
    for (const values::Value condition : footprint.conditions) words += " given " + text(condition);
    return words;
  };
  std::string all;
  for (const ordering::Queries::Record& record : analysis.walker.queries().records) {
    const ordering::Overlap& overlap = *record.overlap;
    all += fmt::format("query {}\n  and {}\n  {}\n", side(record.first), side(record.second),
                       overlap.empty()
                           ? fmt::format("apart, by {}", kTiers[static_cast<size_t>(record.tier)])
                           : fmt::format("may meet, in threads {} and {}", overlap.example[0], overlap.example[1]));
  }
  return all;
}

std::string statistics_text(check::Analysis& analysis) {
  const values::EventGraph& graph = analysis.graph;
  const ordering::Queries& queries = analysis.walker.queries();
  std::vector<std::string_view> limits;
  if (!graph.limit.empty()) limits.push_back(graph.limit);
  if (analysis.walker.has_stopped_refining()) limits.emplace_back("steps in ruling out suspected conflicts");
  if (queries.ran_out_of_cases) limits.emplace_back("steps in splitting into cases");
  if (limits.empty()) limits.emplace_back("none");
  std::string text = fmt::format(
      "events: {}\nsteps in following values: {}\nsteps in the solver: {}\nsteps in ordering accesses: {}\n",
      graph.events.size(), graph.steps, analysis.solver.work(), analysis.walker.work());
  for (size_t tier = 0; tier < kTiers.size(); ++tier)
    text += fmt::format("pairs apart by {}: {}\n", kTiers[tier], queries.apart[tier]);
  return text + fmt::format("pairs that may meet: {}\nconcrete runs: {}\nlimits hit: {}\n", queries.overlapping,
                            analysis.witness_runs, fmt::join(limits, ", "));
}

std::string obligations_text(const check::Result& result) {
  const auto count = [&](check::Status status) {
    return std::ranges::count(result.obligations, status, &check::Obligation::status);
  };
  return fmt::format(
      "instructions: {}\nobligations: {} discharged, {} assumed, {} open, {} refuted\n"
      "CPU time for `global`: {:.1f} ms\n",
      result.subject->kernel.instructions.size(), count(check::Status::Discharged), count(check::Status::Assumed),
      count(check::Status::Open), count(check::Status::Refuted), 1e3 * result.seconds_for_global);
}

}  // namespace

std::string dump(const check::Result& result, const std::set<Dump>& parts) {
  const ir::Kernel& kernel = result.subject->kernel;
  std::string text;
  if (parts.contains(Dump::Ir)) {
    ir::verify(kernel);
    text += fmt::format("== {}: IR\n{}", kernel.name, ir::print(kernel));
  }
  if (parts.contains(Dump::Statistics))
    text += fmt::format("== {}: statistics\n{}", kernel.name, obligations_text(result));
  for (const auto& analysis : result.analyses) {
    const auto add = [&](const char* what, const std::string& body) {
      text += fmt::format("== {}: {}, block {}\n{}", kernel.name, what, ir::shape_text(analysis->launch.block), body);
    };
    if (parts.contains(Dump::Events)) add("events", values::print(kernel, analysis->graph, analysis->launch.block));
    if (parts.contains(Dump::Queries)) add("queries", queries_text(kernel, *analysis));
    if (parts.contains(Dump::Statistics)) add("statistics", statistics_text(*analysis));
  }
  return text;
}

}  // namespace syncprove::diagnose
