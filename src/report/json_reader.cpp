#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "report/json.h"
#include "support/error.h"

namespace syncprove::report {
namespace {

using Json = nlohmann::ordered_json;

/// One of three values, by the name that `name_of` gives it.
template <class Enum>
Enum read_named(const Json& name) {
  for (const Enum value : {Enum{0}, Enum{1}, Enum{2}}) {
    if (name.get<std::string>() == name_of(value)) return value;
  }
  throw InputError(name.dump() + " is not a verdict or a severity");
}

ir::Shape read_shape(const Json& json) { return {json.get<std::array<uint32_t, 3>>()}; }

diagnose::Location read_location(const Json& json) {
  diagnose::Location location{json.at("ptx_line"), {}, json.value("label", "")};
  const auto add = [&](const Json& frame) {
    location.frames.push_back({frame.at("file"), frame.at("line"), frame.at("column")});
  };
  if (json.contains("file")) add(json);
  for (const Json& frame : json.value("inlined_at", Json::array())) add(frame);
  return location;
}

diagnose::Witness read_witness(const Json& json) {
  witness::Inputs inputs{read_shape(json.at("block")), read_shape(json.at("grid")),
                         read_shape(json.at("block_index")).extent};
  for (const Json& one : json.at("parameters")) {
    inputs.arguments.push_back(
        {{one.at("index"), one.at("offset"), static_cast<uint8_t>(one.at("bytes").get<int>() * 8)}, one.at("value")});
    inputs.arguments.back().use.is_pointer = one.at("pointer");
  }
  const auto* const fill = std::ranges::find(kFillNames, json.at("fill").get<std::string>());
  if (fill == kFillNames.end()) throw InputError("a witness has an unknown fill");
  inputs.fill = static_cast<witness::Fill>(fill - kFillNames.begin());
  return {std::move(inputs), json.at("threads").get<std::array<unsigned, 2>>()};
}

diagnose::Finding read_finding(const Json& json) {
  diagnose::Finding finding{.rule = json.at("rule"),
                            .message = json.at("message"),
                            .notes = json.at("notes").get<std::vector<std::string>>(),
                            .help = json.value("help", ""),
                            .variable = json.value("variable", ""),
                            .severity = read_named<diagnose::Severity>(json.at("severity")),
                            .is_advice = json.value("advice", false)};
  for (const Json& location : json.at("locations")) {
    if (!location.value("call", false)) finding.locations.push_back(read_location(location));
  }
  if (finding.locations.empty()) throw InputError("a finding has no location");
  if (json.contains("witness")) finding.witness = read_witness(json["witness"]);
  return finding;
}

Entry read_entry(const Json& json) {
  if (json.contains("synchronization") || json.contains("edits"))
    throw InputError("it comes from `explain`, `opt` or `fix`");
  Entry entry{.target = json.value("target", ""), .doubts_accepted = json.value("accepted", false)};
  diagnose::KernelReport& kernel =
      entry.kernel = {.name = json.at("name"),
                      .display_name = json.at("demangled"),
                      .file = json.at("file"),
                      .shape_is_guess = json.at("block_guessed"),
                      .verdict = read_named<check::Verdict>(json.at("verdict")),
                      .assumptions = json.at("assumptions").get<std::vector<std::string>>(),
                      .unproved = json.at("unproved").get<std::vector<std::string>>(),
                      .unproved_global = json.value("unproved_global", std::vector<std::string>()),
                      .proved_if = json.value("proved_if", std::vector<std::string>()),
                      .family_rests_on_arrays = json.value("blocks_from_arrays", false),
                      .is_stub = json.value("stub", false)};
  // Schema 1 allows a report with neither.
  const Json properties = json.value("properties", Json{{"shared", json["verdict"]}, {"global", "unproved"}});
  if (json.contains("definition")) entry.definition = read_location(json["definition"]);
  kernel.properties = {read_named<check::Verdict>(properties.at("shared")),
                       read_named<check::Verdict>(properties.at("global"))};
  for (const Json& shape : json.at("blocks")) kernel.shapes.push_back(read_shape(shape));
  for (const Json& finding : json.at("findings")) {
    if (const auto silence = finding.find("silenced"); silence != finding.end()) {
      entry.silenced[kernel.findings.size()] = {
          silence->at("by") == "comment" ? Silence::By::Comment : Silence::By::Baseline, silence->at("reason")};
    }
    kernel.findings.push_back(read_finding(finding));
  }
  const Json lines = json.value("ptx_lines", Json::object());
  for (const auto& line : lines.items())
    entry.input_lines[std::strtoul(line.key().c_str(), nullptr, 10)] = line.value();
  return entry;
}

Report read_report(const Json& json) {
  if (json.at("schema") != kJsonSchema) throw InputError("its schema needs a newer syncprove");
  Report report;
  for (const Json& kernel : json.at("kernels")) report.entries.push_back(read_entry(kernel));
  for (const Json& one : json.value("unchecked", Json::array())) {
    report.unchecked.push_back({one.at("file"), one.value("target", ""), one.value("kernel", ""), one.at("reason"),
                                one.value("accepted", false)});
  }
  if (json.contains("shard"))
    report.shard = {json["shard"].at("index"), json["shard"].at("count"), json["shard"].value("inputs", "")};
  return report;
}

}  // namespace

Report read_json(const std::string& text, const std::string& name) {
  std::string cause;
  try {
    return read_report(Json::parse(text));
  } catch (const Json::exception& error) {
    cause = error.what();
    cause.erase(0, cause.find(']') + 2);
  } catch (const InputError& error) {
    cause = error.what();
  }
  throw InputError(fmt::format("{} is not a whole report of `check --format json`: {}", name, cause));
}

}  // namespace syncprove::report
