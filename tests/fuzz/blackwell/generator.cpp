#include "fuzz/blackwell/generator.h"

#include "fuzz/blackwell/idioms.h"

namespace syncprove::fuzz::blackwell {
namespace {

Block build(Builder& b) {
  Block code = b.prologue();
  code += b.percent(50) ? pipeline(b) : tensor_rounds(b);
  return code += store(Builder::global(Array::Out, Expr(Op::BlockId, 0) * b.threads + b.thread(), 4), variable(0));
}

}  // namespace

Dim3 generate_block(uint64_t seed) {
  return {oracle::Random(seed).pick({64U, 64U, 64U, 96U, 96U, 96U, 96U, 128U, 128U, 160U, 192U}), 1, 1};
}

hopper::Target generate_target(uint64_t seed) {
  oracle::Random random(oracle::mix(seed, 1));
  const uint32_t threads = generate_block(seed)[0];
  hopper::Target target{.is_blackwell = true};
  if (threads <= 128 && random.percent(30)) target.cluster = threads == 64 && random.percent(20) ? 4 : 2;
  if (random.percent(40)) {
    target.allowances = oracle::kAllowAll;
    target.allowances.converged_lanes = target.allowances.tensor_order = true;
  }
  return target;
}

Kernel generate_kernel(std::string name, uint64_t seed, const Dim3& block, const hopper::Target& target) {
  Kernel kernel = build_with_mistakes(
      Arch::Blackwell, seed, [&](std::set<int> mistakes) { return Builder(seed, block, target, std::move(mistakes)); },
      build);
  kernel.name = std::move(name);
  return kernel;
}

}  // namespace syncprove::fuzz::blackwell
