#include "report/sarif.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "report/rules.h"
#include "report/terminal.h"
#include "support/hash.h"

namespace syncprove::report {
namespace {

using Json = nlohmann::ordered_json;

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

/// Square brackets would start a link.
Json message(std::string_view text) {
  std::string escaped;
  for (const char c : text) escaped += c == '[' || c == ']' ? std::string{'\\', c} : std::string(1, c);
  return {{"text", escaped}};
}

Json location_json(const Entry& entry, const diagnose::Location& location) {
  const diagnose::Frame* frame = location.user_frame();
  const std::string path = relative_path(std::filesystem::absolute(frame != nullptr ? frame->file : entry.kernel.file));
  Json physical{{"artifactLocation", path.starts_with('/') ? Json{{"uri", "file://" + uri_path(path)}}
                                                           : Json{{"uri", uri_path(path)}, {"uriBaseId", "SRCROOT"}}},
                {"region", {{"startLine", std::max(frame != nullptr ? frame->line : location.input_line, 1U)}}}};
  if (frame != nullptr && frame->column != 0) physical["region"]["startColumn"] = frame->column;
  Json json{{"physicalLocation", std::move(physical)}};
  if (!location.label.empty()) json["message"] = message(location.label);
  return json;
}

class Log {
 public:
  Log() {
    std::vector<Rule> all(rules().begin(), rules().end());
    all.push_back(kUnproved);
    for (const Rule& rule : all) {
      rules_.push_back({{"id", rule.name},
                        {"shortDescription", {{"text", line_of(rule.page, 3).value_or("")}}},
                        {"help", {{"text", rule.page}, {"markdown", rule.page}}}});
    }
  }

  void add(const Entry& entry) {
    for (size_t i = 0; i < entry.kernel.findings.size(); ++i) {
      const auto silence = entry.silenced.find(i);
      add(entry, entry.kernel.findings[i], silence == entry.silenced.end() ? nullptr : &silence->second);
    }
    const Silence accepted{Silence::By::Baseline};
    if (entry.has_other_doubts()) {
      add(entry, {std::string(kUnproved.name), "nothing is proved", {entry.definition}, entry.kernel.unproved},
          entry.doubts_accepted ? &accepted : nullptr);
    }
  }

  Json finish() {
    const Json driver{{"name", "syncprove"}, {"version", SYNCPROVE_VERSION}, {"rules", std::move(rules_)}};
    const Json run{{"tool", {{"driver", driver}}},
                   {"originalUriBaseIds",
                    {{"SRCROOT", {{"uri", "file://" + uri_path((std::filesystem::current_path() / "").string())}}}}},
                   {"results", std::move(results_)}};
    return {{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
            {"version", "2.1.0"},
            {"runs", Json::array({run})}};
  }

 private:
  void add(const Entry& entry, const diagnose::Finding& finding, const Silence* silence) {
    const std::string identity = fmt::format("{}\n{}\n{}", finding.rule, entry.kernel.display_name,
                                             fmt::join(sources_.quotations(entry, finding), "\n"));
    const std::string place = place_of(entry, finding.locations[0]);
    // The architectures of one build repeat each other.
    if (!seen_.insert(identity + place).second) return;
    std::string text = fmt::format("In kernel `{}`, {}.", short_name(entry.kernel), finding.message);
    for (const std::string& note : finding.notes) text += "\nNote: " + note;
    if (!finding.help.empty()) text += "\nHelp: " + finding.help;
    Json primary = location_json(entry, finding.locations[0]), related = Json::array();
    primary["logicalLocations"] = Json::array({{{"fullyQualifiedName", entry.kernel.display_name},
                                                {"decoratedName", entry.kernel.name},
                                                {"kind", "function"}}});
    for (size_t i = 1; i < finding.locations.size(); ++i)
      related.emplace_back(location_json(entry, finding.locations[i]))["id"] = i;
    const std::vector<unsigned char> bytes(identity.begin(), identity.end());
    Json result{{"ruleId", finding.rule},
                {"level", name_of(finding.severity)},
                {"message", message(text)},
                {"locations", Json::array({std::move(primary)})},
                {"relatedLocations", std::move(related)},
                {"partialFingerprints",
                 {{"syncprove/v1", fmt::format("{:016x}:{}", SequenceHash()(bytes), ++occurrences_[identity])}}}};
    if (silence != nullptr)
      result["suppressions"] = Json::array({{{"kind", silence->by == Silence::By::Comment ? "inSource" : "external"},
                                             {"justification", silence->text()}}});
    results_.push_back(std::move(result));
  }

  Json rules_ = Json::array(), results_ = Json::array();
  std::set<std::string> seen_;
  std::map<std::string, unsigned> occurrences_;
  Sources sources_;
};

}  // namespace

std::string render_sarif(const std::vector<Entry>& entries) {
  Log log;
  for (const Entry& entry : entries) log.add(entry);
  return log.finish().dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace syncprove::report
