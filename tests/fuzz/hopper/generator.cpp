#include "fuzz/hopper/generator.h"

#include "fuzz/hopper/idioms.h"

namespace syncprove::fuzz::hopper {
namespace {

Block build(Builder& b) {
  Block code = b.prologue();
  const bool exchanges = b.target.cluster > 1 && b.percent(30);
  if (exchanges) {
    code += cluster_exchange(b);
  } else if (b.target.cluster == 1 && b.percent(40)) {
    code += rotating_rings(b);
  } else {
    code += b.percent(b.target.cluster > 1 ? 95 : 70) ? specialised_pipeline(b) : lockstep_pipeline(b);
  }
  return code += store(b.global(Array::Out, Expr(Op::BlockId, 0) * b.threads + b.thread(), 4), variable(0));
}

}  // namespace

Kernel generate_kernel(std::string name, uint64_t seed, const Dim3& block, const Target& target) {
  Kernel kernel = build_with_mistakes(
      Arch::Hopper, seed, [&](std::set<int> mistakes) { return Builder(seed, block, target, std::move(mistakes)); },
      build);
  kernel.name = std::move(name);
  return kernel;
}

void adapt(oracle::Launch& launch, const Target& target) {
  constexpr uint64_t kMostStepsInAll = 16;
  const uint64_t given = std::min<uint64_t>(launch.parameter(3), 7);
  const uint64_t steps = given >= 5 ? given + launch.seed % 3 * 3 : given;
  launch.set_parameter(3, steps, 0, 4);
  launch.set_parameter(4, std::min(launch.parameter(4), kMostStepsInAll / (steps + 1)), 0, 4);
  launch.max_steps *= 3 * target.cluster;
  target.apply(launch);
}

}  // namespace syncprove::fuzz::hopper
