// The generator of grid kernels and the oracle check each other.
#include "fuzz/grid/generator.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <set>

#include "fuzz/grid/launches.h"
#include "fuzz/printers.h"
#include "fuzz/process.h"
#include "fuzz/properties.h"
#include "oracle/random.h"
#include "ptx/parser.h"

namespace syncprove::fuzz::grid {
namespace {

std::vector<Kernel> generate_module(uint64_t seed, int count) {
  std::vector<Kernel> kernels;
  kernels.reserve(count);
  for (int i = 0; i < count; ++i)
    kernels.push_back(generate_kernel(fmt::format("k{}", i), oracle::mix(seed, i), generate_block(seed)));
  return kernels;
}

/// With a stride that is large enough, a kernel without a mistake must end and have no race.
bool races(const ptx::Module& module, const Kernel& kernel, uint64_t seed) {
  const oracle::Program program = oracle::load(module, kernel.name);
  oracle::Launch launch = generate_launch(seed, 0, generate_block(seed), axes_read_by(program));
  launch.set_parameter(5, std::max<uint64_t>(launch.parameter(3), oracle::volume(launch.block)), 0, 4);
  const oracle::Outcome outcome = run(program, launch);
  const auto race = find_global_race(outcome);
  EXPECT_TRUE(kernel.has_slips || (!race && !outcome.has(oracle::Event::StepLimit)))
      << describe(race.value_or(outcome.findings.back())) << ", seed " << seed << "\n"
      << print_cuda_kernel(kernel);
  return race.has_value();
}

TEST(GridGenerator, OnlyMistakesLeadToRacesAndEveryIdiomHasSome) {
  std::set<std::string> idioms, racing_idioms;
  for (uint64_t seed = 0; seed < 90; ++seed) {
    const std::vector<Kernel> kernels = generate_module(seed, 20);
    const ptx::Module module = ptx::parse(print_ptx(kernels, std::nullopt), "generated.ptx");
    for (const Kernel& kernel : kernels) {
      idioms.insert(kernel.idiom);
      if (races(module, kernel, seed)) racing_idioms.insert(kernel.idiom);
    }
  }
  EXPECT_GT(idioms.size(), 15);
  EXPECT_EQ(racing_idioms, idioms);
}

TEST(GridGenerator, BothPrintingsAssembleAndRun) {
  const std::string nvcc = SYNCPROVE_NVCC;
  if (nvcc.empty()) GTEST_SKIP() << "no nvcc";
  const ScratchFolder folder;
  const std::vector<Kernel> kernels = generate_module(1, 40);
  const std::string path = folder.path() / "direct.ptx";
  write_file(path, print_ptx(kernels, generate_block(1)));
  EXPECT_NO_THROW(run_command({nvcc, "-cubin", "-arch=sm_80", path, "-o", path + ".cubin"}, folder.path(), 0));
  const ptx::Module module = ptx::parse(compile_cuda(nvcc, print_cuda(kernels), folder.path()), "nvcc.ptx");
  for (const Kernel& kernel : kernels) races(module, kernel, 1);
}

}  // namespace
}  // namespace syncprove::fuzz::grid
