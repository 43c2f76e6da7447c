#include "report/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "ir/print.h"
#include "report/grouping.h"
#include "support/text.h"

namespace syncprove::report {
namespace {

using check::Verdict;
using diagnose::Finding;
using diagnose::Severity;

constexpr size_t kMaxNamedKernels = 3, kMaxUncheckedKernels = 50;

std::string names_of(const std::vector<std::string>& kernels) {
  const size_t named = std::min(kernels.size(), kMaxNamedKernels);
  return fmt::format("`{}`{}", fmt::join(std::span(kernels).first(named), "`, `"),
                     kernels.size() > named ? fmt::format(", and {} more", kernels.size() - named) : "");
}

/// Reasons and assumptions name files as the compiler did.
std::string with_short_paths(std::string_view text) {
  std::error_code unknown;
  return replace_all(text, " " + (std::filesystem::current_path(unknown) / "").string(), " ");
}

void render_assumptions(Terminal& out, const std::vector<Entry>& entries) {
  std::vector<std::pair<std::string_view, std::vector<std::string>>> users;
  std::map<std::string_view, size_t> index;
  size_t judged = 0;
  for (const Entry& entry : entries) {
    if (entry.kernel.verdict == Verdict::Faulty) continue;
    ++judged;
    for (const std::string& text : entry.kernel.assumptions) {
      const auto [known, is_new] = index.try_emplace(text, users.size());
      if (is_new) users.push_back({text, {}});
      users[known->second].second.push_back(short_name(entry.kernel));
    }
  }
  if (users.empty()) return;
  out.line();
  out.line("assuming that", Style::Strong);
  for (const auto& [text, kernels] : users)
    out.line(
        fmt::format("  - {}{}", with_short_paths(text), kernels.size() == judged ? "" : ", for " + names_of(kernels)));
  out.line("The count below is by `shared` (shared memory, barriers, warps and copies), unless `global` is faulty.");
}

std::string tally(std::span<const Entry> entries) {
  std::array<size_t, 3> totals{};
  size_t silenced = 0, stubs = 0;
  for (const Entry& entry : entries) {
    ++(entry.kernel.is_stub ? stubs : totals[static_cast<size_t>(entry.kernel.verdict)]);
    silenced += entry.silenced.size();
  }
  return fmt::format(
      "{}: {} proved, {} faulty, {} unproved{}{}", counted(entries.size(), "kernel"), totals[0], totals[2], totals[1],
      stubs == 0 ? "" : fmt::format(", {} that only trap{}", counted(stubs, "stub"), stubs == 1 ? "s" : ""),
      silenced == 0 ? "" : fmt::format("; {} silenced", counted(silenced, "finding")));
}

void put_properties(Terminal& out, const diagnose::KernelReport& kernel) {
  out.put(fmt::format("{:<36}", properties_text(kernel)),
          std::array{Style::Good, Style::Warning, Style::Error}[static_cast<size_t>(kernel.verdict)]);
}

void render_status(Terminal& out, const Entry& entry, bool names_file, bool names_target) {
  const diagnose::KernelReport& kernel = entry.kernel;
  std::vector<std::string> facts;
  if (names_file) facts.push_back(kernel.file);
  if (names_target && !entry.target.empty()) facts.push_back(entry.target);
  if (!kernel.shapes.empty()) facts.push_back("block " + ir::shapes_text(kernel.shapes, kMaxShapesInLine));
  if (kernel.shape_is_guess) facts.emplace_back("guessed");
  put_properties(out, kernel);
  out.line(short_name(kernel) + (facts.empty() ? "" : fmt::format(" ({})", fmt::join(facts, ", "))));
}

/// In brief, it prints each fault and each reason once, as it comes, and counts the rest. In full, it ends with a table
/// of all kernels and their assumptions.
class TextWriter : public Writer {
 public:
  explicit TextWriter(const Presentation& presentation)
      : out_(presentation.colour), is_full_(presentation.is_verbose), is_strict_(presentation.is_strict) {}

  std::string add(const Entry& entry, bool is_only) override {
    is_full_ |= is_only || entry.explanation || entry.edits;
    std::set<std::string> causes;
    std::vector<std::string>& repeats = repeats_.emplace_back();
    for (size_t i = 0; i < entry.kernel.findings.size(); ++i) {
      const Finding& finding = entry.kernel.findings[i];
      if (entry.silenced.contains(i) || (!is_full_ && finding.severity == Severity::Note)) continue;
      const std::string cause = cause_of(entry, i, !is_full_);
      if (!causes.insert(cause).second && !is_full_) continue;
      if (shown_.insert(cause).second) {
        separate();
        render_finding(out_, entry, finding);
      } else if (!finding.is_advice) {
        repeats.push_back(
            fmt::format("    `{}` at {}, like the one above", finding.rule, place_of(entry, finding.locations[0])));
      }
    }
    if (entry.explanation) render_explanation(out_, entry, *entry.explanation);
    if (entry.machine_code) render_machine_code(out_, entry);
    if (entry.edits) render_edits(out_, entry, *entry.edits);
    if (!is_full_ && entry.kernel.verdict != Verdict::Proved && entry.fails(true))
      add_status(entry, fmt::format("{} {}", doubt_of(entry), fmt::join(causes, " ")));
    return out_.take();
  }

  std::string add(std::span<const Unchecked> unchecked) override {
    for (const UncheckedGroup& group : group_unchecked(unchecked)) {
      if (group.is_accepted && !is_full_) continue;
      separate();
      out_.put(group.is_accepted ? "not checked, and accepted" : "not checked",
               group.is_accepted ? Style::Margin : Style::Error)
          .line(": " + group.subject(), Style::Strong);
      for (uint32_t number = 1; const auto line = line_of(group.reason, number); ++number) out_.put("    ").line(*line);
      const size_t named =
          group.kernels.size() == 1 ? 0 : std::min(group.kernels.size(), is_full_ ? SIZE_MAX : kMaxUncheckedKernels);
      for (size_t i = 0; i < named; ++i) out_.line(fmt::format("      `{}`", short_name(group.kernels[i])));
      if (named > 0 && named < group.kernels.size())
        out_.line(fmt::format("      and {} more, which `--verbose` lists", group.kernels.size() - named));
      out_.line();
    }
    return out_.take();
  }

  std::string finish(const Report& report) override {
    is_full_ ? render_table(report.entries) : render_counts(report.entries);
    std::vector<std::string> loose;
    for (const Entry& entry : report.entries) {
      if (is_strict_ && entry.kernel.family_rests_on_arrays && entry.fails(true))
        loose.push_back(short_name(entry.kernel));
    }
    if (!loose.empty())
      out_.line(fmt::format("`--strict` needs the block shape of {}: {}", names_of(loose), kLooseFamily),
                Style::Warning);
    const size_t accepted = std::ranges::count_if(report.unchecked, &Unchecked::is_accepted);
    if (!report.entries.empty()) out_.line();
    out_.line(fmt::format("{}{}{}{}",
                          report.shard ? fmt::format("shard {}/{}, ", report.shard->index, report.shard->count) : "",
                          tally(report.entries),
                          report.unchecked.empty() ? "" : fmt::format("; {} not checked", report.unchecked.size()),
                          accepted == 0 ? "" : fmt::format(", {} of them accepted", accepted)),
              Style::Strong);
    return out_.take();
  }

 private:
  struct Alike {
    std::string first;
    std::vector<std::string> others;
  };

  void separate() {
    if (std::exchange(is_in_list_, false)) out_.line();
  }

  void add_status(const Entry& entry, const std::string& key) {
    const auto [known, is_new] = index_.try_emplace(key, alike_.size());
    const std::string name = short_name(entry.kernel);
    if (!is_new) {
      Alike& alike = alike_[known->second];
      return alike.others.push_back(name == alike.first ? fmt::format("{} for {}", name, entry.target) : name);
    }
    alike_.push_back({name});
    render_status(out_, entry, true, true);
    if (!entry.kernel.unproved.empty()) out_.line("    " + with_short_paths(entry.kernel.unproved[0]));
    for (const std::string& repeat : repeats_.back()) out_.line(repeat);
    is_in_list_ = true;
  }

  void render_counts(const std::vector<Entry>& entries) {
    separate();
    for (const auto& [first, others] : alike_) {
      if (!others.empty()) out_.line(fmt::format("what is said of `{}` also holds for {}", first, names_of(others)));
    }
    std::map<std::string, std::vector<const Entry*>> proved;
    for (const Entry& entry : entries) {
      if (entry.kernel.verdict == Verdict::Proved && !entry.kernel.is_stub)
        proved[properties_text(entry.kernel)].push_back(&entry);
    }
    for (const auto& [text, kernels] : proved) {
      const size_t guessed =
          std::ranges::count_if(kernels, [](const Entry* entry) { return entry->kernel.shape_is_guess; });
      put_properties(out_, kernels[0]->kernel);
      out_.line(counted(kernels.size(), "kernel") +
                (guessed == 0 ? "" : fmt::format(", {} with a guessed block shape", guessed)));
    }
    if (!entries.empty()) out_.line("`--verbose` lists every kernel, with its notes and assumptions.");
  }

  void render_table(const std::vector<Entry>& entries) {
    const auto varies = [&](auto field) {
      return std::ranges::any_of(entries, [&](const Entry& entry) { return field(entry) != field(entries[0]); });
    };
    const bool several_files = varies([](const Entry&entry) { return entry.kernel.file; }),
               several_targets = varies([](const Entry&entry) { return entry.target; });
    for (size_t i = 0; i < entries.size(); ++i) {
      const Entry& entry = entries[i];
      render_status(out_, entry, several_files, several_targets);
      for (const std::string& reason : reasons_of(entry.kernel)) out_.line("    " + with_short_paths(reason));
      for (const std::string& repeat : repeats_[i]) out_.line(repeat);
      for (const auto& [index, silence] : entry.silenced) {
        const Finding& finding = entry.kernel.findings[index];
        out_.line(fmt::format("    `{}` at {} is silenced {}", finding.rule, place_of(entry, finding.locations[0]),
                              silence.text()));
      }
    }
    render_assumptions(out_, entries);
  }

  Terminal out_;
  bool is_full_;
  bool is_strict_;
  bool is_in_list_ = false;
  std::set<std::string> shown_;
  std::vector<std::vector<std::string>> repeats_;  ///< By entry: a line for each finding that was shown for another
  std::vector<Alike> alike_;
  std::map<std::string, size_t> index_;
};

}  // namespace

void render_finding(Terminal& out, const Entry& entry, const Finding& finding) {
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
    remark("note", "no block shape was given, and it fails with every one that fits it and has more than one warp");
  if (finding.locations[0].frames.empty()) remark("note", "compile with `-lineinfo` to see this on the source");
  if (!finding.help.empty()) remark("help", finding.help);
  if (!finding.is_advice) remark("help", fmt::format("`syncprove rule {}` says more", finding.rule));
  out.line();
}

std::string render_findings(const Report& report, bool colour) {
  Terminal out(colour);
  std::set<std::string> shown;
  for (const Entry& entry : report.entries) {
    for (size_t i = 0; i < entry.kernel.findings.size(); ++i) {
      const Finding& finding = entry.kernel.findings[i];
      if (finding.severity != Severity::Note && !entry.silenced.contains(i) &&
          shown.insert(cause_of(entry, i, true)).second)
        render_finding(out, entry, finding);
    }
    if (entry.fails(true) && !entry.kernel.unproved.empty() && shown.insert(doubt_of(entry)).second)
      out.put("unproved", Style::Warning)
          .line(fmt::format(": kernel `{}`: {}", short_name(entry.kernel), with_short_paths(entry.kernel.unproved[0])));
  }
  return out.take();
}

std::string render_tallies(const Report& report) {
  Terminal out(false);
  for (std::span<const Entry> rest = report.entries; !rest.empty();) {
    const Entry& first = rest[0];
    const auto is_other = [&](const Entry& entry) {
      return entry.kernel.file != first.kernel.file || entry.target != first.target;
    };
    const std::span<const Entry> module(rest.begin(), std::ranges::find_if(rest, is_other));
    const size_t edited =
        std::ranges::count_if(module, [](const Entry& entry) { return entry.edits && !entry.edits->empty(); });
    out.line(fmt::format("syncprove: {} ({}): {}{}", relative_path(first.kernel.file), first.target, tally(module),
                         first.edits ? fmt::format("; {} edited", edited) : ""));
    rest = rest.subspan(module.size());
  }
  return out.take();
}

std::unique_ptr<Writer> make_text_writer(const Presentation& presentation) {
  return std::make_unique<TextWriter>(presentation);
}

}  // namespace syncprove::report
