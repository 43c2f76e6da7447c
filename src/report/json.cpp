#include "report/json.h"

#include <nlohmann/json.hpp>

#include "report/role_words.h"
#include "support/demangle.h"
#include "support/text.h"

namespace syncprove::report {
namespace {

using Json = nlohmann::ordered_json;

template <class Items, class Convert>
Json array_of(const Items& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

Json frame_json(const diagnose::Frame& frame) {
  return {{"file", frame.file}, {"line", frame.line}, {"column", frame.column}};
}

Json location_json(const diagnose::Location& location) {
  Json json = location.frames.empty() ? Json::object() : frame_json(location.frames[0]);
  json["ptx_line"] = location.input_line;
  if (!location.frames.empty()) json["inlined_at"] = array_of(std::span(location.frames).subspan(1), frame_json);
  if (!location.label.empty()) json["label"] = location.label;
  return json;
}

Json witness_json(const diagnose::Witness& witness) {
  const witness::Inputs& inputs = witness.inputs;
  const auto argument_json = [](const witness::Argument& argument) -> Json {
    const ir::ParameterUse& use = argument.use;
    return {{"index", use.parameter},
            {"offset", use.offset},
            {"bytes", use.width / 8},
            {"value", argument.value},
            {"pointer", use.is_pointer}};
  };
  return {{"block", inputs.block.extent},
          {"block_index", inputs.block_index},
          {"grid", inputs.grid.extent},
          {"parameters", array_of(inputs.arguments, argument_json)},
          {"fill", kFillNames[static_cast<size_t>(inputs.fill)]},
          {"threads", witness.threads}};
}

Json finding_json(const diagnose::Finding& finding) {
  Json json{{"rule", finding.rule},
            {"severity", name_of(finding.severity)},
            {"message", finding.message},
            {"locations", array_of(finding.locations, location_json)},
            {"notes", finding.notes}};
  // A script that reads only `file` and `line` would otherwise see nothing but a library's header.
  for (diagnose::Location call : std::span(finding.locations).first(std::min<size_t>(finding.locations.size(), 2))) {
    const diagnose::Frame* own = call.user_frame();
    if (own == nullptr || own == call.frames.data() || own->is_library()) continue;
    call.frames.erase(call.frames.begin(), call.frames.begin() + (own - call.frames.data()));
    json["locations"].emplace_back(location_json(call))["call"] = true;
  }
  if (finding.is_advice) json["advice"] = true;
  if (!finding.variable.empty()) json["variable"] = finding.variable;
  if (!finding.help.empty()) json["help"] = finding.help;
  if (finding.witness) json["witness"] = witness_json(*finding.witness);
  return json;
}

Json note_json(const edit::SyncNote& note) {
  Json json{{"kind", name_of(note.kind)},
            {"status", name_of(note.status)},
            {"location", location_json(note.location)},
            {"reason", note.reason},
            {"accesses", array_of(note.accesses, location_json)}};
  if (note.kind == ir::SyncPoint::Kind::Wait)
    json.update({{"count", note.count}, {"loosest_count", note.loosest_count}, {"meaning", note.meaning}});
  return json;
}

Json edit_json(const edit::SyncNote& edit) {
  Json json{{"kind", kind_of(edit)},
            {"action", action_of(edit)},
            {"location", location_json(edit.location)},
            {"reason", edit.reason}};
  if (edit.kind == ir::SyncPoint::Kind::Wait) json.update({{"count", edit.count}, {"new_count", edit.loosest_count}});
  return json;
}

Json restructuring_json(const edit::Restructuring& one) {
  return {{"kind", one.kind}, {"made", one.is_made}, {"location", location_json(one.location)}, {"reason", one.reason}};
}

Json machine_json(const MachineView& view) {
  const auto sync_json = [](const MachineView::Sync& sync) -> Json {
    return {{"ptx", sync.ptx},
            {"location", location_json(sync.location)},
            {"instructions", sync.instructions},
            {"remark", sync.remark}};
  };
  Json json{{"architecture", view.architecture},
            {"registers", view.registers},
            {"spill_bytes", view.spill_bytes},
            {"opcodes", view.opcodes},
            {"synchronization", array_of(view.synchronization, sync_json)},
            {"warnings", view.warnings}};
  if (!view.compared_with.empty())
    json.update({{"compared_with", view.compared_with}, {"difference", view.difference}});
  return json;
}

Json timeline_json(const edit::Timeline& timeline) {
  Json steps = Json::array();
  for (size_t i = 0; i < timeline.waits.size(); ++i) {
    const witness::PipelineTrace::Step& step = timeline.trace.steps[i];
    steps.push_back({{"filled", step.filled}, {"in_flight", step.in_flight}, {"read", step.read}});
    if (i > 0) steps.back()["wait"] = location_json(timeline.waits[i]);
  }
  return {{"stages", timeline.trace.stages},
          {"groups_per_tile", timeline.trace.groups_per_tile},
          {"tiles", array_of(timeline.trace.stage_of_tile,
                             [](const auto& tile) -> Json {
                               return {{"tile", tile.first}, {"stage", tile.second}};
                             })},
          {"steps", std::move(steps)}};
}

Json threads_json(const values::Threads& threads) {
  return array_of(runs_of(threads), [](const ThreadRun& run) -> Json {
    return {{"rank", run.rank}, {"first", run.first}, {"last", run.last}};
  });
}

Json action_json(const edit::RoleMap::Action& action) {
  Json json{{"kind", name_of(action.kind)},
            {"threads", threads_json(action.threads)},
            {"reaches_peers", action.reaches_peers},
            {"locations", array_of(action.locations, location_json)}};
  if (!action.variable.empty()) json["variable"] = action.variable;
  if (action.ring) json["ring"] = *action.ring;
  return json;
}

Json ring_json(const edit::RoleMap::Ring& ring) {
  Json json{{"kind", name_of(ring.kind)},
            {"slots", ring.slots},
            {"count", ring.count},
            {"bytes", ring.bytes ? Json(*ring.bytes) : Json()},
            {"arriving", array_of(ring.arriving, role_name)},
            {"waiting", array_of(ring.waiting, role_name)}};
  if (!ring.variable.empty()) json["variable"] = ring.variable;
  return json;
}

Json role_map_json(const edit::RoleMap& map) {
  Json roles = Json::array();
  for (const edit::RoleMap::Role& role : map.roles) {
    roles.push_back({{"name", role_name(roles.size())},
                     {"threads", threads_json(role.threads)},
                     {"actions", array_of(role.actions, action_json)}});
  }
  return {{"roles", std::move(roles)}, {"rings", array_of(map.rings, ring_json)}, {"roles_partial", map.is_partial}};
}

Json entry_json(const Entry& entry) {
  const diagnose::KernelReport& kernel = entry.kernel;
  Json json{
      {"name", kernel.name},
      {"demangled", kernel.display_name},
      {"file", kernel.file},
      {"block", kernel.shapes.empty() ? std::array<uint32_t, 3>{} : kernel.shapes[0].extent},
      {"blocks", array_of(kernel.shapes, [](ir::Shape shape) { return Json(shape.extent); })},
      {"block_guessed", kernel.shape_is_guess},
      {"verdict", name_of(kernel.verdict)},
      {"properties", {{"shared", name_of(kernel.properties.shared)}, {"global", name_of(kernel.properties.global)}}},
      {"assumptions", kernel.assumptions},
      {"unproved", kernel.unproved},
      {"findings", array_of(kernel.findings, finding_json)}};
  if (!kernel.unproved_global.empty()) json["unproved_global"] = kernel.unproved_global;
  if (!kernel.proved_if.empty()) json["proved_if"] = kernel.proved_if;
  if (!entry.target.empty()) json["target"] = entry.target;
  json["definition"] = location_json(entry.definition);
  if (kernel.family_rests_on_arrays) json["blocks_from_arrays"] = true;
  if (kernel.is_stub) json["stub"] = true;
  if (entry.doubts_accepted) json["accepted"] = true;
  const auto quote = [&](const diagnose::Location& location) {
    if (const auto line = entry.input_lines.find(location.input_line); line != entry.input_lines.end())
      json["ptx_lines"][std::to_string(line->first)] = line->second;
  };
  quote(entry.definition);
  for (const diagnose::Finding& finding : kernel.findings) std::ranges::for_each(finding.locations, quote);
  for (const auto& [finding, silence] : entry.silenced) {
    json["findings"][finding]["silenced"] = {{"by", silence.by == Silence::By::Comment ? "comment" : "baseline"},
                                             {"reason", silence.reason}};
  }
  if (entry.explanation) json["synchronization"] = array_of(entry.explanation->notes, note_json);
  if (entry.explanation && entry.explanation->timeline) json["timeline"] = timeline_json(*entry.explanation->timeline);
  if (entry.explanation && entry.explanation->roles) json.update(role_map_json(*entry.explanation->roles));
  if (entry.edits) json["edits"] = array_of(*entry.edits, edit_json);
  if (entry.restructurings) json["restructurings"] = array_of(*entry.restructurings, restructuring_json);
  if (entry.dynamic_shared_bytes) json["dynamic_shared_bytes"] = *entry.dynamic_shared_bytes;
  if (entry.machine_code) json["machine_code"] = machine_json(*entry.machine_code);
  if (!entry.edit_remark.empty()) json["edit_remark"] = entry.edit_remark;
  return json;
}

Json unchecked_json(const Unchecked& unchecked) {
  Json json{{"file", unchecked.file}};
  if (!unchecked.target.empty()) json["target"] = unchecked.target;
  if (!unchecked.kernel.empty())
    json.update({{"kernel", unchecked.kernel}, {"demangled", function_name(unchecked.kernel)}});
  json["reason"] = unchecked.reason;
  if (unchecked.is_accepted) json["accepted"] = true;
  return json;
}

class JsonWriter : public Writer {
 public:
  std::string add(const Entry& entry, bool /*is_only*/) override {
    return (std::exchange(has_begun_, true) ? ",\n    " : beginning() + "\n    ") + nested(entry_json(entry), "\n    ");
  }

  std::string finish(const Report& report) override {
    std::string text = has_begun_ ? "\n  ]" : beginning() + "]";
    text += ",\n  \"unchecked\": " + nested(array_of(report.unchecked, unchecked_json), "\n  ");
    if (report.shard)
      text += ",\n  \"shard\": " +
              nested({{"index", report.shard->index}, {"count", report.shard->count}, {"inputs", report.shard->inputs}},
                     "\n  ");
    return text + "\n}\n";
  }

 private:
  static std::string beginning() { return "{\n  \"schema\": " + std::to_string(kJsonSchema) + ",\n  \"kernels\": ["; }
  static std::string nested(const Json& json, std::string_view line_start) {
    return replace_all(json.dump(2, ' ', false, Json::error_handler_t::replace), "\n", line_start);
  }

  bool has_begun_ = false;
};

}  // namespace

std::unique_ptr<Writer> make_json_writer() { return std::make_unique<JsonWriter>(); }

}  // namespace syncprove::report
