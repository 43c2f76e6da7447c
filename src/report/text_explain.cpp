#include <fmt/format.h>
#include <fmt/ranges.h>

#include "report/text.h"

namespace syncprove::report {
namespace {

using edit::SyncNote;

constexpr size_t kMaxRows = 9;

/// Unrolling gives one source line many barriers. Runs of those that say the same are shown once.
template <class Render>
void for_each_run(const Entry& entry, const std::vector<SyncNote>& notes, Render render) {
  const char* input = entry.kernel.file.ends_with(".mlir") ? "MLIR" : "PTX";
  for (size_t first = 0, end = 0; first < notes.size(); first = end) {
    const SyncNote& note = notes[first];
    const auto is_alike = [&](const SyncNote& other) {
      return other.location.identity() == note.location.identity() && other.status == note.status &&
             other.reason == note.reason;
    };
    while (end < notes.size() && is_alike(notes[end])) ++end;
    render(note, end - first == 1 ? fmt::format("{} line {}", input, note.location.input_line)
                                  : fmt::format("{} copies, {} lines {}-{}", end - first, input,
                                                note.location.input_line, notes[end - 1].location.input_line));
  }
}

std::string cell(const witness::PipelineTrace& trace, const witness::PipelineTrace::Step& step, size_t stage) {
  std::vector<std::string> parts;
  for (const auto& [verb, tiles] :
       {std::pair("read", &step.read), std::pair("in flight", &step.in_flight), std::pair("fill", &step.filled)}) {
    for (const int64_t tile : *tiles) {
      const auto place = trace.stage_of_tile.find(tile);
      if (place != trace.stage_of_tile.end() && place->second == stage)
        parts.push_back(fmt::format("{} {}", verb, tile));
    }
  }
  return parts.empty() ? "." : fmt::format("{}", fmt::join(parts, ", "));
}

void render_timeline(Terminal& out, const edit::Timeline& timeline) {
  const witness::PipelineTrace& trace = timeline.trace;
  const size_t stages = std::min(trace.stages, kMaxRows);
  std::vector<std::vector<std::string>> rows{{"step", "after"}};
  for (size_t stage = 0; stage < stages; ++stage) rows[0].push_back(fmt::format("stage {}", stage));
  for (size_t step = 0; step < std::min(trace.steps.size(), kMaxRows); ++step) {
    rows.push_back({step == 0 ? "start" : fmt::format("k = {}", step - 1),
                    step == 0 ? "entry" : "wait, " + timeline.waits[step].line_text()});
    for (size_t stage = 0; stage < stages; ++stage) rows.back().push_back(cell(trace, trace.steps[step], stage));
  }
  std::vector<size_t> widths(rows[0].size());
  for (const auto& row : rows) {
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  out.line();
  out.line(fmt::format("  pipeline of {} stage{}, {} group{} to a tile; the numbers are tiles, in one sample run",
                       trace.stages, trace.stages == 1 ? "" : "s", trace.groups_per_tile,
                       trace.groups_per_tile == 1 ? "" : "s"),
           Style::Strong);
  for (const auto& row : rows) {
    std::string text = "   ";
    for (size_t column = 0; column < row.size(); ++column)
      text += fmt::format(" {:<{}}", row[column], column + 1 < row.size() ? widths[column] + 2 : 0);
    out.line(text, &row == rows.data() ? Style::Margin : Style::Plain);
  }
  if (trace.steps.size() > kMaxRows) out.line("    ...");
}

void render_heading(Terminal& out, const Entry& entry) {
  out.line(fmt::format("kernel `{}`", short_name(entry.kernel)), Style::Strong);
}

}  // namespace

void render_explanation(Terminal& out, const Entry& entry, const edit::Explanation& explanation) {
  render_heading(out, entry);
  if (explanation.roles) render_roles(out, entry, *explanation.roles);
  if (explanation.notes.empty())
    out.line(explanation.roles ? "  has no block barrier and no `wait_group`" : "  has no block barrier and no wait");
  for_each_run(entry, explanation.notes, [&](const SyncNote& note, const std::string& copies) {
    const bool can_improve = note.status != SyncNote::Status::Needed && note.status != SyncNote::Status::Unknown;
    out.put(fmt::format("  {:<11}", name_of(note.status)), can_improve ? Style::Warning : Style::Margin);
    out.line(fmt::format("{} at {} ({})", name_of(note.kind), place_of(entry, note.location), copies));
    if (!note.meaning.empty()) out.line("             " + note.meaning);
    out.line("             " + note.reason);
    for (const diagnose::Location& access : note.accesses)
      out.line(fmt::format("               {}: {}", place_of(entry, access), access.label));
  });
  if (explanation.timeline) render_timeline(out, *explanation.timeline);
  if (!explanation.notes.empty()) out.line("  " + explanation.summary);
  out.line();
}

void render_edits(Terminal& out, const Entry& entry, const std::vector<SyncNote>& edits) {
  render_heading(out, entry);
  if (entry.restructurings) render_restructurings(out, entry);
  const bool is_restructured =
      entry.restructurings && !entry.restructurings->empty() && entry.restructurings->front().is_made;
  if (edits.empty() && !is_restructured) out.line("  unchanged");
  for_each_run(entry, edits, [&](const SyncNote& edit, const std::string& copies) {
    const std::string counts =
        edit.count != edit.loosest_count ? fmt::format(" from {} to {}", edit.count, edit.loosest_count) : "";
    out.put(fmt::format("  {:<8} ", action_of(edit)), Style::Good);
    out.line(fmt::format("{} at {} ({}){}", kind_of(edit), place_of(entry, edit.location), copies, counts));
    out.line("           " + edit.reason);
  });
  if (!entry.edit_remark.empty()) out.line("  " + entry.edit_remark);
  out.line();
}

}  // namespace syncprove::report
