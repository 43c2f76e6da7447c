#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "diagnose/report.h"
#include "ir/print.h"

namespace syncprove::diagnose {
namespace {

/// `--dump events` has them all.
constexpr size_t kMaxUses = 4;

void list_boxes(const ir::Kernel& kernel, const values::Boxes& boxes, std::vector<std::string>& texts) {
  for (const std::optional<ir::ParameterField>& map : ir::tensor_maps_of(kernel)) {
    if (const auto bytes = boxes.of(map))
      texts.push_back(fmt::format("a copy through {} moves {} bytes (given by `--box`)",
                                  map ? values::map_name(*map) : "any other tensor map", *bytes));
  }
}

void list_premises(const check::Result& result, std::vector<std::string>& texts) {
  // Of the copies of one source line, the first speaks for all.
  std::map<values::Premise, std::map<std::pair<std::string, uint32_t>, std::string>> uses;
  for (const check::Obligation& one : result.obligations) {
    const auto* reliance = std::get_if<values::Reliance>(&one.subject);
    if (reliance == nullptr) continue;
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
    texts.push_back(fmt::format("{} ({})", values::kPremises[static_cast<size_t>(premise)], fmt::join(parts, "; ")));
  }
}

}  // namespace

std::vector<std::string> list_assumptions(const check::Result& result) {
  const check::Options& options = result.options;
  std::vector<std::string> shapes, texts;
  for (const ir::Shape shape : result.shapes) shapes.push_back(ir::shape_text(shape));
  const char* origin = result.shape_is_guess && !options.launched_blocks.empty()
                           ? "a guess from its launch sites; state it with `--block`"
                       : result.shape_is_guess                 ? "a guess; state it with `--block`"
                       : result.subject->kernel.required_shape ? "required by the kernel"
                                                               : "given by `--block`";
  texts.push_back(fmt::format("the block is {} threads ({})", fmt::join(shapes, " or "), origin));
  if (options.grid)
    texts.push_back(fmt::format("the grid is {} blocks (given by `--grid`)", ir::shape_text(*options.grid)));
  if (options.cluster)
    texts.push_back(fmt::format("the cluster is {} blocks (given by `--cluster`)", ir::shape_text(*options.cluster)));
  list_boxes(result.subject->kernel, options.boxes, texts);
  for (const check::Assumption& assumption : result.assumptions) {
    const bool is_limit = std::ranges::count(options.entry_limits, assumption.condition.text) > 0;
    texts.push_back(fmt::format("{} ({})", assumption.condition.text,
                                is_limit ? "checked at entry, since a sum would overflow" : "given"));
  }
  if (options.assume_no_alias)
    texts.emplace_back("different pointer parameters do not overlap (given by `--assume-noalias`)");
  if (options.dynamic_shared_bytes)
    texts.push_back(fmt::format("the launch has {} bytes of dynamic shared memory (given by `--shared`)",
                                *options.dynamic_shared_bytes));
  list_premises(result, texts);
  return texts;
}

}  // namespace syncprove::diagnose
