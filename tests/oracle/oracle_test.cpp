#include "oracle/oracle.h"

#include <gtest/gtest.h>

#include <set>

#include "oracle/test_kernel.h"

namespace syncprove::oracle {
namespace {

using Events = std::set<Event>;

/// The events of a run, which must be the same under every schedule.
Events events_of(const std::string& body, uint32_t threads = 64, const std::string& functions = "") {
  std::set<Events> results;
  for (uint64_t seed = 0; seed < 8; ++seed) {
    Events events;
    for (const Finding& finding : run_body(body, test_launch(threads, seed), functions).findings)
      events.insert(finding.event);
    events.erase(Event::UndefinedValue);
    results.insert(events);
  }
  EXPECT_EQ(results.size(), 1) << body;
  return *results.begin();
}

/// What the thread has in %r0 at the end.
uint32_t result_of(const std::string& body, uint32_t thread = 0, uint64_t seed = 0, const std::string& functions = "") {
  return run_body(body + "st.global.u32 [%out], %r0;", test_launch(64, seed), functions)
      .global_words.at(kTestBuffer + 4 * thread);
}

const std::string kReadOwn = "ld.shared.u32 %r0, [%own];\n";
const std::string kReadNext = "ld.shared.u32 %r0, [%next];\n";
const std::string kCopy = "cp.async.ca.shared.global [%own], [%out], 4;\n";
const std::string kCommit = "cp.async.commit_group;\n";
const std::string kWaitAll = "cp.async.wait_all;\n";
const std::string kFirstWarp = "setp.lt.u32 %p0, %t, 32;\n";
const std::string kFirstThread = "setp.eq.u32 %p0, %t, 0;\n";

TEST(Races, BlockBarrierOrdersAllThreads) {
  EXPECT_EQ(events_of(kWrite + kReadFar), Events{Event::Race});
  EXPECT_EQ(events_of(kWrite + kBarrier + kReadFar), Events{});
  EXPECT_EQ(events_of(kWrite + kBarrier + kReadFar + kWrite), Events{Event::Race});
  EXPECT_EQ(result_of(kWrite + kBarrier + kReadFar, 5), 37);
}

TEST(Races, WarpBarrierOrdersOnlyItsLanes) {
  EXPECT_EQ(events_of(kWrite + "bar.warp.sync -1;" + kReadNext), Events{});
  EXPECT_EQ(events_of(kWrite + "bar.warp.sync -1;" + kReadFar), Events{Event::Race});
  EXPECT_EQ(events_of(kWrite + "and.b32 %r1, %t, 1; shl.b32 %r1, 0x55555555, %r1; bar.warp.sync %r1;" + kReadNext),
            Events{Event::Race});
}

TEST(Races, OrderIsTransitive) {
  const std::string chain =
      kWrite + "setp.lt.u32 %p0, %t, 2; @%p0 bar.warp.sync 3; setp.gt.u32 %p0, %t, 0; @%p0 bar.warp.sync 6;";
  const std::string last_reads_first = "setp.eq.u32 %p0, %t, 2; @%p0 ld.shared.u32 %r0, [s];";
  EXPECT_EQ(events_of(chain + last_reads_first, 3), Events{});
  EXPECT_EQ(events_of(chain + kFirstThread + "@%p0 ld.shared.u32 %r0, [s+8];", 3), Events{Event::Race});
}

TEST(Races, ShufflesVotesAndFencesOrderNothing) {
  EXPECT_EQ(events_of(kWrite + "shfl.sync.bfly.b32 %r1, %t, 1, 31, -1;" + kReadNext), Events{Event::Race});
  EXPECT_EQ(events_of(kWrite + "vote.sync.ballot.b32 %r1, %p0, -1;" + kReadNext), Events{Event::Race});
  EXPECT_EQ(events_of(kWrite + "membar.cta;" + kReadNext), Events{Event::Race});
}

TEST(Races, AreTrackedByByte) {
  EXPECT_EQ(events_of("st.shared.u8 [%own], %t; ld.shared.u8 %r0, [%next+1];"), Events{});
  EXPECT_EQ(events_of("st.shared.u16 [%own], %t; ld.shared.u8 %r0, [%next+1];"), Events{Event::Race});
  EXPECT_EQ(events_of(kFirstThread + "@%p0 st.shared.u8 [s+15], %t; ld.shared.v4.u32 {%r0, %r1, %r2, %r3}, [s];"),
            Events{Event::Race});
}

TEST(Races, NameBothAccesses) {
  const Outcome outcome = run_body(kFirstThread + "@%p0 st.global.u32 [%g+132], %t;\nld.global.u32 %r0, [%out];");
  ASSERT_EQ(outcome.unordered.size(), 1);
  const Finding& race = outcome.unordered[0];
  EXPECT_TRUE(race.in_global_memory);
  EXPECT_EQ(race.address, kTestBuffer + 132);
  EXPECT_EQ(race.first.thread, 0);
  EXPECT_EQ(race.second.thread, 33);
  EXPECT_EQ(race.second.ptx_line, race.first.ptx_line + 1);
}

TEST(Races, WeakerKindsAreToldApart) {
  EXPECT_EQ(events_of("st.shared.u32 [s], 7;"), Events{Event::SameValueWrite});
  EXPECT_EQ(events_of("st.shared.u32 [s], %t;"), Events{Event::Race});
  EXPECT_EQ(events_of("st.shared.u32 [%own], 7; st.shared.u32 [%next], 7;"), Events{Event::SameValueWrite});
  EXPECT_EQ(events_of("st.shared.u32 [%own], 7; st.shared.u32 [%next], 8;"), Events{Event::Race});
  EXPECT_EQ(events_of("st.volatile.shared.u32 [%own], %t; ld.volatile.shared.u32 %r0, [%next];"),
            Events{Event::VolatilePair});
  EXPECT_EQ(events_of("st.volatile.shared.u32 [%own], %t;" + kReadNext), Events{Event::Race});
}

TEST(Atomics, RaceOnlyWithPlainAccesses) {
  const std::string add = "atom.shared.add.u32 %r7, [s], 2;";
  EXPECT_EQ(events_of(add), Events{});
  EXPECT_EQ(events_of(add + "st.global.u32 [%out], %r7;"), Events{Event::AtomicPair});
  EXPECT_EQ(events_of(add + "red.shared.max.u32 [s], 9;"), Events{Event::AtomicConflict});
  EXPECT_EQ(events_of(add + "ld.volatile.shared.u32 %r0, [s];"), Events{Event::AtomicConflict});
  EXPECT_EQ(events_of(add + kReadOwn), Events{Event::Race});
  EXPECT_EQ(result_of(add + kBarrier + "ld.shared.u32 %r0, [s];"), 128);
}

TEST(Atomics, ReadsThatALoopWaitsOnAreFlags) {
  const std::string set = "setp.eq.u32 %p0, %t, 40; @%p0 st.volatile.shared.u32 [s], 1;";
  const std::string poll = "L: ld.volatile.shared.u32 %r0, [s]; add.s32 %r1, %r1, 1;";
  EXPECT_EQ(events_of(set + poll + "setp.eq.u32 %p1, %r0, 0; @%p1 bra L;"), Events{Event::PolledFlag});
  EXPECT_EQ(events_of(set + poll + "setp.ne.u32 %p1, %r0, 0; @%p1 bra E; bra L; E:"), Events{Event::PolledFlag});
  EXPECT_EQ(events_of(set + poll + "setp.lt.u32 %p1, %r1, 3; @%p1 bra L;"), Events{Event::VolatilePair});
}

TEST(Atomics, ALoopWithABarrierWaitsOnNoFlag) {
  const std::string round =
      "L: setp.eq.u32 %p0, %t, 40; @%p0 st.volatile.shared.u32 [s], 1; ld.volatile.shared.u32 %r0, [s];"
      "setp.eq.u32 %p1, %r0, 0;";
  EXPECT_EQ(events_of(round + "bar.red.and.pred %p1, 0, %p1; @%p1 bra L;"), Events{Event::VolatilePair});
}

TEST(Races, MatterOnlyIfAWriteDependsOnTheContestedBytes) {
  const auto matters = [](const std::string& use) {
    const std::string body = "st.shared.u8 [%own+1], %t;" + kReadFar + use + "st.global.u32 [%out], %r0;";
    const Program program = load(ptx::parse(test_module(body), "test.ptx"), "k");
    const Outcome outcome = run(program, test_launch());
    return depends_on_loads(program, test_launch(), outcome, outcome.unordered);
  };
  EXPECT_TRUE(matters(""));
  EXPECT_FALSE(matters("and.b32 %r0, %r0, 0xffff00ff;"));
  EXPECT_TRUE(matters("setp.lt.u32 %p0, %t, 1; selp.b32 %r0, %r0, 5, %p0;"));
  EXPECT_FALSE(matters("setp.lt.u32 %p0, %t, 0; selp.b32 %r0, %r0, 5, %p0;"));
}

TEST(Barriers, ExitedThreadsAreNotAwaitedAndNotOrdered) {
  EXPECT_EQ(events_of(kFirstWarp + "@%p0 ret;" + kWrite + kBarrier + kReadNext), Events{Event::ExitBeforeBarrier});
  EXPECT_EQ(events_of(kWrite + kFirstWarp + "@%p0 ret;" + kBarrier + kBarrier + kReadFar),
            (Events{Event::ExitBeforeBarrier, Event::Race}));
}

TEST(Barriers, AlignedOnesMustBeOneInstruction) {
  const std::string arms = "@%p0 bar.sync 0;\n@!%p0 bar.sync 0;";
  EXPECT_EQ(events_of(kFirstThread + arms, 32), Events{Event::DivergentBarrier});
  EXPECT_EQ(events_of(kFirstWarp + arms), Events{Event::WarpsAtDifferentBarriers});
  EXPECT_EQ(events_of(kWrite + kFirstThread + "@%p0 barrier.sync 0; @!%p0 barrier.sync 0;" + kReadFar), Events{});
  EXPECT_EQ(events_of(kFirstThread + "@%p0 call f, ();\n@!%p0 call f, ();", 32, ".func f() { bar.sync 0; ret; }"),
            Events{Event::DivergentBarrier});
}

TEST(Barriers, MismatchesDeadlock) {
  EXPECT_EQ(events_of(kFirstWarp + "@%p0 bar.sync 1; @!%p0 bar.sync 2;"), Events{Event::Deadlock});
  EXPECT_EQ(events_of(kFirstThread + "@%p0 bar.warp.sync -1;" + kBarrier), Events{Event::Deadlock});
  EXPECT_EQ(events_of("bar.sync 1, 96;"), Events{Event::Deadlock});
  EXPECT_EQ(events_of(kFirstThread + "@%p0 shfl.sync.idx.b32 %r0, %t, 0, 31, -1;" + kBarrier),
            (Events{Event::Deadlock, Event::BadWarpOperation}));
}

TEST(Barriers, ArrivalReleasesButDoesNotAcquire) {
  const std::string handover = kWrite + kFirstWarp + "@%p0 bar.arrive 1, 64; @!%p0 bar.sync 1, 64;";
  EXPECT_EQ(run_body(handover + "@!%p0 " + kReadFar).unordered.size(), 0);
  EXPECT_EQ(run_body(handover + "@%p0 " + kReadFar).unordered.size(), 32);
}

TEST(Copies, AreHazardsUntilAwaited) {
  EXPECT_EQ(events_of(kCopy + kReadOwn + kWaitAll), Events{Event::AsyncHazard});
  EXPECT_EQ(events_of(kCopy + kCopy + kWaitAll), Events{Event::AsyncHazard});
  EXPECT_EQ(events_of(kCopy + "st.global.u32 [%out], 0;" + kWaitAll), Events{Event::AsyncHazard});
  EXPECT_EQ(events_of(kCopy + kWaitAll + kReadOwn), Events{});
  EXPECT_EQ(events_of(kCopy + kCommit), Events{Event::CopyInFlightAtExit});
}

TEST(Copies, OtherThreadsNeedTheWaitAndThenABarrier) {
  EXPECT_EQ(events_of(kCopy + kWaitAll + kBarrier + kReadFar), Events{});
  EXPECT_EQ(events_of(kCopy + kBarrier + kWaitAll + kReadFar), Events{Event::AsyncHazard});
  EXPECT_EQ(events_of(kReadFar + kCopy + kWaitAll), Events{Event::AsyncHazard});
}

TEST(Copies, WaitsCountCommittedGroupsEvenEmptyOnes) {
  EXPECT_EQ(events_of(kCopy + "cp.async.wait_group 0;" + kReadOwn + kWaitAll), Events{Event::AsyncHazard});
  EXPECT_EQ(events_of(kCopy + kCommit + "cp.async.wait_group 1;" + kReadOwn + kWaitAll), Events{Event::AsyncHazard});
  EXPECT_EQ(events_of(kCopy + kCommit + kCommit + "cp.async.wait_group 1;" + kReadOwn), Events{});
}

TEST(Copies, LandAtAnyMoment) {
  const std::string too_early = kCopy + kReadOwn + kWaitAll;
  std::set<uint32_t> seen;
  for (uint64_t seed = 0; seed < 20; ++seed) seen.insert(result_of(too_early, 9, seed));
  EXPECT_EQ(seen, (std::set<uint32_t>{0, 9}));
}

TEST(Copies, FillWithZeros) {
  const std::string before = "st.shared.u32 [%own], -1; st.global.u32 [%out], 0x11223344;" + kFirstThread;
  EXPECT_EQ(result_of(before + "cp.async.ca.shared.global [%own], [%out], 4, 2;" + kWaitAll + kReadOwn), 0x3344);
  const std::string ignoring = before + "cp.async.ca.shared.global [%own], [%out], 4, %p0;" + kWaitAll + kReadOwn;
  EXPECT_EQ(result_of(ignoring, 0), 0);
  EXPECT_EQ(result_of(ignoring, 1), 0x11223344);
}

TEST(Warps, MatrixRowsAreReadByOtherLanesThanNameThem) {
  const std::string rows = "mov.u32 %r1, s; mad.lo.s32 %r1, %t, 16, %r1; st.shared.v4.u32 [%r1], {%t, %t, %t, %t};";
  const std::string load = "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%r1];";
  EXPECT_EQ(events_of(rows + load), Events{Event::Race});
  EXPECT_EQ(events_of(rows + "bar.warp.sync -1;" + load), Events{});
  EXPECT_EQ(result_of(rows + "bar.warp.sync -1;" + load, 13), 3);
  EXPECT_EQ(events_of(rows + kBarrier + load, 48), Events{Event::BadWarpOperation});
}

TEST(Warps, CollectivesExchangeValues) {
  EXPECT_EQ(result_of("shfl.sync.down.b32 %r0, %t, 4, 31, -1;", 33), 37);
  EXPECT_EQ(result_of("shfl.sync.down.b32 %r0, %t, 4, 31, -1;", 30), 30);
  EXPECT_EQ(result_of("setp.lt.u32 %p0, %t, 35; vote.sync.ballot.b32 %r0, %p0, -1;", 40), 7);
  EXPECT_EQ(result_of("setp.lt.u32 %p0, %t, 35; bar.red.popc.u32 %r0, 0, %p0;", 40), 35);
  EXPECT_EQ(events_of("bar.warp.sync 1;"), Events{Event::BadWarpOperation});
}

TEST(Warps, MatchFindsTheLanesWithEqualValues) {
  const std::string key = "shr.u32 %r1, %t, 2;";
  EXPECT_EQ(result_of(key + "match.any.sync.b32 %r0, %r1, -1;", 37), 0xf0);
  EXPECT_EQ(result_of(key + "match.all.sync.b32 %r0|%p0, %r1, -1;", 37), 0);
  EXPECT_EQ(result_of("match.all.sync.b32 %r0|%p0, 7, -1; @!%p0 mov.b32 %r0, 0;", 37), 0xffffffff);
}

TEST(Warps, ActiveMaskNamesSomeOfTheLanesOnItsPath) {
  const std::string masked = "setp.lt.u32 %p0, %t, 20; @%p0 activemask.b32 %r0; @%p0 redux.sync.add.u32 %r1, %t, %r0;";
  EXPECT_EQ(events_of(masked + kBarrier), Events{Event::ActiveMaskRead});
  EXPECT_EQ(result_of(masked, 3), 0xfffff);
  EXPECT_LT(result_of(masked, 3, 1), 0xfffff);
}

TEST(Warps, PartnersMustAgreeOnTheMaskUnlessTheyExitBeforeIt) {
  const std::string low = "setp.lt.u32 %p0, %t, 16;";
  const std::string vote = "vote.sync.ballot.b32 %r0, %p0, %r1;";
  EXPECT_EQ(events_of(low + "selp.b32 %r1, 0xffff, 0xffff0000, %p0;" + vote, 32), Events{});
  EXPECT_EQ(events_of(low + "mov.b32 %r1, -1; @%p0 ret;" + vote, 32), Events{Event::ExitBeforeBarrier});
  EXPECT_EQ(events_of(low + "selp.b32 %r1, 0xffff, -1, %p0;" + vote, 32),
            (Events{Event::ExitBeforeBarrier, Event::BadWarpOperation}));
}

TEST(Memory, GenericPointersReachEverySpace) {
  const std::string generic = "cvt.u64.u32 %d0, %own; cvta.shared.u64 %d0, %d0; st.u32 [%d0], %t;";
  EXPECT_EQ(events_of(generic + kReadFar), Events{Event::Race});
  const std::string local =
      ".local .align 4 .b8 l[8]; cvta.local.u64 %d0, l; st.u32 [%d0+4], %t; ld.local.u32 %r0, [l+4];";
  EXPECT_EQ(events_of(local), Events{});
  EXPECT_EQ(result_of(local, 21), 21);
}

TEST(Memory, CallsPassArgumentsAndResults) {
  const std::string twice =
      ".func (.param .b32 y) twice(.param .b32 x) { .reg .b32 %r0; ld.param.b32 %r0, [x]; add.s32 %r0, %r0, %r0; "
      "st.param.b32 [y], %r0; ret; }";
  const std::string call =
      "{ .param .b32 a; .param .b32 b; st.param.b32 [a], %t; call (b), twice, (a); ld.param.b32 %r0, [b]; }";
  EXPECT_EQ(result_of(call, 21, 0, twice), 42);
}

TEST(Memory, FillsAreThoseOfWitnesses) {
  const Launch launch;
  EXPECT_EQ(launch.initial_word(Fill::Ones, 400), 1);
  EXPECT_EQ(launch.initial_word(Fill::Iota, 4 * 37), 5);
  EXPECT_EQ(launch.initial_word(Fill::Hash, 4), 0x3f9e3779);
}

TEST(Limits, BadRunsAreReported) {
  EXPECT_EQ(events_of("st.shared.u32 [%own+772], %t;"), Events{Event::OutOfBounds});
  EXPECT_EQ(events_of("ld.shared.u32 %r0, [%own+2];"), Events{Event::Misaligned});
  EXPECT_EQ(events_of("trap;"), Events{Event::Trap});
  EXPECT_TRUE(run_body(kReadOwn).has(Event::UndefinedValue));
  Launch brief = test_launch();
  brief.max_steps = 10'000;
  EXPECT_TRUE(run_body("L: bra L;", brief).has(Event::StepLimit));
  EXPECT_THROW(run_body("ld.acquire.cta.u32 %r0, [%out];"), Unsupported);
}

/// Whether the run is outside the assumptions, if a guard depends on what the code makes of `n` in %r1.
bool overflows_with(int32_t n, const std::string& code) {
  Launch launch = test_launch();
  launch.set_parameter(1, n, 0, 4);
  return run_body("ld.param.u32 %r1, [n];" + code + "setp.eq.u32 %p0, %r1, 0; @%p0 ret;", launch)
      .has(Event::IndexOverflow);
}

TEST(Assumptions, OnlyInputsMustNotOverflow) {
  EXPECT_TRUE(overflows_with(INT32_MAX, "add.s32 %r1, %r1, 4;"));
  EXPECT_FALSE(overflows_with(5, "add.s32 %r1, %r1, 4;"));
  EXPECT_FALSE(overflows_with(INT32_MAX, "add.s32 %r1, %t, 0x7fffffff;"));
}

TEST(Assumptions, UnsignedDivisionsWrapExactly) {
  const std::string sum = "add.s32 %r1, %r1, %t;";
  const std::string clamped = sum + "max.s32 %r1, %r1, 3;";
  const std::string by_384 =
      "mul.wide.u32 %d0, %r1, -1431655765; shr.u64 %d0, %d0, 40; cvt.u32.u64 %r2, %d0; mul.lo.s32 %r2, %r2, 384;";
  for (const std::string& division : std::vector<std::string>{"rem.u32 %r1, %r1, 384;", "div.u32 %r1, %r1, 384;",
                                                              by_384 + "sub.s32 %r1, %r1, %r2;"}) {
    EXPECT_FALSE(overflows_with(INT32_MAX, sum + division)) << division;
    EXPECT_FALSE(overflows_with(-9, sum + division)) << division;
    EXPECT_TRUE(overflows_with(INT32_MAX, clamped + division)) << division;
  }
  EXPECT_TRUE(overflows_with(INT32_MAX, sum + "rem.s32 %r1, %r1, 384;"));
}

TEST(Assumptions, CountersWrapExactlyIntoAnyRemainder) {
  const std::string loop = "L: add.s32 %r1, %r1, 1; add.s32 %r3, %r3, 1; setp.lt.u32 %p1, %r3, 3; @%p1 bra L;";
  const std::string by_3 = "mul.hi.s32 %r2, %r1, 1431655766; shr.u32 %r4, %r2, 31; add.s32 %r2, %r2, %r4;";
  EXPECT_FALSE(overflows_with(INT32_MAX, loop + "rem.s32 %r1, %r1, 3;"));
  EXPECT_FALSE(overflows_with(INT32_MAX, loop + by_3 + "mad.lo.s32 %r1, %r2, -3, %r1;"));
  EXPECT_TRUE(overflows_with(INT32_MAX, loop + by_3 + "mov.b32 %r1, %r2;"));
  EXPECT_TRUE(overflows_with(0, "mov.b32 %r1, 0x7fffffff;" + loop));
}

TEST(Assumptions, OnlyAnotherParameterMustNotWriteAUniformWord) {
  const auto is_outside = [](const std::string& writer) {
    const std::string text = R"(.version 8.0
.target sm_80
.address_size 64
.visible .entry k(.param .u64 a, .param .u64 b) {
  .reg .b32 %r0; .reg .b64 %a, %b;
  ld.param.u64 %a, [a]; ld.param.u64 %b, [b]; ld.global.u32 %r0, [%a]; st.global.u32 [)" +
                             writer + "], 1; }";
    Launch launch = test_launch();
    launch.set_parameter(1, kTestBuffer);
    return run(load(ptx::parse(text, "test.ptx"), "k"), launch).has(Event::RacyUniformLoad);
  };
  EXPECT_FALSE(is_outside("%a"));
  EXPECT_TRUE(is_outside("%b"));
}

TEST(Arithmetic, EdgeCases) {
  const std::vector<std::pair<std::string, uint32_t>> cases = {
      {"div.s32 %r0, -7, 2", -3},
      {"rem.s32 %r0, -7, 2", -1},
      {"rem.u32 %r0, -7, 10", 9},
      {"mul.hi.u32 %r0, -1, -1", 0xfffffffe},
      {"mul.hi.s32 %r0, -1, 1", -1},
      {"shl.b32 %r0, 1, 32", 0},
      {"shr.s32 %r0, -8, 40", -1},
      {"bfe.s32 %r0, 0xf0, 4, 4", -1},
      {"bfi.b32 %r0, 5, 0xffff, 4, 4", 0xff5f},
      {"prmt.b32 %r0, 0x03020180, 0x07060504, 0x7481", 0x0704ff01},
      {"lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x1b; and.b32 %r0, %r0, 255", 0x1b},
      {"shf.l.wrap.b32 %r0, 0x80000000, 1, 33", 3},
      {"cvt.s32.s8 %r0, 0x180", -128},
      {"cvt.sat.u8.s32 %r0, 300", 255},
      {"cvt.rzi.s32.f32 %r0, 0f7f800000", 0x7fffffff},
      {"fma.rn.f32 %r0, 0f40000000, 0f40400000, 0f3f800000", 0x40e00000},
      {"mul.wide.s32 %d0, -2, 3; mov.b64 {%r1, %r0}, %d0", -1},
  };
  for (const auto& [code, expected] : cases) EXPECT_EQ(result_of(code + ";"), expected) << code;
}

}  // namespace
}  // namespace syncprove::oracle
