// The Hopper generator and the oracle check each other.
#include "fuzz/hopper/generator.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <map>

#include "fuzz/launches.h"
#include "fuzz/printers.h"
#include "fuzz/process.h"
#include "fuzz/properties.h"
#include "oracle/random.h"
#include "ptx/parser.h"

namespace syncprove::fuzz::hopper {
namespace {

using oracle::Event;

constexpr std::string_view kNvcc = SYNCPROVE_NVCC;

std::vector<Kernel> generate_module(uint64_t seed, int count) {
  std::vector<Kernel> kernels;
  kernels.reserve(count);
  for (int i = 0; i < count; ++i) {
    kernels.push_back(
        generate_kernel(fmt::format("k{}", i), oracle::mix(seed, i), generate_block(seed), generate_target(seed)));
  }
  return kernels;
}

/// The first fault in a few launches, none of which may be discarded if the kernel has no mistake.
std::optional<oracle::Finding> first_fault(const ptx::Module& module, const Kernel& kernel, uint64_t seed) {
  const oracle::Program program = oracle::load(module, kernel.name);
  for (int number = 0; number < 2; ++number) {
    oracle::Launch launch = generate_launch(seed, number, generate_block(seed));
    adapt(launch, generate_target(seed));
    const oracle::Outcome outcome = run(program, launch);
    EXPECT_TRUE(kernel.has_slips || !is_discarded(outcome)) << "seed " << seed << "\n" << print_cuda_kernel(kernel);
    if (const auto fault = find_fault(outcome)) return fault;
  }
  return std::nullopt;
}

TEST(HopperGenerator, OnlyMistakesLeadToFaultsAndMostDo) {
  std::map<Event, int> faults;
  int mistaken = 0;
  int faulty = 0;
  for (uint64_t seed = 0; seed < 40; ++seed) {
    const std::vector<Kernel> kernels = generate_module(seed, 8);
    const ptx::Module module = ptx::parse(print_ptx(kernels, std::nullopt), "generated.ptx");
    for (const Kernel& kernel : kernels) {
      const auto fault = first_fault(module, kernel, seed);
      EXPECT_TRUE(kernel.has_slips || !fault) << describe(*fault) << ", seed " << seed << "\n"
                                              << print_cuda_kernel(kernel);
      mistaken += kernel.has_slips;
      faulty += fault.has_value();
      if (fault) ++faults[fault->event];
    }
  }
  EXPECT_GT(mistaken, 140);
  EXPECT_LT(mistaken, 210);
  EXPECT_GT(faulty, mistaken * 2 / 3);
  for (const Event event : {Event::Race, Event::AsyncHazard, Event::Deadlock, Event::MbarrierMisuse,
                            Event::MissingProxyFence, Event::RegisterHazard, Event::AbsentPeer}) {
    EXPECT_GT(faults[event], 0) << name_of(event);
  }
}

TEST(HopperGenerator, BothPrintingsAssembleAndRun) {
  if (kNvcc.empty()) GTEST_SKIP() << "no nvcc";
  const ScratchFolder folder;
  for (const uint64_t seed : {1, 2}) {
    const std::vector<Kernel> kernels = generate_module(seed, 10);
    const std::string path = folder.path() / "direct.ptx";
    write_file(path, print_ptx(kernels, generate_block(seed)));
    EXPECT_NO_THROW(
        run_command({std::string(kNvcc), "-cubin", "-arch=sm_90a", path, "-o", path + ".cubin"}, folder.path(), 0));
    const ptx::Module module =
        ptx::parse(compile_cuda(std::string(kNvcc), print_cuda(kernels), folder.path(), "sm_90a"), "nvcc.ptx");
    for (const Kernel& kernel : kernels) {
      const auto fault = first_fault(module, kernel, seed);
      EXPECT_TRUE(kernel.has_slips || !fault) << describe(*fault) << "\n" << print_cuda_kernel(kernel);
    }
  }
}

}  // namespace
}  // namespace syncprove::fuzz::hopper
