#include "project/baseline.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "support/demangle.h"
#include "support/error.h"
#include "support/files.h"

namespace syncprove::project {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kHeader = "syncprove baseline, version ";
constexpr std::string_view kBaselineVersion = "1";
constexpr size_t kKernelFields = 2, kFixedFields = 4;
/// A kernel that is unproved for a reason other than its findings.
const std::vector<std::string> kUnproved{"unproved", "kernel"};
/// A record with exactly this many source lines lists only those that a report shows, and there may have been more. So
/// a full list of that length is padded with a text that sorts last.
constexpr size_t kShownLines = 6;
constexpr const char* kPadding = "~";
constexpr const char *kUnchecked = "unchecked", *kWhole = "*";

std::vector<std::string> fields_of(const std::string& line) {
  std::vector<std::string> fields;
  std::istringstream stream(line);
  for (std::string field; std::getline(stream, field, '\t');) fields.push_back(field);
  return fields;
}

/// With the places of the like findings that it stands for.
diagnose::Finding in_full(diagnose::Finding finding) {
  for (const diagnose::Finding& part : finding.folded) {
    for (const diagnose::Location& location : part.locations) {
      if (part.rule == finding.rule && part.severity == finding.severity &&
          std::ranges::count(finding.locations, location.identity(), &diagnose::Location::identity) == 0)
        finding.locations.push_back(location);
    }
  }
  return finding;
}

}  // namespace

Baseline::Baseline(const fs::path& path) : folder_(fs::absolute(path).parent_path()) {
  std::string text = read_file(path);
  if (text.find('\n') == std::string::npos) std::replace(text.begin(), text.end(), '\r', '\n');
  std::erase(text, '\r');
  std::istringstream lines(text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0));
  bool has_header = false;
  std::string line;
  for (size_t number = 1; std::getline(lines, line); ++number) {
    line.erase(line.find_last_not_of(" \t") + 1);
    if (line.empty() || line.starts_with('#')) continue;
    if (has_header) {
      if (records_.insert(fields_of(line))->size() >= kFixedFields) continue;
      throw InputError(
          fmt::format("{}:{}: expected a file, kernel, rule and severity, with tabs between", path.string(), number));
    }
    if (!(has_header = line.starts_with(kHeader))) break;
    if (line.substr(kHeader.size()) != kBaselineVersion)
      throw InputError(fmt::format("{} is of version {}, which needs a newer syncprove", path.string(),
                                   line.substr(kHeader.size())));
  }
  if (!has_header)
    throw InputError(
        fmt::format("{} is no baseline: it does not start with `{}{}`", path.string(), kHeader, kBaselineVersion));
}

Baseline::Record Baseline::kernel_record(const std::string& path, const std::string& name) const {
  std::error_code unknown;
  std::string file = fs::proximate(fs::absolute(path), folder_, unknown);
  std::replace_if(
      file.begin(), file.end(), [](char c) { return c == '\t' || c == '\n' || c == '\r' || c == '#'; }, '?');
  return {file, name};
}

Baseline::Record Baseline::kernel_record(const report::Entry& entry) const {
  return kernel_record(entry.kernel.file, entry.kernel.display_name);
}

Baseline::Record Baseline::unchecked_record(const report::Unchecked& unchecked) const {
  Record record = kernel_record(unchecked.file, unchecked.kernel.empty() ? kWhole : function_name(unchecked.kernel));
  record.insert(record.end(), {kUnchecked, unchecked.target.empty() ? kWhole : unchecked.target});
  return record;
}

bool Baseline::accepts(const report::Unchecked& unchecked) const {
  return records_.contains(unchecked_record(unchecked));
}

bool Baseline::was_seen(const Record& record) const {
  return record[1] == kWhole ? files_seen_.contains(record[0])
                             : kernels_seen_.contains({record.begin(), record.begin() + kKernelFields});
}

Baseline::Record Baseline::finding_record(const report::Entry& entry, const diagnose::Finding& finding) {
  Record record = kernel_record(entry);
  record.insert(record.end(), {finding.rule, std::string(report::name_of(finding.severity))});
  for (std::string& text : sources_.quotations(entry, finding)) record.push_back(std::move(text));
  return record;
}

size_t Baseline::write(const fs::path& path, const report::Report& report) {
  std::error_code absent;
  // Reading it first also keeps a file that is no baseline from being overwritten.
  Baseline baseline = fs::is_regular_file(path, absent) && !fs::is_empty(path, absent) ? Baseline(path) : Baseline();
  baseline.folder_ = fs::absolute(path).parent_path();
  std::multiset<Record> records;
  for (const report::Unchecked& unchecked : report.unchecked) {
    const Record record = baseline.unchecked_record(unchecked);
    if (!records.contains(record)) records.insert(record);
  }
  for (const report::Entry& entry : report.entries) {
    Record kernel = baseline.kernel_record(entry);
    baseline.files_seen_.insert(kernel[0]);
    baseline.kernels_seen_.insert(kernel);
    std::multiset<Record> own;
    for (size_t i = 0; i < entry.kernel.findings.size(); ++i) {
      const diagnose::Finding& finding = entry.kernel.findings[i];
      if (finding.is_advice || entry.silenced.contains(i)) continue;
      Record record = baseline.finding_record(entry, in_full(finding));
      if (record.size() == kFixedFields + kShownLines) record.emplace_back(kPadding);
      own.insert(std::move(record));
    }
    kernel.insert(kernel.end(), kUnproved.begin(), kUnproved.end());
    if (entry.has_other_doubts() || entry.kernel.family_rests_on_arrays) own.insert(kernel);
    // A kernel that is built for several architectures is listed once.
    for (const Record& record : own) {
      if (records.count(record) < own.count(record)) records.insert(record);
    }
  }
  for (const Record& old : baseline.records_) {
    const bool is_renewed = old[2] == kUnchecked && records.contains(old);
    if (!baseline.was_seen(old) && !is_renewed && fs::exists(baseline.folder_ / old[0], absent)) records.insert(old);
  }
  std::string text = fmt::format("{}{}\n# file, kernel, rule, severity, source lines\n", kHeader, kBaselineVersion);
  for (const Record& record : records) text += fmt::format("{}\n", fmt::join(record, "\t"));
  write_file(path, text);
  return records.size();
}

void Baseline::silence(report::Entry& entry) {
  Record kernel = kernel_record(entry);
  kernels_seen_.insert(kernel);
  std::set<const Record*> used;
  for (size_t i = 0; i < entry.kernel.findings.size(); ++i) {
    if (entry.kernel.findings[i].is_advice || entry.silenced.contains(i)) continue;
    const Record shown = finding_record(entry, entry.kernel.findings[i]),
                 full = finding_record(entry, in_full(entry.kernel.findings[i]));
    // A finding that has lost a location is still the old one; one that has gained a location is new.
    const auto known = std::find_if(records_.begin(), records_.end(), [&](const Record& record) {
      const Record& found = record.size() == kFixedFields + kShownLines ? shown : full;
      return !used.contains(&record) && std::equal(found.begin(), found.begin() + kFixedFields, record.begin()) &&
             std::includes(record.begin() + kFixedFields, record.end(), found.begin() + kFixedFields, found.end());
    });
    if (known == records_.end()) continue;
    used.insert(&*known);
    matched_.insert(*known);
    entry.silenced[i] = {report::Silence::By::Baseline};
  }
  kernel.insert(kernel.end(), kUnproved.begin(), kUnproved.end());
  entry.doubts_accepted =
      (entry.has_other_doubts() || entry.kernel.family_rests_on_arrays) && records_.contains(kernel);
  if (entry.doubts_accepted) matched_.insert(kernel);
}

std::vector<std::string> Baseline::stale() const {
  std::vector<std::string> texts;
  for (const Record& record : records_) {
    if (record[2] != kUnchecked && was_seen(record) && !matched_.contains(record))
      texts.push_back(fmt::format("`{}` in kernel `{}` of {}", record[2], record[1], record[0]));
  }
  return texts;
}

}  // namespace syncprove::project
