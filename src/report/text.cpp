#include "report/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "ir/print.h"

namespace syncprove::report {
namespace {

using check::Verdict;
using diagnose::Finding;
using diagnose::Severity;

constexpr size_t kMaxNamedKernels = 3;

/// One finding, and all the kernels that have it: a template is often instantiated many times.
struct Cause {
  const Finding* finding;
  std::vector<const Entry*> entries;
};

std::vector<Cause> group_findings(const std::vector<Entry>& entries, bool with_advice) {
  std::vector<Cause> causes;
  std::map<std::string, size_t> index;
  for (const Entry& entry : entries) {
    for (const Finding& finding : entry.kernel.findings) {
      if (entry.silenced.contains(&finding - entry.kernel.findings.data()) || (finding.is_advice && !with_advice))
        continue;
      std::set<std::string> places;
      for (const diagnose::Location& location : finding.locations) {
        const auto [file, line] = location.identity();
        places.insert(fmt::format("{}:{}", file.empty() ? entry.kernel.file : file, line));
      }
      const auto [known, is_new] = index.try_emplace(
          fmt::format("{} {} {}", finding.rule, name_of(finding.severity), fmt::join(places, " ")), causes.size());
      if (is_new) causes.push_back({&finding});
      std::vector<const Entry*>& affected = causes[known->second].entries;
      if (affected.empty() || affected.back() != &entry) affected.push_back(&entry);
    }
  }
  return causes;
}

std::string names_of(std::span<const Entry* const> entries) {
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(entries.size(), kMaxNamedKernels); ++i)
    names.push_back(fmt::format("`{}`", short_name(entries[i]->kernel)));
  if (entries.size() > names.size()) names.push_back(fmt::format("and {} more", entries.size() - names.size()));
  return fmt::format("{}", fmt::join(names, ", "));
}

void render_cause(Terminal& out, const Cause& cause) {
  const Finding& finding = *cause.finding;
  const Entry& entry = *cause.entries[0];
  const Style style = finding.severity == Severity::Error     ? Style::Error
                      : finding.severity == Severity::Warning ? Style::Warning
                                                              : Style::Margin;
  out.put(fmt::format("{}[{}]", name_of(finding.severity), finding.rule), style)
      .line(": " + finding.message, Style::Strong);
  out.put("     --> ", Style::Margin)
      .line(fmt::format("{}, in kernel `{}`", place_of(entry, finding.locations[0]), short_name(entry.kernel)));
  out.quote(entry, finding.locations, style);
  const auto remark = [&](std::string_view kind, std::string_view text) {
    out.put("      = ", Style::Margin).put(kind, Style::Strong).put(": ").line(text);
  };
  for (const std::string& note : finding.notes) remark("note", note);
  if (entry.kernel.shape_is_guess && finding.severity == Severity::Error)
    remark("note", "no block shape was given, and every plausible one fails");
  if (cause.entries.size() > 1) remark("note", "also in " + names_of(std::span(cause.entries).subspan(1)));
  if (finding.locations[0].frames.empty()) remark("note", "compile with `-lineinfo` to see this on the source");
  if (!finding.help.empty()) remark("help", finding.help);
  if (!finding.is_advice) remark("help", fmt::format("`syncprove rule {}` says more", finding.rule));
  out.line();
}

void render_assumptions(Terminal& out, const std::vector<Entry>& entries) {
  std::vector<std::pair<std::string, std::vector<const Entry*>>> users;
  size_t judged = 0;
  for (const Entry& entry : entries) {
    if (entry.kernel.verdict == Verdict::Faulty) continue;
    ++judged;
    for (const std::string& text : entry.kernel.assumptions) {
      auto known = std::find_if(users.begin(), users.end(), [&](const auto& one) { return one.first == text; });
      if (known == users.end()) known = users.insert(known, {text, {}});
      known->second.push_back(&entry);
    }
  }
  if (users.empty()) return;
  out.line();
  out.line("assuming that", Style::Strong);
  for (const auto& [text, kernels] : users)
    out.line(fmt::format("  - {}{}", text, kernels.size() == judged ? "" : ", for " + names_of(kernels)));
  out.line(
      "`shared` covers shared memory, barriers, warp collectives and asynchronous copies; the count below is by it.");
}

std::string tally(const std::vector<Entry>& entries) {
  std::array<size_t, 3> totals{};
  size_t silenced = 0;
  for (const Entry& entry : entries) {
    ++totals[static_cast<size_t>(entry.kernel.verdict)];
    silenced += entry.silenced.size();
  }
  return fmt::format("{} kernel{}: {} proved, {} faulty, {} unproved{}", entries.size(), entries.size() == 1 ? "" : "s",
                     totals[0], totals[2], totals[1],
                     silenced == 0 ? "" : fmt::format("; {} finding{} silenced", silenced, silenced == 1 ? "" : "s"));
}

void render_verdicts(Terminal& out, const std::vector<Entry>& entries) {
  const bool several_targets = std::any_of(entries.begin(), entries.end(),
                                           [&](const Entry& entry) { return entry.target != entries[0].target; });
  const bool several_files = entries.front().kernel.file != entries.back().kernel.file;
  for (const Entry& entry : entries) {
    const diagnose::KernelReport& kernel = entry.kernel;
    std::vector<std::string> shapes;
    for (const ir::Shape shape : kernel.shapes) shapes.push_back(ir::shape_text(shape));
    out.put(fmt::format("{:<36}", properties_text(kernel)),
            std::array{Style::Good, Style::Warning, Style::Error}[static_cast<size_t>(kernel.verdict)]);
    out.line(fmt::format("{} ({}{}block {}{})", short_name(kernel), several_files ? kernel.file + ", " : "",
                         several_targets ? entry.target + ", " : "", fmt::join(shapes, " or "),
                         kernel.shape_is_guess ? ", guessed" : ""));
    for (const std::string& reason : kernel.unproved) out.line("    " + reason);
    for (const auto& [index, silence] : entry.silenced) {
      const Finding& finding = kernel.findings[index];
      out.line(fmt::format("    `{}` at {} is silenced {}", finding.rule, place_of(entry, finding.locations[0]),
                           silence.text()));
    }
  }
  render_assumptions(out, entries);
  out.line();
  out.line(tally(entries), Style::Strong);
}

}  // namespace

std::string render_findings(const std::vector<Entry>& entries, bool colour) {
  Terminal out(colour);
  for (const Cause& cause : group_findings(entries, false)) render_cause(out, cause);
  for (const Entry& entry : entries) {
    if (!entry.has_other_doubts() || entry.doubts_accepted) continue;
    out.put("unproved", Style::Warning)
        .line(fmt::format(": kernel `{}`: {}", short_name(entry.kernel), entry.kernel.unproved[0]));
  }
  return out.take();
}

std::string render_tally(const std::vector<Entry>& entries) {
  const size_t edited = std::count_if(entries.begin(), entries.end(),
                                      [](const Entry& entry) { return entry.edits && !entry.edits->empty(); });
  Terminal out(false);
  out.line(fmt::format("syncprove: {} ({}): {}{}", relative_path(entries[0].kernel.file), entries[0].target,
                       tally(entries), entries[0].edits ? fmt::format("; {} edited", edited) : ""));
  return out.take();
}

std::string render_text(const std::vector<Entry>& entries, bool colour) {
  Terminal out(colour);
  for (const Cause& cause : group_findings(entries, true)) render_cause(out, cause);
  for (const Entry& entry : entries) {
    if (entry.explanation) render_explanation(out, entry, *entry.explanation);
    if (entry.machine_code) render_machine_code(out, entry);
    if (entry.edits) render_edits(out, entry, *entry.edits);
  }
  render_verdicts(out, entries);
  return out.take();
}

}  // namespace syncprove::report
