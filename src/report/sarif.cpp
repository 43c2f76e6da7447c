#include "report/sarif.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "report/grouping.h"
#include "report/rules.h"
#include "report/terminal.h"
#include "support/hash.h"

namespace syncprove::report {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

/// GitHub rejects a run with more.
constexpr size_t kMaxResults = 25'000;

constexpr Rule kUnproved{"unproved", "# unproved\n\nThe kernel could be neither proved nor shown to be faulty.\n"};

std::string uri_path(std::string_view path) {
  std::string uri;
  for (const char c : path) {
    const bool is_plain =
        (c > 0 && std::isalnum(c) != 0) || std::string_view("/-._~").find(c) != std::string_view::npos;
    uri += is_plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return uri;
}

/// Square brackets would start a link, and braces a placeholder.
std::string escape_message(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '[' || c == ']' || c == '\\') escaped += '\\';
    escaped.append(c == '{' || c == '}' ? 2 : 1, c);
  }
  return escaped;
}

/// Code scanning takes every relative path from there.
fs::path repository_root() {
  fs::path here = fs::current_path();
  std::error_code absent;
  for (fs::path at = here; at != at.parent_path(); at = at.parent_path()) {
    if (fs::exists(at / ".git", absent)) return at;
  }
  return here;
}

class Log {
 public:
  Log() {
    std::vector<Rule> all(rules().begin(), rules().end());
    all.push_back(kUnproved);
    for (const Rule& rule : all) {
      const Json summary{{"text", line_of(rule.page, 3).value_or("")}};
      rules_.push_back({{"id", rule.name},
                        {"shortDescription", summary},
                        {"fullDescription", summary},
                        {"help", {{"text", rule.page}, {"markdown", rule.page}}}});
    }
  }

  /// GitHub ignores `suppressions` and would raise an alert, so what is silenced is left out.
  void add(const Entry& entry) {
    for (size_t i = 0; i < entry.kernel.findings.size(); ++i) {
      if (!entry.silenced.contains(i)) add(entry, entry.kernel.findings[i], cause_of(entry, i));
    }
    if (entry.has_other_doubts() && !entry.doubts_accepted)
      add(entry, {std::string(kUnproved.name), "nothing is proved", {entry.definition}, entry.kernel.unproved},
          doubt_of(entry));
  }

  Json finish(const Report& report) {
    Json results = Json::array(), notifications = Json::array();
    for (const Unchecked& unchecked : report.unchecked) notifications.push_back(notification_json(unchecked));
    if (causes_.size() > kMaxResults) {
      std::ranges::stable_sort(causes_, std::greater(), [](const Cause& cause) { return cause.finding.severity; });
      notifications.push_back(
          {{"level", "warning"},
           {"message",
            {{"text", fmt::format("Only the gravest {} of {} results are listed.", kMaxResults, causes_.size())}}}});
      causes_.resize(kMaxResults);
    }
    for (const Cause& cause : causes_) results.push_back(result_json(cause));
    const Json driver{{"name", "syncprove"}, {"version", SYNCPROVE_VERSION}, {"rules", std::move(rules_)}};
    const Json invocation{{"executionSuccessful", report.is_complete()},
                          {"toolExecutionNotifications", std::move(notifications)}};
    Json run{{"tool", {{"driver", driver}}},
             {"invocations", Json::array({invocation})},
             {"originalUriBaseIds", {{"SRCROOT", {{"uri", "file://" + uri_path((root_ / "").string())}}}}},
             {"results", std::move(results)}};
    // An upload replaces the earlier one of its category.
    if (report.shard)
      run["automationDetails"]["id"] =
          fmt::format("syncprove/shard-{}-of-{}/", report.shard->index, report.shard->count);
    return {{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
            {"version", "2.1.0"},
            {"runs", Json::array({run})}};
  }

 private:
  struct Cause {
    diagnose::Finding finding;
    const Entry* entry = nullptr;
    std::set<std::string> kernels;
  };

  void add(const Entry& entry, const diagnose::Finding& finding, const std::string& key) {
    const auto [known, is_new] = index_.try_emplace(key, causes_.size());
    if (is_new) causes_.push_back({finding, &entry});
    causes_[known->second].kernels.insert(entry.kernel.display_name);
  }

  Json artifact_json(const std::string& file) const {
    const fs::path whole = fs::absolute(file).lexically_normal(), relative = whole.lexically_relative(root_);
    if (relative.empty() || *relative.begin() == "..") return {{"uri", "file://" + uri_path(whole.string())}};
    return {{"uri", uri_path(relative.string())}, {"uriBaseId", "SRCROOT"}};
  }

  Json location_json(const Entry& entry, const diagnose::Location& location) const {
    const auto is_ours = [&](const diagnose::Frame& frame) { return artifact_json(frame.file).contains("uriBaseId"); };
    const diagnose::Frame* frame = location.user_frame();
    // An alert shows only in a file of the repository, so a call there is better than the access itself.
    if (const auto own = std::ranges::find_if(location.frames, is_ours);
        own != location.frames.end() && !is_ours(*frame))
      frame = &*own;
    const bool is_text = entry.kernel.file.ends_with(".ptx") || entry.kernel.file.ends_with(".mlir");
    Json physical{{"artifactLocation", artifact_json(frame != nullptr ? frame->file : entry.kernel.file)},
                  {"region",
                   {{"startLine", std::max(frame != nullptr ? frame->line
                                           : is_text        ? location.input_line
                                                            : 1,
                                           1U)}}}};
    if (frame != nullptr && frame->column != 0) physical["region"]["startColumn"] = frame->column;
    Json json{{"physicalLocation", std::move(physical)}};
    if (!location.label.empty()) json["message"]["text"] = escape_message(location.label);
    return json;
  }

  Json notification_json(const Unchecked& unchecked) const {
    const std::string text =
        fmt::format("Not checked: {}: {}", group_unchecked({&unchecked, 1})[0].subject(), unchecked.reason);
    const Json place{{"physicalLocation", {{"artifactLocation", artifact_json(unchecked.file)}}}};
    return {{"level", unchecked.is_accepted ? "note" : "error"},
            {"message", {{"text", escape_message(text)}}},
            {"locations", Json::array({place})}};
  }

  Json result_json(const Cause& cause) {
    const diagnose::Finding& finding = cause.finding;
    const Entry& entry = *cause.entry;
    std::string text = escape_message(fmt::format(
        "In kernel `{}`{}, {}.", short_name(entry.kernel),
        cause.kernels.size() > 1 ? fmt::format(" and {} more", cause.kernels.size() - 1) : "", finding.message));
    Json primary = location_json(entry, finding.locations[0]), related = Json::array();
    primary["logicalLocations"] = Json::array({{{"fullyQualifiedName", entry.kernel.display_name},
                                                {"decoratedName", entry.kernel.name},
                                                {"kind", "function"}}});
    if (finding.locations.size() > 1) text += escape_message("\nHere: " + finding.locations[0].label);
    // GitHub shows a related location only where the message links to it.
    for (size_t i = 1; i < finding.locations.size(); ++i) {
      const diagnose::Location& other = finding.locations[i];
      related.emplace_back(location_json(entry, other))["id"] = i;
      text += fmt::format("\n[At {}]({}): {}", other.line_text(), i, escape_message(other.label));
    }
    for (const std::string& note : finding.notes) text += "\nNote: " + escape_message(note);
    if (!finding.help.empty()) text += "\nHelp: " + escape_message(finding.help);
    const std::string identity = fmt::format("{}\n{}\n{}", finding.rule, entry.kernel.display_name,
                                             fmt::join(sources_.quotations(entry, finding), "\n"));
    const std::vector<unsigned char> bytes(identity.begin(), identity.end());
    return {{"ruleId", finding.rule},
            {"level", name_of(finding.severity)},
            {"message", {{"text", text}}},
            {"locations", Json::array({std::move(primary)})},
            {"relatedLocations", std::move(related)},
            {"partialFingerprints",
             {{"syncprove/v1", fmt::format("{:016x}:{}", SequenceHash()(bytes), ++occurrences_[identity])}}}};
  }

  const fs::path root_ = repository_root();
  Json rules_ = Json::array();
  std::vector<Cause> causes_;
  std::map<std::string, size_t> index_;
  std::map<std::string, unsigned> occurrences_;
  Sources sources_;
};

}  // namespace

std::string render_sarif(const Report& report) {
  Log log;
  for (const Entry& entry : report.entries) log.add(entry);
  return log.finish(report).dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace syncprove::report
