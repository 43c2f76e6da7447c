#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "report/entry.h"
#include "support/error.h"
#include "support/files.h"
#include "timing/formats.h"

namespace syncprove::timing {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kSchema = 1;

Json variant_json(const Contest& contest, const Variant& variant) {
  Json json{{"label", variant.launch.label},
            {"role", std::array{"baseline", "control", "candidate", "ceiling"}[static_cast<size_t>(variant.role)]},
            {"notes", variant.notes}};
  if (variant.verdict) json["verdict"] = report::name_of(*variant.verdict);
  if (variant.block_barriers) json["block_barriers"] = *variant.block_barriers;
  if (!variant.was_timed()) {
    json["dropped"] = variant.dropped;
    return json;
  }
  const std::optional<bool> is_same = contest.has_same_output(variant);
  json.update({{"kernel", variant.launch.kernel},
               {"grid", variant.launch.grid.extent},
               {"block", variant.launch.block.extent},
               {"dynamic_shared_bytes", variant.launch.dynamic_bytes},
               {"microseconds", variant.microseconds},
               {"speedup", variant.speedup.median},
               {"interval", std::array{variant.speedup.low, variant.speedup.high}},
               {"difference", std::array{"unclear", "faster", "slower"}[static_cast<size_t>(variant.difference)]},
               {"output", !is_same   ? "unknown"
                          : *is_same ? "identical"
                                     : "different"},
               {"registers", variant.resources.registers},
               {"local_bytes", variant.resources.local_bytes},
               {"shared_bytes", variant.resources.shared_bytes},
               {"resident_blocks", variant.resources.resident_blocks}});
  if (const auto& mismatch = variant.mismatch)
    json["mismatch"] = {
        {"argument", mismatch->argument}, {"first_byte", mismatch->first_byte}, {"bytes", mismatch->bytes}};
  if (!variant.opcodes.empty()) json["opcodes"] = variant.opcodes;
  return json;
}

std::string text_of(const Json& value, const std::string& key) {
  if (value.is_string()) return value.get<std::string>();
  // A script that divides to get a grid writes 512.0.
  const double number = value.is_number() ? value.get<double>() : -1;
  const bool needs_text = key == "args" || key == "buffers";
  if (needs_text || number < 0 || number != std::floor(number))
    throw InputError(fmt::format("`{}` holds {}, not {}", key,
                                 needs_text ? "texts such as \"i32:7\"" : "texts or whole numbers",
                                 value.is_primitive() ? value.dump() : "a nested " + std::string(value.type_name())));
  return fmt::format("{:.0f}", number);
}

}  // namespace

std::string render_json(const Contest& contest) {
  Json json{{"schema", kSchema},
            {"device", contest.device},
            {"architecture", contest.architecture},
            {"rounds", contest.rounds},
            {"launches_per_sample", contest.launches_per_sample},
            {"in_place", contest.in_place},
            {"variants", Json::array()},
            {"remarks", contest.remarks}};
  for (const Variant& variant : contest.variants) json["variants"].push_back(variant_json(contest, variant));
  if (contest.chosen) json["chosen"] = contest.variants[*contest.chosen].launch.label;
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::map<std::string, std::vector<std::string>> read_launch_file(const std::string& path) {
  const std::string content = read_file(path);
  std::map<std::string, std::vector<std::string>> flags;
  try {
    const Json document = Json::parse(content);
    if (!document.is_object()) throw InputError("expected a JSON object");
    for (const auto& [key, value] : document.items()) {
      if (key != "kernel" && key != "grid" && key != "block" && key != "shared" && key != "cluster" &&
          key != "cooperative" && key != "args" && key != "buffers")
        throw InputError(
            fmt::format("`{}` is none of kernel, grid, block, shared, cluster, cooperative, args and buffers", key));
      if (value.is_null()) continue;
      if (key == "cooperative") {
        if (!value.is_boolean()) throw InputError("`cooperative` is true or false");
        if (value.get<bool>()) flags[key];
        continue;
      }
      if (key == "buffers") {
        if (!value.is_object()) throw InputError("`buffers` is an object, with a text for each name");
        for (const auto& [name, content] : value.items()) flags[key].push_back(name + "=" + text_of(content, key));
        continue;
      }
      std::vector<std::string> items;
      for (size_t i = 0; i < (value.is_array() ? value.size() : 1); ++i)
        items.push_back(text_of(value.is_array() ? value[i] : value, key));
      flags[key] = key == "args" ? items : std::vector{fmt::format("{}", fmt::join(items, ","))};
    }
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();  // "[json.exception.parse_error.101] parse error at ..."
    throw InputError(fmt::format("{}: this is not JSON:{}", path, cause.substr(cause.find(']') + 1)));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path, error.what()));
  }
  return flags;
}

}  // namespace syncprove::timing
