#include "report/html.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "ir/print.h"
#include "report/role_words.h"
#include "report/terminal.h"

namespace syncprove::report {
namespace {

using check::Verdict;
using edit::SyncNote;

constexpr std::string_view kPage =
#include "page.inc"
#include "report/grouping.h"
#include "support/text.h"
    ;
constexpr std::string_view kSlot = "<!--report-->";
/// The longest stretch of source between two lines of interest that is still shown.
constexpr uint32_t kLongestStretch = 30;
constexpr size_t kMostOpenKernels = 8, kLongestLine = 400, kMaxStepsDrawn = 16;

/// All text from a user's files passes through here.
std::string escape(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const bool is_markup = c == '<' || c == '>' || c == '&' || c == '"' || c == '\'';
    result += is_markup ? fmt::format("&#{};", int{c})
                        : std::string(1, static_cast<unsigned char>(c) < ' ' && c != '\t' ? '?' : c);
  }
  return result;
}

/// Our own messages put code in backticks.
std::string prose(std::string_view text) {
  std::string result = escape(text);
  for (size_t open = 0, close = 0;
       (open = result.find('`')) != std::string::npos && (close = result.find('`', open + 1)) != std::string::npos;)
    result.replace(close, 1, "</code>").replace(open, 1, "<code>");
  return result;
}

std::string list_of(const std::vector<std::string>& texts) {
  std::string items;
  for (const std::string& text : texts) items += "<li>" + prose(text) + "</li>";
  return items.empty() ? "" : "<ul>" + items + "</ul>";
}

std::string tag(std::string_view name) { return fmt::format(R"(<span class="tag {0}">{0}</span>)", name); }

/// Threads run down, block after block, and bytes across.
std::string picture(const Footprint& footprint, const std::string& variable) {
  constexpr double kLeft = 52, kTop = 6, kWidth = 340, kHeight = 150, kSmallest = 1.5;
  int64_t low = INT64_MAX, high = 0;
  for (const auto& spans : footprint.of_access) {
    for (const Footprint::Span& span : spans) low = std::min(low, span.begin), high = std::max(high, span.end);
  }
  const auto x = [&](int64_t byte) {
    return kLeft + kWidth * static_cast<double>(byte - low) / static_cast<double>(std::max<int64_t>(high - low, 1));
  };
  const bool has_blocks = !footprint.blocks.empty();
  const unsigned rows = footprint.threads * (has_blocks ? 2 : 1);
  const auto y = [&](double row) { return kTop + kHeight * row / rows; };
  std::string svg = R"(<figure><svg viewBox="0 0 400 176" role="img" aria-label="Bytes touched by each thread">)";
  const auto add_frame = [&](std::string_view style, unsigned begin, unsigned end) {
    svg += fmt::format(R"(<rect class="{}" x="{}" y="{:.1f}" width="{}" height="{:.1f}"/>)", style, kLeft, y(begin),
                       kWidth, y(end) - y(begin));
  };
  for (unsigned top = 0; top < rows; top += footprint.threads) {
    for (unsigned thread = 0; thread < footprint.threads; thread += ir::kWarpSize)
      add_frame("frame", top + thread, top + std::min(thread + ir::kWarpSize, footprint.threads));
    if (has_blocks) add_frame("block", top, top + footprint.threads);
    svg +=
        fmt::format(R"(<g text-anchor="end"><text x="45" y="{:.1f}">thread 0</text><text x="45" y="{:.1f}">{}</text>)",
                    y(top) + 10, y(top + footprint.threads) - 2, footprint.threads - 1);
    if (has_blocks) {
      const double middle = y(top + footprint.threads / 2.0);
      svg += fmt::format(
          R"(<text class="name" x="45" y="{:.1f}">block</text><text class="name" x="45" y="{:.1f}">{}</text>)",
          middle - 1, middle + 11, footprint.blocks[top / footprint.threads]);
    }
    svg += "</g>";
  }
  for (size_t side = 0; side < 2; ++side) {
    svg += fmt::format(R"(<path class="{}" opacity=".8" d=")", side == 0 ? "first" : "second");
    for (const Footprint::Span& span : footprint.of_access[side]) {
      svg += fmt::format("M{0:.1f} {1:.1f}h{2:.1f}v{3:.1f}h-{2:.1f}z", x(span.begin), y(span.row),
                         std::max(x(span.end) - x(span.begin), kSmallest), std::max(y(1) - y(0), kSmallest));
    }
    svg += R"("/>)";
  }
  const auto& [first, second] = footprint.collision;
  svg += fmt::format(
      R"(<g class="meeting"><path d="M{0:.1f} {1:.1f}V{2:.1f}"/><circle cx="{0:.1f}" cy="{1:.1f}" r="5"/><circle cx="{0:.1f}" cy="{2:.1f}" r="5"/></g>)",
      (x(std::max(first.begin, second.begin)) + x(std::min(first.end, second.end))) / 2, y(first.row + 0.5),
      y(second.row + 0.5));
  svg += fmt::format(R"(<text text-anchor="end" x="392" y="172">{}</text><text x="52" y="172">byte {}</text></svg>)",
                     high - 1, low);
  return svg +
         fmt::format(
             R"(<figcaption>The bytes of {} that each thread touches in the <b class="first">first</b> and the <b class="second">second</b> access. A band is a warp{}; the rings mark the two threads.</figcaption></figure>)",
             variable.empty() ? "global memory" : "<code>" + escape(variable) + "</code>",
             has_blocks ? ", and a frame a block" : "");
}

std::string timeline(const edit::Timeline& timeline) {
  const witness::PipelineTrace& trace = timeline.trace;
  const size_t stages = std::min(trace.stages, kMaxStepsDrawn);
  std::string html =
      R"(<h3>Pipeline <small>the numbers are tiles, in one sample run</small></h3><table class="timeline"><tr><th>step</th><th>after</th>)";
  for (size_t stage = 0; stage < stages; ++stage) html += fmt::format("<th>stage {}</th>", stage);
  for (size_t i = 0; i < std::min(trace.steps.size(), kMaxStepsDrawn); ++i) {
    const witness::PipelineTrace::Step& step = trace.steps[i];
    html += i == 0 ? "<tr><td>start</td><td>entry</td>"
                   : fmt::format("<tr><td>k = {}</td><td>wait, {}</td>", i - 1, timeline.waits[i].line_text());
    for (size_t stage = 0; stage < stages; ++stage) {
      html += "<td>";
      for (const auto& [style, verb, tiles] :
           {std::tuple("needed", "read", &step.read), std::tuple("second", "in flight", &step.in_flight),
            std::tuple("first", "fill", &step.filled)}) {
        for (const int64_t tile : *tiles) {
          const auto place = trace.stage_of_tile.find(tile);
          if (place != trace.stage_of_tile.end() && place->second == stage)
            html += fmt::format(R"(<span class="{}">{} {}</span>)", style, verb, tile);
        }
      }
      html += "</td>";
    }
  }
  return html + "</table>";
}

std::string ring_table(const edit::RoleMap& map) {
  std::string html = R"(<table class="rings"><tr><th>arrives</th><th>slots</th><th>waits</th><th>ring</th></tr>)";
  for (size_t i = 0; i < map.rings.size(); ++i) {
    const edit::RoleMap::Ring& ring = map.rings[i];
    html += fmt::format(
        R"(<tr><td>{}</td><td>&rarr; <span class="slot">{}</span> &rarr;</td><td>{}</td><td>{}: {}</td></tr>)",
        party_text(ring.arriving), fmt::join(slot_labels(ring), R"(</span><span class="slot">)"),
        party_text(ring.waiting), prose(ring_name(map, i)), phase_text(ring));
  }
  return html + "</table>";
}

class KernelSection {
 public:
  KernelSection(const Entry& entry, size_t number, Sources& sources)
      : entry_(entry), number_(number), sources_(sources) {}

  std::string render(bool is_open) {
    const diagnose::KernelReport& kernel = entry_.kernel;
    std::string html = fmt::format(
        R"(<details class="kernel" id="k{}"{}><summary>{} <b>{}</b> <small>{} {} &middot; block {}{} &middot; {}</small></summary>)",
        number_, is_open ? " open" : "", tag(name_of(kernel.verdict)), escape(short_name(kernel)), escape(kernel.file),
        escape(entry_.target), ir::shapes_text(kernel.shapes, kMaxShapesInLine),
        kernel.shape_is_guess ? ", guessed" : "", properties_text(kernel));
    html += list_of(reasons_of(kernel));
    for (size_t i = 0; i < kernel.findings.size(); ++i) html += finding(i);
    if (entry_.explanation) {
      if (entry_.explanation->roles) html += roles(*entry_.explanation->roles);
      for (const SyncNote& note : entry_.explanation->notes) add_note(note, name_of(note.status));
    }
    for (size_t i = 0; entry_.edits && i < entry_.edits->size(); ++i)
      add_note((*entry_.edits)[i], action_of((*entry_.edits)[i]));
    for (size_t i = 0; i < listings_.size(); ++i) html += listing(i);
    if (entry_.explanation && !entry_.explanation->notes.empty())
      html += "<p>" + prose(entry_.explanation->summary) + "</p>";
    if (!entry_.edit_remark.empty()) html += "<p>" + prose(entry_.edit_remark) + "</p>";
    if (entry_.explanation && entry_.explanation->timeline) html += timeline(*entry_.explanation->timeline);
    return html + "<details><summary><small>Assumptions</small></summary>" + list_of(kernel.assumptions) +
           "</details></details>\n";
  }

 private:
  /// The copies of one statement that were judged alike.
  struct Badge {
    std::set<std::string> reasons, ordered_lines;
  };
  struct Line {
    bool is_involved = false;
    std::map<std::string_view, Badge> badges;
  };
  struct Listing {
    Sources::Line file;
    std::map<uint32_t, Line> lines;
  };

  std::string id_of(size_t listing, uint32_t line) const { return fmt::format("k{}f{}l{}", number_, listing, line); }

  /// Makes the line part of a listing, and gives its id too.
  std::pair<Line*, std::string> show(const diagnose::Location& location) {
    const Sources::Line place = sources_.find(entry_, location);
    auto known = std::find_if(listings_.begin(), listings_.end(),
                              [&](const Listing& one) { return one.file.source == place.source; });
    if (known == listings_.end()) known = listings_.insert(known, {place});
    return {&known->lines[place.number], id_of(known - listings_.begin(), place.number)};
  }

  std::string finding(size_t index) {
    const diagnose::Finding& finding = entry_.kernel.findings[index];
    std::string html = fmt::format(R"(<div class="finding"><div><h3><span class="{0}">{0}[{1}]</span> {2}</h3><ul>)",
                                   name_of(finding.severity), escape(finding.rule), prose(finding.message));
    for (size_t i = 0; i < finding.locations.size(); ++i) {
      const auto [line, id] = show(finding.locations[i]);
      line->is_involved |= !finding.is_advice;
      html += fmt::format(R"(<li><a class="{}" href="#{}">{}</a>: {}</li>)", i == 0 ? "first" : "second", id,
                          finding.locations[i].line_text(), prose(finding.locations[i].label));
    }
    html += "</ul>" + list_of(finding.notes);
    if (!finding.help.empty()) html += "<p><b>help:</b> " + prose(finding.help) + "</p>";
    if (entry_.silenced.contains(index))
      html += "<p><b>silenced</b> " + escape(entry_.silenced.at(index).text()) + "</p>";
    const auto footprint = entry_.footprints.find(index);
    return html + "</div>" +
           (footprint == entry_.footprints.end() ? "" : picture(footprint->second, finding.variable)) + "</div>";
  }

  std::string roles(const edit::RoleMap& map) {
    std::string html =
        fmt::format(R"(<h3>Roles <small>{}</small></h3><table class="roles">)", map.is_partial ? kPartialRoles : "");
    for (size_t i = 0; i < map.roles.size(); ++i) {
      const edit::RoleMap::Role& role = map.roles[i];
      html += fmt::format(R"(<tr><th colspan="2">{}: {}</th></tr>)", role_name(i), threads_text(role.threads));
      for (const edit::RoleMap::Action& action : role.actions) {
        html += "<tr><td>" + prose(action_text(map, role, action)) + "</td><td>";
        for (size_t at = 0; at < std::min(action.locations.size(), kMaxPlacesShown); ++at)
          html += fmt::format(R"(<a href="#{}">{}</a> )", show(action.locations[at]).second,
                              action.locations[at].line_text());
        html += action.locations.size() > kMaxPlacesShown ? "...</td></tr>" : "</td></tr>";
      }
    }
    return html + "</table>" + ring_table(map);
  }

  void add_note(const SyncNote& note, std::string_view label) {
    std::set<std::string> ordered;
    std::vector<std::string> accesses;
    for (const diagnose::Location& access : note.accesses) {
      ordered.insert(show(access).second);
      accesses.push_back(fmt::format("{}: {}", access.line_text(), access.label));
    }
    Badge& badge = show(note.location).first->badges[label];
    const size_t known = badge.ordered_lines.size();
    badge.ordered_lines.merge(ordered);
    if (badge.reasons.empty() || badge.ordered_lines.size() > known)
      badge.reasons.insert(fmt::format("<p>{}{}{}</p>{}", prose(note.meaning), note.meaning.empty() ? "" : "; ",
                                       prose(note.reason), list_of(accesses)));
  }

  std::string code_line(size_t listing, uint32_t number, std::string_view code) const {
    static const Line kPlain;
    const auto known = listings_[listing].lines.find(number);
    const Line& line = known == listings_[listing].lines.end() ? kPlain : known->second;
    const std::string id = id_of(listing, number);
    std::string html =
        fmt::format(R"(<div class="line{}" id="{}"><span class="number">{}</span>{})",
                    line.is_involved ? " involved" : "", id, number, escape(code.substr(0, kLongestLine)));
    std::string panels;
    for (const auto& [label, badge] : line.badges) {
      html += fmt::format(
          R"(<button class="tag {0}" aria-expanded="false" aria-controls="{1}{0}" data-orders="{2}">{0}</button>)",
          label, id, fmt::join(badge.ordered_lines, " "));
      panels += fmt::format(R"(<div class="why" id="{}{}" hidden>{}</div>)", id, label, fmt::join(badge.reasons, ""));
    }
    return html + "</div>" + panels + "\n";
  }

  std::string listing(size_t index) const {
    const auto& [file, lines] = listings_[index];
    std::string html = R"(<div class="source"><div class="file">)" + escape(file.file) + "</div>";
    uint32_t next = 1;
    const uint32_t stretch = file.source != nullptr ? kLongestStretch : kContextLines + 1;
    for (const auto& [number, line] : lines) {
      const uint32_t first = number < next + stretch ? next : number - kContextLines;
      if (first > next && next > 1) html += R"(<div class="line"><span class="number">&#8942;</span></div>)";
      for (next = first; next <= number + kContextLines; ++next) {
        if (const auto code = file.code(next)) html += code_line(index, next, *code);
      }
    }
    return html + "</div>";
  }

  const Entry& entry_;
  size_t number_;
  Sources& sources_;
  std::vector<Listing> listings_;
};

std::string unchecked_section(const std::vector<Unchecked>& unchecked) {
  std::string html = R"(<section class="kernel" id="unchecked"><h2>Not checked</h2>)";
  for (const UncheckedGroup& group : group_unchecked(unchecked)) {
    html += fmt::format("<h3>{} <small>{}</small></h3><pre>{}</pre>", prose(group.subject()),
                        group.is_accepted ? "accepted" : "", escape(replace_all(group.reason, "\n", " ")));
    if (group.kernels.size() > 1)
      html += "<details><summary><small>Kernels</small></summary>" + list_of(group.kernels) + "</details>";
  }
  return html + "</section>\n";
}

}  // namespace

std::string render_html(const Report& report) {
  const std::vector<Entry>& entries = report.entries;
  Sources sources;
  std::string index, sections;
  if (!report.unchecked.empty()) {
    index = fmt::format(R"(<h2 class="{}"><a href="#unchecked">{} not checked</a></h2>)",
                        report.is_complete() ? "note" : "faulty", report.unchecked.size());
    sections = unchecked_section(report.unchecked);
  }
  for (const Verdict verdict : {Verdict::Faulty, Verdict::Unproved, Verdict::Proved}) {
    std::string links;
    size_t count = 0;
    for (size_t i = 0; i < entries.size(); ++i) {
      if (entries[i].kernel.verdict != verdict || entries[i].kernel.is_stub) continue;
      ++count;
      links += fmt::format(R"(<a href="#k{0}" title="{1}">{1}</a>)", i, escape(short_name(entries[i].kernel)));
      sections += KernelSection(entries[i], i, sources)
                      .render(verdict == Verdict::Faulty || entries.size() <= kMostOpenKernels);
    }
    index += fmt::format(R"(<h2 class="{0}">{1} {0}</h2>{2})", name_of(verdict), count, links);
  }
  if (const size_t stubs = std::ranges::count_if(entries, [](const Entry& entry) { return entry.kernel.is_stub; });
      stubs > 0)
    index += fmt::format(R"(<h2 class="note">{}</h2>)", counted(stubs, "stub"));
  return std::string(kPage).replace(kPage.find(kSlot), kSlot.size(),
                                    fmt::format("<nav><h1>syncprove</h1>{}<p><small>Click a barrier's mark to see the "
                                                "accesses that it orders.</small></p></nav>\n<main>\n{}</main>",
                                                index, sections));
}

}  // namespace syncprove::report
