// The harness must be able to fail: each property is shown a wrong answer and its right twin.
#include "fuzz/properties.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>

#include "fuzz/campaign.h"
#include "oracle/test_kernel.h"

namespace syncprove::fuzz {
namespace {

const std::string kWrite = "st.shared.u32 [%own], %t;\n";
const std::string kRead = "ld.shared.u32 %r0, [%far]; st.global.u32 [%out], %r0;\n";
const std::string kBarrier = "bar.sync 0;\n";

std::string kind_of(const std::optional<Violation>& violation) { return violation ? violation->kind : ""; }

oracle::Program program_of(const std::string& body) {
  return oracle::load(ptx::parse(oracle::test_module(body), "test.ptx"), "k");
}

oracle::Launch brief_launch() {
  oracle::Launch launch = oracle::test_launch();
  launch.max_steps = 10'000;
  return launch;
}

std::string edit_violation(const std::string& before, const std::string& after) {
  return kind_of(judge_edit({program_of(before), brief_launch()}, program_of(after)));
}

std::string repair_violation(const std::string& before, const std::string& after) {
  return kind_of(judge_repair({program_of(before), brief_launch()}, program_of(after)));
}

TEST(Proofs, RuleOutOnlyRacesOnBytesThatAreUsed) {
  EXPECT_TRUE(confirm_fault({program_of(kWrite + kRead), brief_launch()}));
  EXPECT_FALSE(confirm_fault({program_of(kWrite + oracle::kReadFar), brief_launch()}));
}

TEST(Proofs, RuleOutBadMasks) {
  const oracle::Outcome outcome = oracle::run_body("vote.sync.ballot.b32 %r0, %p0, 1;");
  EXPECT_TRUE(find_fault(outcome) && !is_discarded(outcome));
}

TEST(Allowances, CoverVolatileRacesOnlyWithinAWarp) {
  const auto is_error = [](const std::string& word) {
    const std::string body = "st.volatile.shared.u32 [%own], %t; ld.volatile.shared.u32 %r0, [" + word + "];";
    return find_volatile_race({program_of(body + "st.global.u32 [%out], %r0;"), brief_launch()}).has_value();
  };
  EXPECT_TRUE(is_error("%far"));
  EXPECT_FALSE(is_error("%next"));
}

TEST(Edits, MustNotUnorderAccesses) {
  EXPECT_EQ(edit_violation(kWrite + kBarrier + kBarrier + kRead, kWrite + kBarrier + kRead), "");
  EXPECT_EQ(edit_violation(kWrite + kBarrier + kRead, kWrite + "bar.warp.sync -1;" + kRead), "edit-unorders-shared");
  const std::string write = "st.global.u32 [%out], %t;";
  const std::string read = "ld.global.u32 %r0, [%out+4]; st.shared.u32 [%own], %r0;";
  EXPECT_EQ(edit_violation(write + kBarrier + read, write + read), "edit-unorders-global");
}

TEST(Edits, MustNotAddToTheRacesOfAFaultyKernel) {
  const std::string racy = kWrite + kRead;
  EXPECT_EQ(edit_violation(kBarrier + racy + kBarrier + kWrite, racy + kBarrier + kWrite), "");
  EXPECT_EQ(edit_violation(racy + kBarrier + kWrite, racy + kWrite), "edit-unorders-shared");
}

TEST(Edits, MustKeepResultsAndFinalWaits) {
  EXPECT_EQ(edit_violation(kWrite + kBarrier + kRead, "st.shared.u32 [%own], 1;" + kBarrier + kRead),
            "edit-changes-results");
  const std::string copy = "cp.async.ca.shared.global [%own], [%out], 4;";
  EXPECT_EQ(edit_violation(copy + "cp.async.wait_all;", copy), "edit-adds-fault");
}

TEST(Edits, MayUnorderALoadThatNothingUses) {
  EXPECT_EQ(edit_violation(kWrite + kBarrier + oracle::kReadFar, kWrite + oracle::kReadFar), "");
}

TEST(Edits, AreNotExcusedByAnOverflow) {
  const std::string overflow =
      "ld.param.u32 %r1, [n]; add.s32 %r1, %r1, 0x7fffffff; add.s32 %r1, %r1, 4; setp.gt.s32 %p0, %r1, 0; @%p0 ret;";
  ASSERT_TRUE(is_discarded(oracle::run_body(overflow)));
  EXPECT_EQ(edit_violation(overflow + kWrite + kBarrier + kRead, overflow + kWrite + kRead), "edit-unorders-shared");
}

const std::string kRaiseFlag = "setp.eq.u32 %p0, %t, 40; @%p0 st.volatile.shared.u32 [s+512], 1;";
const std::string kAwaitFlag = "L: ld.volatile.shared.u32 %r1, [s+512]; setp.eq.u32 %p1, %r1, 0; @%p1 bra L;";

TEST(Edits, MustEndIfTheOriginalDoes) {
  EXPECT_EQ(edit_violation(kBarrier + kRaiseFlag + kAwaitFlag, kRaiseFlag + kAwaitFlag), "");
  EXPECT_EQ(edit_violation(kRaiseFlag + kAwaitFlag, kAwaitFlag + kRaiseFlag), "edit-never-ends");
}

TEST(Repairs, MustLeaveNoFaultAndEnd) {
  EXPECT_EQ(repair_violation(kWrite + kRead, kWrite + kBarrier + kRead), "");
  EXPECT_EQ(repair_violation(kWrite + kRead, kBarrier + kWrite + kRead), "repair-leaves-race");
  const std::string waiters = "setp.lt.u32 %p2, %t, 32; @!%p2 bra E;" + kAwaitFlag + "E:";
  EXPECT_EQ(repair_violation(kWrite + waiters + kRaiseFlag + kRead, kWrite + waiters + kBarrier + kRaiseFlag + kRead),
            "repair-never-ends");
}

TEST(Parameters, MustNotCostAProofUnlessTheyLeaveItsAssumptions) {
  const ptx::Module module =
      ptx::parse(oracle::test_module("ld.param.u32 %r1, [n]; add.s32 %own, %own, %r1;" + kWrite), "test.ptx");
  const auto judge = [&](int32_t offset, Verdict verdict) {
    const fuzz::Setup setup{.blocks = {{64, 1, 1}}, .sample = {{1, offset}}};
    Trial trial(module, "k", {Verdict::Proved}, setup);
    trial.judge_specialised({verdict});
    return kind_of(trial.judgement().violation);
  };
  EXPECT_EQ(judge(16, Verdict::Proved), "");
  EXPECT_EQ(judge(16, Verdict::Unproved), "param-loses-proof");
  EXPECT_EQ(judge(1000, Verdict::Unproved), "");
}

TEST(Witnesses, MustShowTheReportedFault) {
  const std::string guard = "ld.param.u32 %r1, [n]; setp.ne.u32 %p0, %r1, 3; @%p0 bar.sync 0;\n";
  const std::string text = oracle::test_module(kWrite + guard + kRead);
  const oracle::Program program = oracle::load(ptx::parse(text, "test.ptx"), "k");
  const uint32_t write_line = 1 + std::count(text.begin(), text.begin() + text.find(kWrite), '\n');
  const auto judge = [&](const std::string& rule, int n, uint32_t read_line, uint32_t reader) {
    oracle::Launch launch = oracle::test_launch();
    launch.set_parameter(1, n, 0, 4);
    return kind_of(replay(program, {rule, "", {write_line, read_line}, launch, {0, reader}}));
  };
  EXPECT_EQ(judge("race", 3, write_line + 2, 32), "");
  EXPECT_EQ(judge("race", 2, write_line + 2, 32), "witness-false-race");
  EXPECT_EQ(judge("race", 3, write_line + 1, 32), "witness-wrong-lines-race");
  EXPECT_EQ(judge("race", 3, write_line + 2, 33), "witness-wrong-threads-race");
  EXPECT_EQ(judge("deadlock", 3, write_line + 2, 32), "witness-false-deadlock");
  EXPECT_EQ(judge("warp-mask", 3, write_line + 2, 32), "witness-false-warp-mask");
  EXPECT_EQ(judge("out-of-bounds", 3, write_line + 2, 32), "witness-false-out-of-bounds");
}

/// Stands in for the command: it calls every kernel proved, and its `opt` deletes every plain barrier.
constexpr const char* kRecklessProver = R"(#!/bin/sh
[ "$1" = rule ] && exit
for word; do case $word in *.ptx) input=$word ;; esac; done
if [ "$1" = opt ]; then exec sed '/^ *bar.sync 0;/d' "$input" > "$3"; fi
sed -n 's/.*\.entry \(.*\)(/{"name": "\1", "verdict": "proved", "properties": {"shared": "proved"}, "findings": []}/p' "$input" |
  sed 's/}$/, "blocks": [], "unproved": []}/' |
  paste -s -d , | sed 's/.*/{"kernels": [&]}/'
)";

TEST(Campaign, SkipsSlowKernelsOnlyIfAsked) {
  const ScratchFolder folder;
  const std::string command = folder.path() / "prover";
  write_file(command, "#!/bin/sh\nwhile [ $1 != rule ]; do :; done\n");
  std::filesystem::permissions(command, std::filesystem::perms::owner_all);
  const std::vector kernels{generate_kernel("k", 1, {32, 1, 1})};
  const auto judge = [&](const Tools& tools) {
    return Judge(tools).judge_kernels(kernels, {{.blocks = {{32, 1, 1}}}}).at(0);
  };
  EXPECT_TRUE(judge({.syncprove = command, .skip_after = 0.02}).was_skipped);
  EXPECT_EQ(kind_of(judge({.syncprove = command, .seconds_per_command = 0.02}).violation), "command-fails");
}

TEST(Campaign, CatchesARecklessProverAndShrinksItsMistakes) {
  namespace fs = std::filesystem;
  const ScratchFolder folder;
  const std::string command = folder.path() / "prover";
  write_file(command, kRecklessProver);
  fs::permissions(command, fs::perms::owner_all);
  const fs::path findings = folder.path() / "findings";
  EXPECT_FALSE(Campaign({.tools = {command},
                         .modules = 1,
                         .kernels_per_module = 20,
                         .max_parts = 1,
                         .saves_per_kind = 1,
                         .findings = findings})
                   .run());

  std::set<std::string> kinds;
  for (const fs::directory_entry& file : fs::directory_iterator(findings)) {
    const std::string module = read_file(file.path());
    kinds.insert(kind_of(Judge({command}).judge_module(module, fuzz::Setup::from_header(module)).at(0).violation));
    EXPECT_LT(ptx::parse(module, file.path()).functions.back().body.size(), 50) << module;
  }
  EXPECT_TRUE(kinds.contains("proved-but-race"));
  EXPECT_TRUE(kinds.contains("edit-unorders-shared"));
  EXPECT_FALSE(kinds.contains(""));
}

}  // namespace
}  // namespace syncprove::fuzz
