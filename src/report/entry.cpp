#include "report/entry.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include "report/sources.h"

namespace syncprove::report {

void Entry::keep_lines_of(std::string_view input) {
  std::set<uint32_t> wanted;
  const auto add = [&](std::span<const diagnose::Location> locations) {
    for (const diagnose::Location& location : locations) wanted.insert(location.input_line);
  };
  const auto add_notes = [&](const std::vector<edit::SyncNote>& notes) {
    for (const edit::SyncNote& note : notes) add({&note.location, 1}), add(note.accesses);
  };
  for (const diagnose::Finding& finding : kernel.findings) {
    add(finding.locations);
    for (const diagnose::Finding& part : finding.folded) add(part.locations);
  }
  if (has_other_doubts()) add({&definition, 1});
  if (edits) add_notes(*edits);
  if (explanation) add_notes(explanation->notes);
  for (size_t i = 0; explanation && explanation->roles && i < explanation->roles->roles.size(); ++i) {
    for (const edit::RoleMap::Action& action : explanation->roles->roles[i].actions) add(action.locations);
  }
  uint32_t number = 1;
  for (const uint32_t centre : wanted) {
    for (; number <= uint64_t{centre} + kContextLines && !input.empty(); ++number) {
      if (number + kContextLines >= centre) input_lines[number] = line_of(input, 1).value_or("");
      input.remove_prefix(std::min(input.find('\n'), input.size() - 1) + 1);
    }
  }
}

bool Report::is_complete() const { return std::ranges::all_of(unchecked, &Unchecked::is_accepted); }

bool Entry::has_other_doubts() const {
  return !kernel.is_stub && std::any_of(kernel.unproved.begin(), kernel.unproved.end(), [&](const std::string& reason) {
    return std::none_of(kernel.findings.begin(), kernel.findings.end(),
                        [&](const diagnose::Finding& finding) { return reason.starts_with(finding.message); });
  });
}

bool Entry::fails(bool strict) const {
  if (kernel.family_rests_on_arrays) return strict && !doubts_accepted;
  if (kernel.is_stub || kernel.verdict < (strict ? check::Verdict::Unproved : check::Verdict::Faulty)) return false;
  for (size_t i = 0; i < kernel.findings.size(); ++i) {
    const diagnose::Finding& finding = kernel.findings[i];
    if (!silenced.contains(i) && (strict ? !finding.is_advice : finding.severity == diagnose::Severity::Error))
      return true;
  }
  return !doubts_accepted && (silenced.empty() || (strict && has_other_doubts()));
}

std::string_view name_of(check::Verdict verdict) {
  return std::array{"proved", "unproved", "faulty"}[static_cast<size_t>(verdict)];
}

std::vector<std::string> reasons_of(const diagnose::KernelReport& kernel) {
  std::vector<std::string> reasons = kernel.unproved;
  for (const std::string& reason : kernel.unproved_global) reasons.push_back("global: " + reason);
  if (!kernel.proved_if.empty())
    reasons.push_back(fmt::format("proved with `--assume '{}'`", fmt::join(kernel.proved_if, " && ")));
  return reasons;
}

std::string properties_text(const diagnose::KernelReport& kernel) {
  return fmt::format("shared: {}, global: {}", name_of(kernel.properties.shared), name_of(kernel.properties.global));
}

std::string_view name_of(diagnose::Severity severity) {
  return std::array{"note", "warning", "error"}[static_cast<size_t>(severity)];
}

std::string_view name_of(edit::SyncNote::Status status) {
  return std::array{"needed", "redundant", "narrowable", "too-strict", "unknown"}[static_cast<size_t>(status)];
}

std::string_view name_of(ir::SyncPoint::Kind kind) { return kind == ir::SyncPoint::Kind::Barrier ? "barrier" : "wait"; }

std::string_view kind_of(const edit::SyncNote& edit) {
  return edit.status == edit::SyncNote::Status::AddedFence ? "fence" : name_of(edit.kind);
}

std::string_view action_of(const edit::SyncNote& edit) {
  if (edit.status == edit::SyncNote::Status::AddedFence) return "added";
  if (edit.status == edit::SyncNote::Status::Needed) return edit.loosest_count < edit.count ? "tightened" : "added";
  return edit.kind == ir::SyncPoint::Kind::Wait              ? "loosened"
         : edit.status == edit::SyncNote::Status::Narrowable ? "narrowed"
                                                             : "removed";
}

}  // namespace syncprove::report
