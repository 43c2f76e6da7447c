#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "diagnose/report.h"
#include "ir/print.h"

namespace syncprove::diagnose {
namespace {

/// `--dump events` has them all.
constexpr size_t kMaxUses = 4;

void list_boxes(const ir::Kernel& kernel, const values::Boxes& boxes, std::string_view origin,
                std::vector<std::string>& texts) {
  for (const std::optional<ir::ParameterField>& map : ir::tensor_maps_of(kernel)) {
    if (const auto bytes = boxes.of(map))
      texts.push_back(fmt::format("a copy through {} moves {} bytes ({})",
                                  map ? values::map_name(*map) : "any other tensor map", *bytes, origin));
  }
}

void list_recorded_facts(const check::Result& result, std::vector<std::string>& texts) {
  const check::Options& options = result.options;
  std::set<ir::Shape> clusters;
  std::set<values::Boxes> boxes;
  std::set<uint64_t> sizes;
  for (const ir::Launch& one : options.cases) {
    if (one.cluster && !options.cluster) clusters.insert(*one.cluster);
    if (one.boxes != options.boxes) boxes.insert(one.boxes);
    if (one.dynamic_shared_bytes.value_or(0) > 0 && !options.dynamic_shared_bytes)
      sizes.insert(*one.dynamic_shared_bytes);
  }
  if (!clusters.empty())
    texts.push_back(
        fmt::format("the cluster is {} blocks (recorded)", ir::shapes_text({clusters.begin(), clusters.end()})));
  for (const values::Boxes& one : boxes)
    list_boxes(result.subject->kernel, one, boxes.size() == 1 ? "recorded" : "in some recorded launches", texts);
  if (!sizes.empty())
    texts.push_back(
        fmt::format("the launch has {} bytes of dynamic shared memory (recorded)", fmt::join(sizes, " or ")));
}

const char* origin_of(const std::string& condition, const check::Options& options) {
  if (std::ranges::count(options.entry_limits, condition) > 0) return "checked at entry, since a sum would overflow";
  if (std::ranges::count(options.recorded_conditions, condition) == 0) return "given";
  const bool has_values = !options.cases[0].parameters.empty() && condition == options.recorded_conditions.back();
  return has_values ? "the recorded values; nothing is proved for others" : "as in every recorded launch";
}

void list_premises(const check::Result& result, std::vector<std::string>& texts) {
  const bool claims_global = result.verdicts().global == check::Verdict::Proved ||
                             std::ranges::any_of(result.obligations, [](const check::Obligation& one) {
                               return std::holds_alternative<check::Layout>(one.subject);
                             });
  // Of the copies of one source line, the first speaks for all.
  std::map<values::Premise, std::map<std::pair<std::string, uint32_t>, std::string>> uses;
  for (const check::Obligation& one : result.obligations) {
    const auto* reliance = std::get_if<values::Reliance>(&one.subject);
    if (reliance == nullptr || (one.property == check::Property::Global && !claims_global)) continue;
    const Location location = locate(result.subject->kernel, reliance->site);
    uses[reliance->premise].try_emplace(
        location.identity(),
        fmt::format("{}{}at {}", reliance->detail, reliance->detail.empty() ? "" : " ", place_text(location)));
  }
  for (const auto& [premise, by_place] : uses) {
    std::vector<std::string> parts;
    for (const auto& [place, text] : by_place) parts.push_back(text);
    if (parts.size() > kMaxUses) {
      parts.resize(kMaxUses - 1);
      parts.push_back(fmt::format("and at {} more places", by_place.size() - parts.size()));
    }
    const std::string_view text = values::kPremises[static_cast<size_t>(premise)];
    const bool has_place = premise < values::Premise::GlobalIndices || premise == values::Premise::StartsAtZero;
    texts.push_back(has_place ? fmt::format("{} ({})", text, fmt::join(parts, "; ")) : std::string(text));
  }
}

}  // namespace

std::vector<std::string> list_assumptions(const check::Result& result) {
  const check::Options& options = result.options;
  std::vector<std::string> texts;
  const char* origin = result.shape_is_guess && !options.launched_blocks.empty()
                           ? "a guess from its launch sites; state it with `--block`"
                       : result.shape_is_guess
                           ? "a guess: the common shapes that fit the kernel; state it with `--block`"
                       : result.subject->kernel.required_shape ? "required by the kernel"
                       : !options.cases.empty()                ? "recorded"
                                                               : "given by `--block`";
  texts.push_back(fmt::format("the block is {} threads ({})", ir::shapes_text(result.shapes), origin));
  list_recorded_facts(result, texts);
  if (options.grid)
    texts.push_back(fmt::format("the grid is {} blocks (given by `--grid`)", ir::shape_text(*options.grid)));
  if (options.cluster)
    texts.push_back(fmt::format("the cluster is {} blocks (given by `--cluster`)", ir::shape_text(*options.cluster)));
  list_boxes(result.subject->kernel, options.boxes, "given by `--box`", texts);
  for (const check::Assumption& assumption : result.assumptions)
    texts.push_back(fmt::format("{} ({})", assumption.condition.text, origin_of(assumption.condition.text, options)));
  if (!options.dependences.empty())
    texts.push_back(fmt::format("the grid before writes only through `{}` (given by `--depends-on`)",
                                fmt::join(options.dependences, "`, `")));
  if (options.assume_no_alias)
    texts.emplace_back(
        "different pointer parameters do not overlap each other or a variable (given by `--assume-noalias`)");
  if (options.dynamic_shared_bytes)
    texts.push_back(fmt::format("the launch has {} bytes of dynamic shared memory (given by `--shared`)",
                                *options.dynamic_shared_bytes));
  list_premises(result, texts);
  return texts;
}

}  // namespace syncprove::diagnose
