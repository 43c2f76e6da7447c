// The record is JSON, laid out by hand so that a launch, and a line of PTX, each take one line of a diff.
#include "launches/record.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "support/error.h"
#include "support/files.h"

namespace syncprove::launches {
namespace {

using Json = nlohmann::json;
using Groups = std::set<std::set<ir::ParameterField>>;

constexpr int kRecordVersion = 1;
constexpr const char* kVersionKey = "syncprove_launches";
/// By global::Sharing.
constexpr std::array<std::string_view, 5> kSharings{"none", "may_read", "read", "may_write", "write"};

std::string compact(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json names_of(const Groups& groups) {
  Json all;
  for (const auto& group : groups) {
    Json& names = all.emplace_back();
    for (const ir::ParameterField& field : group) names.push_back(name_of(field));
  }
  return all;
}

Json json_of(const Sample& sample) {
  const ir::Launch& launch = sample.launch;
  Json line{{"block", launch.block.extent}};
  if (launch.grid) line["grid"] = launch.grid->extent;
  if (launch.cluster) line["cluster"] = launch.cluster->extent;
  if (launch.dynamic_shared_bytes) line["shared"] = *launch.dynamic_shared_bytes;
  for (const auto& [field, bytes] : launch.boxes.by_map) line["boxes"][name_of(field)] = bytes;
  if (launch.boxes.others) line["boxes"]["others"] = *launch.boxes.others;
  for (const auto& [field, fixed] : launch.parameters)
    line["values"][name_of(field)] = fmt::format("i{}:{}", fixed.width, fixed.value);
  if (sample.is_cooperative) line["cooperative"] = true;
  if (!sample.predecessor.empty()) line["depends_on"] = sample.predecessor;
  for (const auto& [field, sharing] : sample.sharings)
    line["shares"][name_of(field)] = kSharings[static_cast<size_t>(sharing)];
  if (!sample.same_allocation.empty()) line["same_allocation"] = names_of(sample.same_allocation);
  if (!sample.same_address.empty()) line["same_address"] = names_of(sample.same_address);
  return line;
}

std::string render_replay(const Replay& replay) {
  Json line = json_of(replay.sample);
  replay.obstacle.empty() ? line.update({{"args", replay.arguments}, {"buffers", replay.buffers}})
                          : void(line["obstacle"] = replay.obstacle);
  return ",\n    \"replay\": " + compact(line);
}

std::string render_kernel(const std::string& name, const Kernel& kernel) {
  std::vector<std::string> lines;
  for (const Sample& sample : kernel.samples) lines.push_back("\n    " + render(sample));
  return fmt::format(R"({{"name": {}, {}{}"launches": [{}]{}}})", compact(name),
                     kernel.flags.empty() ? "" : R"("flags": )" + compact(kernel.flags) + ", ",
                     kernel.lacks_extremes ? R"("more": true, "extremes": false, )"
                     : kernel.is_cut       ? R"("more": true, )"
                                           : "",
                     fmt::join(lines, ","), kernel.replay ? render_replay(*kernel.replay) : "");
}

std::string render_module(const Module& module) {
  std::vector<std::string> fields{R"("file": )" + compact(module.file)};
  const auto add = [&](const char* key, const auto& value) {
    if (!value.empty()) fields.push_back(fmt::format(R"("{}": {})", key, compact(value)));
  };
  const auto add_lines = [&](const char* key, const std::vector<std::string>& lines) {
    if (!lines.empty()) fields.push_back(fmt::format("\"{}\": [\n   {}]", key, fmt::join(lines, ",\n   ")));
  };
  add("target", module.target);
  add("unchecked", module.reason);
  add("sources", module.sources);
  std::vector<std::string> kernels, idle, ptx;
  for (const auto& [name, kernel] : module.kernels) kernels.push_back(render_kernel(name, kernel));
  for (const std::string& name : module.never_launched) idle.push_back(compact(name));
  std::istringstream text(module.ptx);
  for (std::string line; std::getline(text, line);) ptx.push_back(compact(line));
  add_lines("kernels", kernels);
  add_lines("never_launched", idle);
  add_lines("ptx", ptx);
  return fmt::format("\n {{{}}}", fmt::join(fields, ",\n  "));
}

[[noreturn]] void refuse(const Json& value, const char* wanted) {
  throw InputError(fmt::format("`{}` is not {}", compact(value).substr(0, 80), wanted));
}

uint32_t read_number(const Json& value, uint32_t least, uint32_t most, const char* wanted) {
  if (!value.is_number_unsigned() || value < least || value > most) refuse(value, wanted);
  return value;
}

ir::Shape read_shape(const Json& value, uint32_t most, const char* wanted) {
  ir::Shape shape;
  if (!value.is_array() || value.size() != shape.extent.size()) refuse(value, wanted);
  for (size_t axis = 0; axis < value.size(); ++axis) shape.extent[axis] = read_number(value[axis], 1, most, wanted);
  if (most <= ir::kMaxThreads && shape.threads() > most) refuse(value, wanted);
  return shape;
}

ir::ParameterField read_field(const std::string& name) {
  uint16_t parameter = 0, offset = 0;
  std::sscanf(name.c_str(), "param%5hu[%5hu]", &parameter, &offset);
  if (name_of({parameter, offset}) != name) refuse(name, "a parameter, such as param0[8]");
  return {parameter, offset};
}

ir::FixedValue read_value(const std::string& text) {
  ir::FixedValue fixed{0};
  char letter = 0;
  std::istringstream(text) >> letter >> fixed.width >> letter >> fixed.value;
  const unsigned spare = 64 - fixed.width;
  if (text != fmt::format("i{}:{}", fixed.width, fixed.value) || fixed.width == 0 || fixed.width > 64 ||
      fixed.value << spare >> spare != fixed.value)
    refuse(text, "an integer, such as i32:-7");
  return fixed;
}

Groups read_groups(const Json& all) {
  Groups groups;
  for (const Json& names : all) {
    std::set<ir::ParameterField> group;
    for (const Json& name : names) group.insert(read_field(name));
    groups.insert(std::move(group));
  }
  return groups;
}

Sample read_sample(const Json& from) {
  constexpr uint32_t kLargestBox = 256 * 1024;
  Sample sample{.is_cooperative = from.value("cooperative", false),
                .predecessor = from.value("depends_on", ""),
                .same_allocation = read_groups(from.value("same_allocation", Json::array())),
                .same_address = read_groups(from.value("same_address", Json::array()))};
  ir::Launch& launch = sample.launch;
  launch.block = read_shape(from.at("block"), ir::kMaxThreads, "a block's shape");
  if (from.contains("grid")) launch.grid = read_shape(from["grid"], INT32_MAX, "a grid's shape");
  if (from.contains("cluster"))
    launch.cluster = read_shape(from["cluster"], ir::kMaxClusterBlocks, "a cluster's shape");
  if (from.contains("shared")) launch.dynamic_shared_bytes = read_number(from["shared"], 0, INT32_MAX, "a size");
  const Json boxes = from.value("boxes", Json::object()), values = from.value("values", Json::object());
  for (const auto& [name, value] : boxes.items()) {
    const uint32_t bytes = read_number(value, 1, kLargestBox, "the size of a box");
    name == "others" ? void(launch.boxes.others = bytes) : void(launch.boxes.by_map[read_field(name)] = bytes);
  }
  for (const auto& [name, value] : values.items()) launch.parameters[read_field(name)] = read_value(value);
  const Json shares = from.value("shares", Json::object());
  for (const auto& [name, value] : shares.items()) {
    const auto* const known = std::ranges::find(kSharings, value.get<std::string>());
    if (known == kSharings.end()) refuse(value.get<std::string>(), "a use of a buffer, such as write");
    sample.sharings[read_field(name)] = static_cast<global::Sharing>(known - kSharings.begin());
  }
  return sample;
}

Module read_module(const Json& from) {
  Module module{.file = from.at("file"), .target = from.value("target", ""), .reason = from.value("unchecked", "")};
  module.never_launched = from.value("never_launched", module.never_launched);
  module.sources = from.value("sources", module.sources);
  for (const Json& line : from.value("ptx", Json::array())) module.ptx.append(line.get<std::string>()).push_back('\n');
  if (module.ptx.empty() == module.reason.empty()) refuse(module.file, "a module with either `ptx` or `unchecked`");
  for (const Json& one : from.value("kernels", Json::array())) {
    Kernel& kernel = module.kernels[one.at("name")];
    kernel.is_cut = one.value("more", false);
    kernel.lacks_extremes = !one.value("extremes", true);
    kernel.flags = one.value("flags", kernel.flags);
    for (const Json& launch : one.at("launches")) kernel.samples.insert(read_sample(launch));
    if (!one.contains("replay")) continue;
    Replay& replay = kernel.replay.emplace(Replay{read_sample(one["replay"])});
    replay.arguments = one["replay"].value("args", replay.arguments);
    replay.buffers = one["replay"].value("buffers", replay.buffers);
    replay.obstacle = one["replay"].value("obstacle", "");
  }
  return module;
}

}  // namespace

std::string name_of(const ir::ParameterField& field) {
  return field.second == 0 ? fmt::format("param{}", field.first)
                           : fmt::format("param{}[{}]", field.first, field.second);
}

bool is_smaller(const ir::Launch& a, const ir::Launch& b) {
  const auto threads = [](const ir::Launch& launch) {
    const auto [x, y, z] = launch.grid.value_or(ir::Shape()).extent;
    return 1.0 * x * y * z * launch.block.threads();
  };
  return threads(a) < threads(b);
}

std::string render(const Sample& sample) { return compact(json_of(sample)); }

std::string render(const Record& record) {
  std::set<std::string> modules;
  for (const Module& module : record.modules) modules.insert(render_module(module));
  return fmt::format("{{\"{}\": {}, \"modules\": [{}\n]}}\n", kVersionKey, kRecordVersion, fmt::join(modules, ","));
}

Record read_record(const std::string& path) {
  const Json top = Json::parse(read_file(path), nullptr, false);
  if (!top.is_object() || !top.contains(kVersionKey))
    throw InputError(fmt::format("{} is not a record of launches; `syncprove run --record` writes one", path));
  if (top[kVersionKey] != kRecordVersion)
    throw InputError(
        fmt::format("{} is of version {}, which needs a newer syncprove", path, compact(top[kVersionKey])));
  try {
    Record record;
    for (const Json& module : top.at("modules")) record.modules.push_back(read_module(module));
    return record;
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    throw InputError(fmt::format("{} is damaged: {}", path, cause.substr(cause.find("] ") + 2)));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{} is damaged: {}", path, error.what()));
  }
}

}  // namespace syncprove::launches
