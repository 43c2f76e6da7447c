#include "values/launch.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace syncprove::values {

std::string map_name(const ParameterField& map) {
  if (map.first == ir::kNone) return "a computed tensor map";
  return map.second == 0 ? fmt::format("param{}", map.first) : fmt::format("param{}[{}]", map.first, map.second);
}

std::string describe_missing_boxes(const ir::Kernel& kernel, const Boxes& boxes) {
  std::vector<std::string> flags;
  for (const std::optional<ParameterField>& map : ir::tensor_maps_of(kernel)) {
    if (!boxes.of(map)) flags.push_back(map ? fmt::format("--box '{}=BYTES'", map_name(*map)) : "--box BYTES");
  }
  return fmt::format("the size of a tensor copy is in its tensor map and not in the PTX; `{}` states it",
                     fmt::join(flags, " "));
}

}  // namespace syncprove::values
