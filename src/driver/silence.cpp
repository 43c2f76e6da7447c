#include "driver/silence.h"

#include <fmt/core.h>

#include "report/rules.h"
#include "source/suppressions.h"

namespace syncprove::driver {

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

Silencer::Silencer(const Settings& settings) : settings_(settings), comments_(std::make_unique<Comments>()) {}
Silencer::~Silencer() = default;

project::Baseline* Silencer::baseline_for(const project::Config& config) {
  const std::string& path = settings_.baseline.empty() ? config.baseline : settings_.baseline;
  return path.empty() || !settings_.new_baseline.empty() ? nullptr : &baselines_.try_emplace(path, path).first->second;
}

void Silencer::read_baseline(const project::Config& config) { baseline_for(config); }

void Silencer::read_comments(const ptx::Module& module) { comments_->read_files_of(module); }

void Silencer::silence(report::Entry& entry, const project::Config& config) {
  comments_->silence(entry);
  if (project::Baseline* baseline = baseline_for(config)) baseline->silence(entry);
}

void Silencer::accept(report::Unchecked& unchecked, const project::Config& config) {
  const project::Baseline* baseline = baseline_for(config);
  unchecked.is_accepted = config.excludes(unchecked.file) || (baseline != nullptr && baseline->accepts(unchecked));
}

void Silencer::finish(report::Report& report, bool names_unused_comments, bool names_stale_entries) {
  std::ranges::move(comments_->remarks(names_unused_comments), std::back_inserter(report.remarks));
  if (const std::string& path = settings_.new_baseline; !path.empty()) {
    report.remarks.push_back(fmt::format("wrote {}; entries: {}", path, project::Baseline::write(path, report)));
    project::Baseline written(path);
    for (report::Entry& entry : report.entries) written.silence(entry);
    for (report::Unchecked& unchecked : report.unchecked) unchecked.is_accepted = true;
  }
  for (const auto& [path, baseline] : baselines_) {
    for (const std::string& text : names_stale_entries ? baseline.stale() : std::vector<std::string>())
      report.remarks.push_back(
          fmt::format("{}: {} no longer occurs; `--write-baseline` drops it", report::relative_path(path), text));
  }
}

}  // namespace syncprove::driver
