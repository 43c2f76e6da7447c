// The findings that a project has accepted for now. They are known by rule, kernel and the text of their source lines,
// so they survive edits elsewhere.
#pragma once

#include <filesystem>
#include <set>

#include "report/entry.h"
#include "report/sources.h"

namespace syncprove::project {

class Baseline {
 public:
  /// Throws InputError.
  explicit Baseline(const std::filesystem::path& path);

  /// Replaces what the file says about these kernels, and keeps the rest. Returns the number of its findings.
  static size_t write(const std::filesystem::path& path, const report::Report& report);

  void silence(report::Entry& entry);
  bool accepts(const report::Unchecked& unchecked) const;
  /// The findings of the kernels seen so far that did not occur.
  std::vector<std::string> stale() const;

 private:
  /// File, kernel, rule, severity, and the text at each location. Or file, kernel, `unchecked` and target.
  using Record = std::vector<std::string>;

  Baseline() = default;
  Record kernel_record(const std::string& path, const std::string& name) const;
  Record kernel_record(const report::Entry& entry) const;
  Record unchecked_record(const report::Unchecked& unchecked) const;
  bool was_seen(const Record& record) const;
  Record finding_record(const report::Entry& entry, const diagnose::Finding& finding);

  std::filesystem::path folder_;
  std::multiset<Record> records_;
  std::set<Record> kernels_seen_, matched_;
  std::set<std::string> files_seen_;
  report::Sources sources_;
};

}  // namespace syncprove::project
