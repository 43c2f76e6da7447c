// Compares the oracle with a Hopper GPU on generated kernels without a mistake, word for word.
#include "oracle/gpu.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "fuzz/hopper/generator.h"
#include "fuzz/launches.h"
#include "fuzz/printers.h"
#include "fuzz/process.h"
#include "fuzz/statements.h"
#include "oracle/program.h"
#include "oracle/random.h"
#include "ptx/parser.h"

namespace syncprove::fuzz::hopper {
namespace {

/// The buffer's parts hold `in` with the tensor that is loaded, `out`, `control`, and the tensor that is stored.
constexpr uint64_t kQuarterBytes = oracle::Gpu::kBufferWords;
constexpr int kSchedules = 4;
constexpr int kMostTries = 1 << 22;

/// Makes a thread trap once it has tried too often, so that a wait cannot hang the device. A `try_wait` may sleep, and
/// so counts for more.
void bound_waits(Block& block) {
  for (Statement& statement : block) {
    bound_waits(statement.body);
    bound_waits(statement.otherwise);
    for (const auto& [opcode, cost] : {std::pair{"mbarrier.test_wait", 1}, std::pair{"mbarrier.try_wait", 64}}) {
      const size_t wait = statement.form.find(opcode);
      if (wait == std::string::npos) continue;
      const size_t tries = statement.number + statement.places.size() + statement.values.size();
      statement.values.push_back(variable(kArgument));
      statement.form.insert(
          wait, fmt::format("{{ .reg .pred over; add.u32 ${0}, ${0}, {1}; setp.gt.u32 over, ${0}, {2}; @over trap; }} ",
                            tries, cost, kMostTries));
    }
  }
}

/// The oracle does not compute products, so nothing may read them.
void drop_sums(Block& block, std::set<int>& sums) {
  for (Statement& statement : block) {
    drop_sums(statement.body, sums);
    drop_sums(statement.otherwise, sums);
    if (statement.form.find("wgmma.mma") != std::string::npos) sums.insert(statement.target);
    if (statement.kind != Kind::Assign) continue;
    Uses uses;
    uses.add(statement.values[0]);
    if (std::any_of(sums.begin(), sums.end(), [&](int sum) { return uses.variables.contains(sum); }))
      statement.values[0] = variable(statement.target) + 1;
  }
}

struct Sample {
  std::string text;
  Target target;
  Dim3 block;
};

std::optional<Sample> generate_sample(uint64_t seed, uint32_t cluster) {
  Sample sample{.target = {cluster, seed % 3 == 0, {.elected_lane = seed % 2 == 0}}, .block = generate_block(seed)};
  Kernel kernel = generate_kernel("k", oracle::mix(seed, cluster), sample.block, sample.target);
  if (kernel.has_slips) return std::nullopt;
  bound_waits(kernel.body);
  std::set<int> sums;
  drop_sums(kernel.body, sums);
  // Each thread starts from a value of its own, so that a misplaced word shows.
  kernel.body.insert(kernel.body.begin(), assign(variable(0), Expr(Op::BlockId, 0) * 1000 + Expr(Op::ThreadId, 0)));
  sample.text = print_ptx({&kernel, 1}, sample.block);
  return sample;
}

oracle::Launch launch_on_buffer(const Sample& sample, uint64_t seed, int number, uint64_t base) {
  oracle::Launch launch = generate_launch(seed, number, sample.block);
  adapt(launch, sample.target);
  for (const int pointer : {0, 1, 2}) launch.set_parameter(pointer, base + pointer * kQuarterBytes);
  launch.tensors = {{{kMapsParameter, 0}, base}, {{kMapsParameter, kMapBytes}, base + 3 * kQuarterBytes}};
  launch.global_fill = oracle::Fill::Hash;
  launch.block_index = {0, 0, 0};
  launch.grid = launch.cluster;
  launch.dynamic_shared_bytes = kSharedBytes;
  return launch;
}

/// What the kernel writes, if under each schedule it ends without a fault and writes the same.
std::optional<std::map<uint64_t, uint32_t>> certain_writes(const Sample& sample, oracle::Launch launch) {
  const ptx::Module module = ptx::parse(sample.text, "generated.ptx");
  const oracle::Program program = oracle::load(module, "k");
  std::optional<std::map<uint64_t, uint32_t>> writes;
  for (launch.seed = 0; launch.seed < kSchedules; ++launch.seed) {
    const oracle::Outcome outcome = run(program, launch);
    const bool is_clean = std::all_of(outcome.findings.begin(), outcome.findings.end(), [](const auto& finding) {
      // A role may well exit before the others have passed their named barriers.
      return finding.event == oracle::Event::ArrivalMaySlip || finding.event == oracle::Event::ExitBeforeBarrier;
    });
    if (!is_clean || (writes && *writes != outcome.global_words)) return std::nullopt;
    writes = outcome.global_words;
  }
  return writes;
}

/// Returns whether the launch was safe to make.
bool compare_launch(oracle::Gpu& gpu, const Sample& sample, uint64_t seed, int number) {
  const uint64_t base = gpu.buffer_address();
  oracle::Launch launch = launch_on_buffer(sample, seed, number, base);
  const auto writes = certain_writes(sample, launch);
  if (!writes) return false;
  launch.parameters.resize(kMapsParameter + 1);
  for (const auto& [place, address] : launch.tensors) {
    const uint32_t bytes = launch.boxes.at(place);
    for (const uint8_t byte : gpu.map_rows(address, bytes, kQuarterBytes / bytes))
      launch.parameters.back().push_back(byte);
  }
  std::vector<uint32_t> expected(oracle::Gpu::kBufferWords);
  for (size_t i = 0; i < expected.size(); ++i) expected[i] = launch.initial_word(launch.global_fill, base + 4 * i);
  std::vector<uint32_t> actual;
  try {
    actual = gpu.run("k", launch, expected);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{} for seed {}, launch {}\n{}", error.what(), seed, number, sample.text));
  }
  for (const auto& [address, word] : *writes) expected.at((address - base) / 4) = word;
  const auto [got, wanted] = std::mismatch(actual.begin(), actual.end(), expected.begin());
  EXPECT_TRUE(got == actual.end()) << fmt::format("seed {}, launch {}, word {}: oracle {:#x}, GPU {:#x}\n{}", seed,
                                                  number, got - actual.begin(), *wanted, *got, sample.text);
  return true;
}

void compare_kernels(uint32_t cluster, uint64_t seeds) {
  const auto gpu = oracle::Gpu::open();
  if (!gpu || !gpu->is_hopper()) GTEST_SKIP() << "no Hopper GPU";
  int kernels = 0, launches = 0, withheld = 0;
  std::map<std::string, int> uses;
  for (uint64_t seed = 0; seed < seeds; ++seed) {
    const auto sample = generate_sample(seed, cluster);
    if (!sample) continue;
    gpu->load(sample->text);
    const int made = compare_launch(*gpu, *sample, seed, 0) + compare_launch(*gpu, *sample, seed, 1);
    launches += made;
    withheld += 2 - made;
    if (made == 0) continue;
    ++kernels;
    for (const char* word : {"mbarrier.init", "bulk.shared", "bulk.global", "2d.shared", "2d.global", "multicast",
                             "st.async", "elect", "ldmatrix", "stmatrix", "wgmma", "bar.arrive", "async.mbarrier"}) {
      uses[word] += sample->text.find(word) != std::string::npos;
    }
  }
  fmt::print("{} kernels compared in {} launches, {} withheld; kernels with {}\n", kernels, launches, withheld, uses);
  EXPECT_GT(kernels, seeds / 3);
}

TEST(Gpu, HopperBlocksGiveTheOraclesResults) { compare_kernels(1, 1600); }
TEST(Gpu, HopperClustersOfTwoGiveTheOraclesResults) { compare_kernels(2, 600); }
TEST(Gpu, HopperClustersOfFourGiveTheOraclesResults) { compare_kernels(4, 300); }

TEST(HopperGenerator, KernelsOfTheGpuComparisonRunAndAssemble) {
  const ScratchFolder folder;
  const std::string nvcc = SYNCPROVE_NVCC, path = folder.path() / "bounded.ptx";
  for (uint64_t seed = 0; seed < 16; ++seed) {
    const auto sample = generate_sample(seed, 1 + seed / 12);
    if (!sample) continue;
    EXPECT_TRUE(certain_writes(*sample, launch_on_buffer(*sample, seed, 0, uint64_t{1} << 32))) << sample->text;
    if (nvcc.empty()) continue;
    write_file(path, sample->text);
    EXPECT_NO_THROW(run_command({nvcc, "-cubin", "-arch=sm_90a", path, "-o", path + ".cubin"}, folder.path(), 0));
  }
}

TEST(HopperGenerator, ABoundedWaitTrapsInsteadOfHanging) {
  Kernel kernel{.name = "k", .arch = Arch::Hopper};
  const Place barrier{Array::SharedA, 0, 8};
  kernel.body = {
      assign(variable(kArgument), kMostTries - 1), assembly("mbarrier.init.shared.b64 [$0], 1;", {barrier}),
      assembly("{ .reg .pred w; AGAIN: mbarrier.test_wait.parity.shared.b64 w, [$0], 0; @!w bra AGAIN; }", {barrier})};
  bound_waits(kernel.body);
  const ptx::Module module = ptx::parse(print_ptx({&kernel, 1}, std::nullopt), "stuck.ptx");
  EXPECT_TRUE(run(oracle::load(module, "k"), oracle::Launch{}).has(oracle::Event::Trap));
}

}  // namespace
}  // namespace syncprove::fuzz::hopper
