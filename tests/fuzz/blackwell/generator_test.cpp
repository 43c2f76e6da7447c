// The Blackwell generator and the oracle check each other.
#include "fuzz/blackwell/generator.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <map>

#include "fuzz/hopper/generator.h"
#include "fuzz/launches.h"
#include "fuzz/printers.h"
#include "fuzz/process.h"
#include "fuzz/properties.h"
#include "oracle/random.h"
#include "ptx/parser.h"

namespace syncprove::fuzz::blackwell {
namespace {

using oracle::Event;

std::vector<Kernel> generate_module(uint64_t seed, int count) {
  std::vector<Kernel> kernels;
  kernels.reserve(count);
  for (int i = 0; i < count; ++i) {
    kernels.push_back(blackwell::generate_kernel(fmt::format("k{}", i), oracle::mix(seed, i), generate_block(seed),
                                                 generate_target(seed)));
  }
  return kernels;
}

/// The first fault in a few launches. A kernel without a mistake must have none, and no launch that is discarded.
std::optional<oracle::Finding> first_fault(const ptx::Module& module, const Kernel& kernel, uint64_t seed) {
  const oracle::Program program = oracle::load(module, kernel.name);
  for (int number = 0; number < 2; ++number) {
    oracle::Launch launch = generate_launch(seed, number, generate_block(seed));
    hopper::adapt(launch, generate_target(seed));
    const oracle::Outcome outcome = run(program, launch);
    const auto fault = find_fault(outcome);
    EXPECT_TRUE(kernel.has_slips || (!fault && !is_discarded(outcome)))
        << describe(fault.value_or(outcome.findings.at(0))) << ", seed " << seed << "\n"
        << print_cuda_kernel(kernel);
    if (fault) return fault;
  }
  return std::nullopt;
}

TEST(BlackwellGenerator, OnlyMistakesLeadToFaultsAndMostDo) {
  std::map<Event, int> faults;
  int mistaken = 0;
  int faulty = 0;
  for (uint64_t seed = 0; seed < 40; ++seed) {
    const std::vector<Kernel> kernels = generate_module(seed, 8);
    const ptx::Module module = ptx::parse(print_ptx(kernels, std::nullopt), "generated.ptx");
    for (const Kernel& kernel : kernels) {
      const auto fault = first_fault(module, kernel, seed);
      mistaken += kernel.has_slips;
      faulty += fault.has_value();
      if (fault) ++faults[fault->event];
    }
  }
  EXPECT_GT(mistaken, 140);
  EXPECT_GT(faulty, mistaken / 2);
  for (const Event event : {Event::AsyncHazard, Event::Deadlock, Event::MbarrierMisuse, Event::TensorMemoryMisuse})
    EXPECT_GT(faults[event], 0) << name_of(event);
}

TEST(BlackwellGenerator, BothPrintingsAssembleAndRun) {
  const std::string nvcc = SYNCPROVE_NVCC;
  if (nvcc.empty()) GTEST_SKIP() << "no nvcc";
  if (run_command({nvcc, "--list-gpu-code"}, ScratchFolder().path(), 0).find("sm_100") == std::string::npos)
    GTEST_SKIP() << "nvcc lacks sm_100";
  const ScratchFolder folder;
  uint64_t seed = 0;
  while (generate_target(seed).cluster != 2) ++seed;
  const std::vector<Kernel> kernels = generate_module(seed, 16);
  const std::string path = folder.path() / "direct.ptx";
  write_file(path, print_ptx(kernels, generate_block(seed)));
  EXPECT_NO_THROW(run_command({nvcc, "-cubin", "-arch=sm_100a", path, "-o", path + ".cubin"}, folder.path(), 0));
  const ptx::Module module = ptx::parse(compile_cuda(nvcc, print_cuda(kernels), folder.path(), "sm_100a"), "nvcc.ptx");
  for (const Kernel& kernel : kernels) first_fault(module, kernel, seed);
}

}  // namespace
}  // namespace syncprove::fuzz::blackwell
