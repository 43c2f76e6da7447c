#include "fuzz/grid/generator.h"

#include "fuzz/grid/idioms.h"

namespace syncprove::fuzz::grid {

Dim3 generate_block(uint64_t seed) {
  return oracle::Random(seed).pick<Dim3>(
      {{32, 1, 1}, {64, 1, 1}, {64, 1, 1}, {64, 1, 1}, {16, 2, 1}, {16, 4, 1}, {8, 2, 2}});
}

Kernel generate_kernel(std::string name, uint64_t seed, const Dim3& block) {
  Kernel kernel = build_with_mistakes(
      Arch::Ampere, seed, [&](std::set<int> mistakes) { return Builder(seed, block, std::move(mistakes)); },
      [](Builder& builder) {
        if (builder.percent(35)) return protocol(builder);
        return builder.percent(55) ? ownership(builder) : layout(builder);
      });
  kernel.name = std::move(name);
  return kernel;
}

}  // namespace syncprove::fuzz::grid
