// The tests of `global` must be able to fail: each is shown a wrong answer and its right twin.
#include "fuzz/grid/trial.h"

#include <gtest/gtest.h>

#include "fuzz/grid/condition.h"
#include "fuzz/grid/launches.h"
#include "ptx/parser.h"

namespace syncprove::fuzz::grid {
namespace {

/// Each block writes a row of 32 words; `pitch` lies between the rows. The store is on line 5.
oracle::Program rows_with(const std::string& pitch) {
  const std::string text = R"(.version 8.0 .target sm_80 .address_size 64
.entry k(.param .u64 in, .param .u64 out, .param .u64 control, .param .u32 n0, .param .u32 n1, .param .u32 n2) {
  .reg .b32 %n, %b, %y, %t, %i; .reg .b64 %p; ld.param.u64 %p, [out]; ld.param.u32 %n, [n2]; mov.u32 %y, %ctaid.y;
  mov.u32 %b, %ctaid.x; mov.u32 %t, %tid.x; mad.lo.s32 %i, %b, )" +
                           pitch + R"(, %t; mad.wide.s32 %p, %i, 4, %p;
  st.global.u32 [%p], %b; })";
  return oracle::load(ptx::parse(text, "test.ptx"), "k");
}

std::string violation_of(const std::string& pitch, const Report& report, Verdict when_assumed = Verdict::Proved) {
  const Judgement judgement =
      judge(rows_with(pitch), "k", {32, 1, 1}, report, [&](const Prover::Words&) { return Report{when_assumed}; });
  return judgement.violation ? judgement.violation->kind : "";
}

TEST(GlobalProofs, RuleOutRacesBetweenBlocks) {
  EXPECT_EQ(violation_of("32", {Verdict::Proved}), "");
  EXPECT_EQ(violation_of("31", {Verdict::Proved}), "global-proved-but-race");
  EXPECT_EQ(violation_of("-31", {Verdict::Proved}), "");  // Negative offsets are assumed away
  EXPECT_EQ(axes_read_by(rows_with("32")), (std::array{true, false, false}));
}

TEST(GlobalProofs, HoldUnderTheirConditions) {
  EXPECT_EQ(violation_of("%n", {.conditions = {"param5 >= blockDim.x"}}), "");
  EXPECT_EQ(violation_of("%n", {.conditions = {"param5 > 0", "param5 < 32"}}), "global-proved-if-but-race");
  EXPECT_EQ(violation_of("%n", {.conditions = {"param5 >= 32"}}, Verdict::Unproved), "conditions-do-not-prove");
  EXPECT_EQ(violation_of("%n", {.conditions = {"pitch >= 32"}}), "condition-unreadable");
}

TEST(GlobalWitnesses, MustRaceAtTheirLines) {
  const auto witnessed = [](uint32_t blocks, uint32_t line) {
    oracle::Launch launch{.block = {32, 1, 1}, .grid = {blocks, 1, 1}};
    launch.set_parameter(1, 1 << 20);
    return violation_of("31", {.verdict = Verdict::Faulty, .errors = {{"race", "", {line}, launch}}});
  };
  EXPECT_EQ(witnessed(2, 5), "");
  EXPECT_EQ(witnessed(1, 5), "global-witness-false-race");
  EXPECT_EQ(witnessed(2, 4), "global-witness-wrong-lines-race");
}

TEST(Conditions, AreReadAsC) {
  oracle::Launch launch{.block = {16, 2, 1}, .grid = {3, 1, 1}};
  launch.set_parameter(3, 8, 0, 4);
  launch.set_parameter(4, -5, 0, 4);
  EXPECT_TRUE(meets(launch, "p_n0 - 2 - 1 == -k_param_4 && pow2(param3) && !(gridDim.x * blockDim.y + 2 != n0)"));
  EXPECT_TRUE(meets(launch, "param3 <= 7 || param3 / 3 % 2 == 0"));
  EXPECT_FALSE(meets(launch, "param3 < 8"));
  EXPECT_FALSE(meets(launch, "param4 % 5 == 0"));
  EXPECT_THROW(meets(launch, "param3 >> 1"), std::invalid_argument);
}

}  // namespace
}  // namespace syncprove::fuzz::grid
