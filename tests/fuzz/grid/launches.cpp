#include "fuzz/grid/launches.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "oracle/random.h"

namespace syncprove::fuzz::grid {
namespace {

constexpr uint32_t kMostBlocks = 12;
constexpr uint64_t kMostRounds = 3;

}  // namespace

std::array<bool, 3> axes_read_by(const oracle::Program& program) {
  using Operand = oracle::Operand;
  std::array<bool, 3> axes{};
  for (const oracle::Routine& routine : program.routines) {
    std::vector<bool> matters(routine.registers);
    for (bool has_grown = true; std::exchange(has_grown, false);) {
      const auto note = [&](const Operand& operand) {
        if (operand.kind == Operand::Kind::BlockId) axes.at(operand.index) = true;
        if (operand.kind != Operand::Kind::Register || matters[operand.index]) return;
        matters[operand.index] = has_grown = true;
      };
      const auto is_needed = [&](const Operand& result) {
        return result.kind == Operand::Kind::Register && matters[result.index];
      };
      for (const oracle::Instruction& instruction : routine.code) {
        const bool only_computes = instruction.op <= oracle::Op::Ld;
        if (only_computes && std::none_of(instruction.results.begin(), instruction.results.end(), is_needed)) continue;
        note(instruction.guard);
        std::for_each(instruction.sources.begin(), instruction.sources.end(), note);
      }
    }
  }
  return axes;
}

oracle::Launch generate_launch(uint64_t seed, int number, const oracle::Dim3& block, const std::array<bool, 3>& axes) {
  using oracle::Fill;
  oracle::Random random(oracle::mix(seed, number));
  const int threads = oracle::volume(block);
  oracle::Launch launch{.block = block,
                        .global_fill = random.pick({Fill::Hash, Fill::Noise, Fill::Noise, Fill::Iota}),
                        .shared_fill = Fill::Hash,
                        .seed = random.percent(15) ? 0 : random.bits(),
                        .runs_grid = true};
  const int most = std::count(axes.begin(), axes.end(), true) == 1 ? 5 : 3;
  do {
    for (size_t axis = 0; axis < axes.size(); ++axis)
      launch.grid[axis] = axes[axis] ? random.between(number == 0 ? 2 : 1, most) : 1;
  } while (oracle::volume(launch.grid) > kMostBlocks);
  const int all = threads * oracle::volume(launch.grid);
  launch.max_steps = 1000 * static_cast<uint64_t>(all);

  const int row = block[0] * launch.grid[0];
  const int wide = random.pick({threads + 1, row - 1, row + 3, all, 2 * all + 5, random.between(1, 2 * threads)});
  const int width = number == 0 || random.percent(55)
                        ? wide
                        : random.pick({random.between(1, 9), random.between(1, threads), threads, 0});
  const int height =
      number == 0
          ? random.between(3, 6)
          : random.pick({random.between(1, 4), random.between(2, width > threads ? 6 : 20), random.between(-1, 2)});
  const int stride = number == 0 ? width
                                 : random.pick({width, width + 1, width - 1, width - 1, height, threads, threads - 1,
                                                2 * width, 0, 1, -width, random.between(1, 2 * threads)});
  for (uint64_t pointer = 0; pointer < 3; ++pointer) launch.set_parameter(pointer, (pointer + 1) << 40);
  launch.set_parameter(3, width, 0, 4);
  launch.set_parameter(4, height, 0, 4);
  launch.set_parameter(5, stride, 0, 4);
  clear_control(launch);
  return launch;
}

void prepare_division(oracle::Launch& launch) {
  const uint64_t divisor = std::max<uint64_t>(static_cast<uint32_t>(launch.parameter(3)), 1);
  const int shift = std::bit_width(divisor - 1);
  launch.set_parameter(4, (((uint64_t{1} << shift) - divisor) << 32) / divisor + 1, 0, 4);
  launch.set_parameter(5, shift, 0, 4);
}

void clear_control(oracle::Launch& launch) {
  for (uint64_t word = 0; word < kMostRounds * std::max(kMostBlocks, oracle::volume(launch.grid)); ++word)
    launch.global_words[launch.parameter(2) + 4 * word] = 0;
}

}  // namespace syncprove::fuzz::grid
