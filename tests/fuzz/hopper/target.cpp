#include "fuzz/hopper/target.h"

#include <fmt/format.h>

#include "oracle/random.h"

namespace syncprove::fuzz::hopper {

std::vector<std::string> Target::flags() const {
  std::vector<std::string> words;
  const auto add = [&](bool applies, const char* flag, const std::string& value) {
    if (applies) words.insert(words.end(), {flag, value});
  };
  add(cluster > 1, "--cluster", std::to_string(cluster));
  add(!names_maps, "--box", std::to_string(kBoxBytes));
  add(names_maps, "--box", fmt::format("param{}[0]={}", kMapsParameter, kBoxBytes));
  add(names_maps, "--box", fmt::format("param{}[{}]={}", kMapsParameter, kMapBytes, store_box_bytes()));
  add(allowances.proxy_fence, "--allow", "proxy-fence");
  add(allowances.warpgroup_wait, "--allow", "warpgroup-wait");
  add(allowances.elected_lane, "--allow", "elected-lane");
  add(allowances.cluster_scope, "--allow", "cluster-scope");
  add(allowances.register_hazard, "--allow", "register-hazard");
  add(allowances.converged_lanes, "--allow", "common");
  return words;
}

void Target::apply(oracle::Launch& launch) const {
  launch.cluster = {cluster, 1, 1};
  launch.boxes = {{{kMapsParameter, 0}, kBoxBytes},
                  {{kMapsParameter, kMapBytes}, static_cast<uint32_t>(store_box_bytes())}};
  launch.allowances = allowances;
}

Target generate_target(uint64_t seed) {
  oracle::Random random(oracle::mix(seed, 1));
  const bool is_small = generate_block(seed)[0] <= 128;
  Target target{random.pick({1U, 1U, 1U, 1U, 1U, 2U, is_small ? 2U : 1U, is_small ? 4U : 2U}), random.percent(30)};
  if (random.percent(50)) {
    target.allowances = {random.percent(80), random.percent(80), random.percent(50), random.percent(80),
                         random.percent(20)};
  }
  return target;
}

oracle::Dim3 generate_block(uint64_t seed) {
  return {oracle::Random(seed).pick({64U, 64U, 96U, 96U, 128U, 128U, 160U, 160U, 160U, 256U, 288U, 384U}), 1, 1};
}

}  // namespace syncprove::fuzz::hopper
