#include "cli/silence.h"

#include <fmt/core.h>

#include "project/baseline.h"
#include "report/rules.h"
#include "source/suppressions.h"

namespace syncprove::cli {
namespace {

class Comments {
 public:
  void read_files_of(const ptx::Module& module) {
    for (const auto& [index, path] : module.files) {
      const std::string* text =
          files_.contains(report::relative_path(path)) ? nullptr : sources_.text(path, module.path);
      if (text == nullptr) continue;
      File& file = files_[report::relative_path(path)];
      file.comments = source::find_suppressions(*text, path.ends_with(".py"));
      file.is_main |= report::relative_path(module.path) == report::relative_path(path) || path.ends_with(".cu");
    }
  }

  void silence(report::Entry& entry) {
    std::vector<diagnose::Finding>& findings = entry.kernel.findings;
    for (size_t i = 0; i < findings.size(); ++i) {
      const source::Suppression* comment = comment_on(findings[i]);
      std::vector<diagnose::Finding> others;
      for (const diagnose::Finding& part : findings[i].folded) {
        if (comment_on(part) == nullptr && comment != nullptr && !part.is_advice) diagnose::add_finding(others, part);
      }
      if (comment == nullptr) continue;
      entry.silenced[i] = {report::Silence::By::Comment, comment->reason};
      // What was folded into it and lies elsewhere now needs a finding of its own.
      findings.insert(findings.end(), others.begin(), others.end());
    }
  }

  /// A comment in a header may be needed by a kernel that this run has not seen.
  std::vector<std::string> remarks(bool saw_every_kernel) const {
    std::vector<std::string> texts;
    for (const auto& [path, file] : files_) {
      for (const source::Suppression& comment : file.comments) {
        const auto rules = report::rules();
        const char* fault = comment.rule.empty() ? "it must read `syncprove: allow(RULE) REASON`"
                            : std::none_of(rules.begin(), rules.end(),
                                           [&](const report::Rule& rule) { return rule.name == comment.rule; })
                                ? "there is no such rule"
                            : saw_every_kernel && file.is_main && !file.used.contains(comment.line)
                                ? "there is no such finding there"
                                : nullptr;
        if (fault != nullptr)
          texts.push_back(fmt::format("{}:{}: this comment silences nothing: {}", path, comment.line, fault));
      }
    }
    return texts;
  }

 private:
  struct File {
    std::vector<source::Suppression> comments;
    std::set<uint32_t> used;
    bool is_main = false;
  };

  /// A comment may stand at either access, or at a call that leads to one.
  const source::Suppression* comment_on(const diagnose::Finding& finding) {
    const source::Suppression* found = nullptr;
    for (size_t at = 0; at < std::min<size_t>(finding.locations.size(), 2); ++at) {
      for (const diagnose::Frame& frame : finding.locations[at].frames) {
        File& file = files_[report::relative_path(frame.file)];
        for (const source::Suppression& comment : file.comments) {
          if (comment.covers != frame.line || comment.rule != finding.rule) continue;
          found = &comment;
          file.used.insert(comment.line);
        }
      }
    }
    return found;
  }

  report::Sources sources_;
  std::map<std::string, File> files_;
};

}  // namespace

std::vector<std::string> silence(const Workload& workload, const Request& request,
                                 std::vector<report::Entry>& entries) {
  const bool saw_all = !request.is_one_of_many && !request.rewrites();
  Comments comments;
  for (const auto& program : workload.programs) comments.read_files_of(program->module());
  for (report::Entry& entry : entries) comments.silence(entry);
  std::vector<std::string> remarks = comments.remarks(saw_all && request.kernel_pattern.empty());
  const std::string& written = request.new_baseline;
  if (!written.empty())
    remarks.push_back(fmt::format("wrote {}; entries: {}", written, project::Baseline::write(written, entries)));
  std::map<std::string, project::Baseline> baselines;
  for (size_t i = 0; i < entries.size(); ++i) {
    const std::string& path = !written.empty()            ? written
                              : !request.baseline.empty() ? request.baseline
                                                          : workload.jobs[i].origin->config->baseline;
    if (!path.empty()) baselines.try_emplace(path, path).first->second.silence(entries[i]);
  }
  for (const auto& [path, baseline] : baselines) {
    for (const std::string& text : saw_all ? baseline.stale() : std::vector<std::string>())
      remarks.push_back(
          fmt::format("{}: {} no longer occurs; `--write-baseline` drops it", report::relative_path(path), text));
  }
  return remarks;
}

}  // namespace syncprove::cli
