#include "fuzz/launches.h"

#include <climits>

#include "fuzz/magnitudes.h"
#include "oracle/random.h"

namespace syncprove::fuzz {
namespace {

/// Its loops may outlast what an analysis unrolls, and the periods that it looks for. It then costs as much as all
/// others.
constexpr int kLongLaunch = 6;

}  // namespace

uint64_t launch_seed(std::string_view kernel) {
  uint64_t seed = 0;
  for (const char letter : kernel.substr(0, kernel.find('_'))) seed = oracle::mix(seed, letter);
  return seed;
}

bool is_drawn(std::string_view kernel, Draw draw, uint64_t period) {
  return oracle::mix(launch_seed(kernel), static_cast<uint64_t>(draw)) % period == 0;
}

oracle::Launch generate_launch(uint64_t seed, int number, const oracle::Dim3& block) {
  using oracle::Fill;
  oracle::Random random(oracle::mix(seed, number));
  const int threads = oracle::volume(block);
  oracle::Launch launch{.block = block,
                        .block_index = {random.pick({0U, 0U, 1U, 2U, 3U}), 0, 0},
                        .grid = {4, 1, 1},
                        .global_fill = random.pick({Fill::Hash, Fill::Hash, Fill::Noise, Fill::Iota, Fill::Ones}),
                        .shared_fill = Fill::Hash,
                        .seed = random.percent(20) ? 0 : random.bits(),
                        .max_steps = 10'000 * static_cast<uint64_t>(threads)};

  constexpr uint64_t kIn = uint64_t{1} << 32;
  const uint64_t out = number % 2 == 0 ? 2 * kIn : kIn + random.pick({0, 0, 0, 16, -16, 128, 4 * 64});
  launch.set_parameter(0, kIn);
  launch.set_parameter(1, out);
  launch.set_parameter(2, number % 4 == 3 ? out : 3 * kIn);
  for (const int trips : {3, 4})
    launch.set_parameter(trips, number == 0 ? random.between(5, 7) : random.below(6), 0, 4);
  const int edge =
      random.pick({0, 1, 31, 32, 33, threads - 1, threads, 4 * threads, -1, -threads, INT_MAX - threads, INT_MIN});
  const int offset = random.below(threads);
  launch.set_parameter(
      5, random.pick({offset, offset, offset, edge, edge, -offset, INT_MAX - offset, any_word(random)}), 0, 4);
  if (number == kLongLaunch && random.percent(35))
    launch.set_parameter(3 + random.below(2), 7 + magnitude(random, 7), 0, 4);
  return launch;
}

}  // namespace syncprove::fuzz
