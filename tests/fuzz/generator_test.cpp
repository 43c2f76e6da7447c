// The generator and the oracle check each other: what is built to be correct must run without a fault.
#include "fuzz/generator.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <map>
#include <set>

#include "fuzz/launches.h"
#include "fuzz/magnitudes.h"
#include "fuzz/printers.h"
#include "fuzz/process.h"
#include "fuzz/properties.h"
#include "fuzz/statements.h"
#include "oracle/gpu.h"
#include "ptx/parser.h"

namespace syncprove::fuzz {
namespace {

using oracle::Event;

constexpr std::string_view kNvcc = SYNCPROVE_NVCC;

std::vector<Kernel> generate_kernels(uint64_t seed, int count) {
  std::vector<Kernel> kernels;
  kernels.reserve(count);
  for (int i = 0; i < count; ++i) {
    kernels.push_back(generate_kernel(fmt::format("k{}", i), seed * count + i, generate_block(seed)));
  }
  return kernels;
}

std::vector<Kernel> generate_correct_kernels(uint64_t seed, int count) {
  std::vector<Kernel> kernels = generate_kernels(seed, count);
  std::erase_if(kernels, [](const Kernel& kernel) { return kernel.has_slips; });
  return kernels;
}

/// The results are defined and independent of the schedule, and every thread took part in every barrier.
bool is_spotless(const oracle::Outcome& outcome) {
  const auto is_harmless = [](const oracle::Finding& finding) { return finding.event == Event::SameValueWrite; };
  return std::all_of(outcome.findings.begin(), outcome.findings.end(), is_harmless);
}

TEST(Generator, KernelsWithoutSlipsHaveNoFault) {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    for (const Kernel& kernel : generate_correct_kernels(seed, 60)) {
      const ptx::Module module = ptx::parse(print_ptx({&kernel, 1}, std::nullopt), "generated.ptx");
      const oracle::Program program = oracle::load(module, kernel.name);
      const fuzz::Run run(program, generate_launch(seed, 0, generate_block(seed)));
      const auto fault = confirm_fault(run);
      EXPECT_FALSE(fault && !is_discarded(run.outcome)) << describe(*fault) << ", seed " << seed << "\n"
                                                        << print_cuda_kernel(kernel);
    }
  }
}

TEST(Generator, CorrectAndFaultyKernelsAreBothCommon) {
  constexpr int kModules = 20;
  constexpr int kKernels = 50;
  std::map<Event, int> faults;
  int faulty = 0;
  int discarded = 0;
  for (uint64_t seed = 0; seed < kModules; ++seed) {
    const std::vector<Kernel> kernels = generate_kernels(seed, kKernels);
    const ptx::Module module = ptx::parse(print_ptx(kernels, std::nullopt), "generated.ptx");
    for (const Kernel& kernel : kernels) {
      const auto outcome = run(oracle::load(module, kernel.name), generate_launch(seed, 0, generate_block(seed)));
      discarded += is_discarded(outcome);
      faulty += find_fault(outcome).has_value();
      for (const oracle::Finding& finding : outcome.findings) ++faults[finding.event];
    }
  }
  EXPECT_GT(faulty, kModules * kKernels / 5);
  EXPECT_LT(faulty, kModules * kKernels / 2);
  EXPECT_LT(discarded, kModules * kKernels / 10);
  for (const Event event : {Event::Race, Event::AsyncHazard, Event::DivergentBarrier, Event::SameValueWrite}) {
    EXPECT_GT(faults[event], 10) << name_of(event);
  }
  for (const Event event : {Event::BadWarpOperation, Event::PolledFlag, Event::VolatilePair, Event::AtomicConflict}) {
    EXPECT_GT(faults[event], 0) << name_of(event);
  }
}

TEST(Generator, ConstantsLieOnBothSidesOfEveryPowerOfTwo) {
  oracle::Random random(1);
  std::set<int32_t> drawn;
  for (int i = 0; i < 2000; ++i) drawn.insert(magnitude(random, 30));
  for (int32_t power = 2; power < 1 << 30; power *= 2)
    EXPECT_TRUE(drawn.contains(power - 1) && drawn.contains(power) && drawn.contains(power + 1)) << power;
}

TEST(Generator, ReciprocalsDivideExactlyAndStayWithinTheAssumptions) {
  oracle::Random random(1);
  for (int i = 0; i < 60; ++i) {
    const int32_t divisor = i < 15 ? i + 1 : magnitude(random, 29);
    // Each thread has a dividend of its own, and most overflow.
    const Expr t(Op::ThreadId, 0), x = parameter(2) * t;
    Kernel kernel{.name = "k"};
    for (const Op op : {Op::Div, Op::DivUnsigned, Op::Rem, Op::RemUnsigned})
      kernel.body += store({Array::Out, t * 64 + static_cast<int>(op)}, apply(op, x, divisor));
    kernel.body += load(variable(0), {Array::In, apply(Op::RemUnsigned, x, divisor), 1});
    oracle::Launch launch = generate_launch(0, 0, {32, 1, 1});
    launch.set_parameter(5, random.bits(), 0, 4);
    const auto outcome = [&](bool multiplies) {
      kernel.multiplies_to_divide = multiplies;
      return run(oracle::load(ptx::parse(print_ptx({&kernel, 1}, std::nullopt), "k.ptx"), "k"), launch);
    };
    EXPECT_EQ(outcome(true).global_words, outcome(false).global_words) << divisor;
    EXPECT_FALSE(outcome(true).has(Event::IndexOverflow)) << divisor;
  }
}

TEST(Generator, AssemblerAcceptsThePtx) {
  if (kNvcc.empty()) GTEST_SKIP() << "no nvcc";
  const ScratchFolder folder;
  const std::string path = folder.path() / "generated.ptx";
  write_file(path, print_ptx(generate_kernels(1, 150), generate_block(1)));
  EXPECT_NO_THROW(run_command({std::string(kNvcc), "-cubin", "-arch=sm_80", "-Xptxas=-O0", path, "-o", path + ".cubin"},
                              folder.path(), 0));
}

TEST(Generator, CudaAndPtxVersionsGiveTheSameResults) {
  if (kNvcc.empty()) GTEST_SKIP() << "no nvcc";
  const ScratchFolder folder;
  int compared = 0;
  for (uint64_t seed = 0; seed < 2; ++seed) {
    std::vector<Kernel> kernels = generate_correct_kernels(seed, 150);
    for (Kernel& kernel : kernels) {
      kernel.computes_unsigned = true;
      initialize_shared_memory(kernel, generate_block(seed));
    }
    const ptx::Module direct = ptx::parse(print_ptx(kernels, std::nullopt), "direct.ptx");
    const ptx::Module compiled =
        ptx::parse(compile_cuda(std::string(kNvcc), print_cuda(kernels), folder.path()), "compiled.ptx");
    for (const Kernel& kernel : kernels) {
      const oracle::Launch launch = generate_launch(seed, 0, generate_block(seed));
      const auto expected = run(oracle::load(direct, kernel.name), launch);
      if (!is_spotless(expected)) continue;
      ++compared;
      EXPECT_TRUE(run(oracle::load(compiled, kernel.name), launch).global_words == expected.global_words)
          << print_cuda_kernel(kernel);
    }
  }
  EXPECT_GT(compared, 50);
}

/// Runs the kernel on the GPU if the oracle's run shows that it cannot hang there. Returns whether it did.
bool compare_with_gpu(oracle::Gpu& gpu, const ptx::Module& module, const Kernel& kernel, oracle::Launch launch) {
  const uint64_t base = gpu.buffer_address();
  constexpr uint64_t kPartBytes = 2 * kSharedBytes;
  launch.set_parameter(0, base + kPartBytes);
  launch.set_parameter(1, base + 2 * kPartBytes);
  launch.set_parameter(2, base);
  launch.block_index = {0, 0, 0};
  launch.grid = {1, 1, 1};
  launch.dynamic_shared_bytes = kSharedBytes;
  const oracle::Outcome outcome = run(oracle::load(module, kernel.name), launch);
  if (!is_spotless(outcome)) return false;

  std::vector<uint32_t> initial(oracle::Gpu::kBufferWords);
  for (size_t i = 0; i < initial.size(); ++i) initial[i] = launch.initial_word(launch.global_fill, base + 4 * i);
  std::vector<uint32_t> expected = initial;
  for (const auto& [address, word] : outcome.global_words) expected.at((address - base) / 4) = word;
  EXPECT_TRUE(gpu.run(kernel.name, launch, initial) == expected) << print_cuda_kernel(kernel);
  return true;
}

TEST(Gpu, GeneratedKernelsGiveTheOraclesResults) {
  const auto gpu = oracle::Gpu::open();
  if (!gpu) GTEST_SKIP() << "no GPU";
  const ScratchFolder folder;
  int compared = 0;
  for (uint64_t seed = 0; seed < 16; ++seed) {
    const Dim3 block = generate_block(seed);
    std::vector<Kernel> kernels = generate_correct_kernels(seed, 200);
    for (Kernel& kernel : kernels) initialize_shared_memory(kernel, block);
    const bool uses_nvcc = seed % 4 == 0 && !kNvcc.empty();
    const std::string text =
        uses_nvcc ? compile_cuda(std::string(kNvcc), print_cuda(kernels), folder.path()) : print_ptx(kernels, block);
    const ptx::Module module = ptx::parse(text, "generated.ptx");
    gpu->load(text);
    for (size_t i = 0; i < kernels.size(); ++i) {
      compared += compare_with_gpu(*gpu, module, kernels[i], generate_launch(seed, i % 4, block));
    }
  }
  fmt::print("{} kernels compared\n", compared);
  EXPECT_GT(compared, 500);
}

}  // namespace
}  // namespace syncprove::fuzz
