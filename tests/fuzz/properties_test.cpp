// The harness must be able to fail: each property is shown a wrong answer and its right twin.
#include "fuzz/properties.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>

#include "fuzz/campaign.h"
#include "oracle/test_kernel.h"

namespace syncprove::fuzz {
namespace {

using oracle::run_body;

const std::string kWrite = "st.shared.u32 [%own], %t;\n";
const std::string kRead = "ld.shared.u32 %r0, [%far]; st.global.u32 [%out], %r0;\n";
const std::string kBarrier = "bar.sync 0;\n";

std::string kind_of(const std::optional<Violation>& violation) { return violation ? violation->kind : ""; }

std::string judge_edit(const std::string& before, const std::string& after) {
  return kind_of(compare_runs(run_body(before), run_body(after)));
}

TEST(Edits, MustNotUnorderAccesses) {
  EXPECT_EQ(judge_edit(kWrite + kBarrier + kBarrier + kRead, kWrite + kBarrier + kRead), "");
  EXPECT_EQ(judge_edit(kWrite + kBarrier + kRead, kWrite + "bar.warp.sync -1;" + kRead), "edit-unorders-shared");
  const std::string write = "st.global.u32 [%out], %t;";
  const std::string read = "ld.global.u32 %r0, [%out+4];";
  EXPECT_EQ(judge_edit(write + kBarrier + read, write + read), "edit-unorders-global");
}

TEST(Edits, MustNotAddToTheRacesOfAFaultyKernel) {
  const std::string racy = kWrite + kRead;
  EXPECT_EQ(judge_edit(kBarrier + racy + kBarrier + kWrite, racy + kBarrier + kWrite), "");
  EXPECT_EQ(judge_edit(racy + kBarrier + kWrite, racy + kWrite), "edit-unorders-shared");
}

TEST(Edits, MustKeepResultsAndFinalWaits) {
  EXPECT_EQ(judge_edit(kWrite + kBarrier + kRead, "st.shared.u32 [%own], 1;" + kBarrier + kRead),
            "edit-changes-results");
  const std::string copy = "cp.async.ca.shared.global [%own], [%out], 4;";
  EXPECT_EQ(judge_edit(copy + "cp.async.wait_all;", copy), "edit-adds-fault");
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
}

/// Stands in for the command: it calls every kernel proved, and its `opt` deletes every plain barrier.
constexpr const char* kRecklessProver = R"(#!/bin/sh
for word; do case $word in *.ptx) input=$word ;; esac; done
if [ "$1" = opt ]; then exec sed '/^ *bar.sync 0;/d' "$input" > "$3"; fi
sed -n 's/.*\.entry \(.*\)(/{"name": "\1", "verdict": "proved", "findings": [], "unproved": []}/p' "$4" |
  paste -s -d , | sed 's/.*/{"kernels": [&]}/'
)";

TEST(Campaign, CatchesARecklessProverAndShrinksItsMistakes) {
  namespace fs = std::filesystem;
  const ScratchFolder folder;
  const std::string command = folder.path() / "prover";
  write_file(command, kRecklessProver);
  fs::permissions(command, fs::perms::owner_all);
  const fs::path findings = folder.path() / "findings";
  EXPECT_FALSE(
      Campaign({.tools = {command}, .modules = 1, .kernels_per_module = 20, .saves_per_kind = 1, .findings = findings})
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
