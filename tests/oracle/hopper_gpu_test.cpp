// Compares mbarriers and elections with a Hopper GPU. No kernel here has a loop, so none can hang.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "oracle/gpu.h"
#include "oracle/random.h"
#include "oracle/test_kernel.h"

namespace syncprove::oracle {
namespace {

constexpr int kSequenceLength = 24;

std::string hopper_module(const std::string& body) {
  std::string text = test_module(body);
  return text.replace(text.find("sm_80"), 5, "sm_90");
}

Outcome run_in_oracle(const std::string& body, const Launch& launch) {
  return run(load(ptx::parse(hopper_module(body), "test.ptx"), "k"), launch);
}

/// Each leaves in %r1 what it has learnt, if anything. %d1 is the latest token.
std::string random_mbarrier_operation(Random& random) {
  const int count = random.pick({1, 1, 2, 3}), bytes = random.pick({16, 16, 16, 32});
  switch (random.below(11)) {
    case 0: return "mbarrier.arrive.shared.b64 %d1, [s];";
    case 1: return fmt::format("mbarrier.arrive.shared.b64 %d1, [s], {};", count);
    case 2: return fmt::format("mbarrier.arrive.shared.b64 _, [s], {};", count);
    case 3: return fmt::format("mbarrier.arrive.expect_tx.shared.b64 %d1, [s], {};", bytes);
    case 4: return fmt::format("mbarrier.expect_tx.relaxed.cta.shared.b64 [s], {};", bytes);
    case 5:
    case 6: return fmt::format("mbarrier.complete_tx.relaxed.cta.shared.b64 [s], {};", bytes);
    case 7:
      return fmt::format("mbarrier.arrive.noComplete.shared.b64 %d1, [s], {}; mbarrier.pending_count.b64 %r1, %d1;",
                         count);
    case 8: return "mbarrier.arrive_drop.shared.b64 %d1, [s];";
    default: return "mbarrier.test_wait.shared.b64 %p1, [s], %d1; selp.b32 %r1, 1, 0, %p1;";
  }
}

/// One thread's operations on one mbarrier, which the oracle takes for valid. After each it notes both parities.
std::string random_mbarrier_sequence(uint64_t seed) {
  Random random(seed);
  int expected = random.between(1, 5);
  std::string body = fmt::format(
      "mbarrier.init.shared.b64 [s], {}; mbarrier.arrive.shared.b64 %d1, [s];\n"
      "mbarrier.test_wait.parity.shared.b64 %p1, [s], 0;\n",
      expected);
  for (int step = 0; step < kSequenceLength;) {
    const std::string operation = random_mbarrier_operation(random);
    const int drops = operation.find("drop") != std::string::npos ? 1 : 0;
    const std::string longer =
        body +
        fmt::format(
            "mov.b32 %r1, 0; {}\n"
            "mbarrier.test_wait.parity.shared.b64 %p1, [s], 0; selp.b32 %r2, 0x100, 0, %p1; add.s32 %r1, %r1, %r2;\n"
            "mbarrier.test_wait.parity.shared.b64 %p1, [s], 1; selp.b32 %r2, 0x200, 0, %p1; add.s32 %r1, %r1, %r2;\n"
            "st.global.u32 [%g+{}], %r1;\n",
            operation, 4 * step);
    const Outcome outcome = run_in_oracle(longer, test_launch(1));
    const bool is_valid = std::all_of(outcome.findings.begin(), outcome.findings.end(),
                                      [](const Finding& finding) { return finding.event == Event::ArrivalMaySlip; });
    if (drops == expected || !is_valid) continue;
    body = longer;
    expected -= drops;
    ++step;
  }
  return body;
}

void expect_same_words(Gpu& gpu, const std::string& body, uint32_t threads) {
  Launch launch = test_launch(threads);
  launch.dynamic_shared_bytes = 0;
  launch.set_parameter(0, gpu.buffer_address());
  std::vector<uint32_t> words(64);
  gpu.load(hopper_module(body));
  const std::vector<uint32_t> actual = gpu.run("k", launch, words);
  for (const auto& [address, word] : run_in_oracle(body, launch).global_words)
    words.at((address - gpu.buffer_address()) / 4) = word;
  EXPECT_EQ(actual, words) << body;
}

TEST(Mbarriers, SequencesOfTheGpuComparisonReachBothPhasesAndReadCounts) {
  std::set<uint32_t> seen;
  for (uint64_t seed = 0; seed < 10; ++seed) {
    for (const auto& [address, word] : run_in_oracle(random_mbarrier_sequence(seed), test_launch(1)).global_words)
      seen.insert(word);
  }
  for (const uint32_t word : {0x100, 0x101, 0x200, 0x201, 0x202}) EXPECT_TRUE(seen.contains(word)) << word;
}

TEST(Gpu, MbarrierSequencesGiveTheOraclesResults) {
  const auto gpu = Gpu::open();
  if (!gpu || !gpu->is_hopper()) GTEST_SKIP() << "no Hopper GPU";
  for (uint64_t seed = 0; seed < 500; ++seed) expect_same_words(*gpu, random_mbarrier_sequence(seed), 1);
}

// The manual promises no particular lane, but `--allow elected-lane` assumes this one.
TEST(Gpu, ElectsTheLowestLane) {
  const auto gpu = Gpu::open();
  if (!gpu || !gpu->is_hopper()) GTEST_SKIP() << "no Hopper GPU";
  for (const uint32_t mask : {0xffffffffU, 0xffff0000U, 0xfffffffeU, 0xaaaaaaaaU, 0x00f0f000U, 0x80000000U}) {
    expect_same_words(
        *gpu,
        fmt::format("mov.b32 %r1, %lanemask_eq; and.b32 %r1, %r1, {0:#x}; setp.eq.b32 %p0, %r1, 0; @%p0 ret;\n"
                    "elect.sync %r1|%p1, {0:#x}; @%p1 add.s32 %r1, %r1, 0x100; st.global.u32 [%out], %r1;",
                    mask),
        64);
  }
}

}  // namespace
}  // namespace syncprove::oracle
