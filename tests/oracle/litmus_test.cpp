// The standard litmus tests of the PTX memory model, each asked whether its plain accesses race.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "oracle/test_kernel.h"

namespace syncprove::oracle::litmus {
namespace {

using std::string;

/// The code of one thread. Threads that are not listed run only the barriers of their block.
struct Actor {
  uint32_t block;
  string code;
  uint32_t thread = 0;
};

/// The data is at `%g`, and flags follow it. With `cluster` 2, blocks 0 and 1 form a cluster.
bool races(const std::vector<Actor>& actors, uint32_t cluster = 1) {
  string body = "mov.u32 %r7, %ctaid.x; mad.lo.u32 %r7, %r7, 64, %t;\n";
  for (const Actor& actor : actors) {
    body += fmt::format("{{ setp.ne.u32 %p0, %r7, {}; @%p0 bra END; {} END: }}\n", actor.block * 64 + actor.thread,
                        actor.code);
  }
  Launch launch = test_launch();
  launch.global_fill = Fill::Zero;
  launch.grid = {4, 1, 1};
  launch.cluster = {cluster, 1, 1};
  launch.runs_grid = true;
  const Program program = load(ptx::parse(test_module(body), "test.ptx"), "k");
  bool has_race = false;
  for (launch.seed = 0; launch.seed < 8; ++launch.seed) {
    const Outcome outcome = run(program, launch);
    EXPECT_FALSE(outcome.has(Event::StepLimit) || outcome.has(Event::Deadlock));
    has_race |= outcome.has(Event::Race) || outcome.has(Event::AsyncHazard);
  }
  return has_race;
}

const string kPut = "st.global.u32 [%g], %r7;";
const string kGet = "ld.global.u32 %r1, [%g];";
const string kSync = "barrier.sync 0;";

string set(const string& modifiers, int flag = 1, int value = 1) {
  return fmt::format("st.{}.global.u32 [%g+{}], {};", modifiers, 4 * flag, value);
}

string spin(const string& read, int value) {
  return fmt::format("{{ W: {}; setp.ne.u32 %p1, %r0, {}; @%p1 bra W; }}", read, value);
}

string await(const string& modifiers, int flag = 1, int value = 1) {
  return spin(fmt::format("ld.{}.global.u32 %r0, [%g+{}]", modifiers, 4 * flag), value);
}

bool passing_races(const string& send, const string& receive, uint32_t reader_block = 1, uint32_t cluster = 1) {
  return races({{0, kPut + send}, {reader_block, receive + kGet, 32}}, cluster);
}

TEST(MessagePassing, NeedsAReleaseAndAnAcquire) {
  EXPECT_FALSE(passing_races(set("release.gpu"), await("acquire.gpu")));
  EXPECT_TRUE(passing_races(set("relaxed.gpu"), await("acquire.gpu")));
  EXPECT_TRUE(passing_races(set("release.gpu"), await("relaxed.gpu")));
  EXPECT_TRUE(passing_races(set("volatile"), await("volatile")));
}

TEST(MessagePassing, TakesFencesBesideStrongAccesses) {
  for (const string fence : {"fence.acq_rel.gpu;", "fence.sc.sys;", "fence.gpu;", "membar.gl;", "membar.sys;"}) {
    EXPECT_FALSE(passing_races(fence + set("relaxed.gpu"), await("volatile") + fence)) << fence;
    EXPECT_FALSE(passing_races(fence + set("volatile"), await("acquire.gpu"))) << fence;
    EXPECT_TRUE(passing_races(set("relaxed.gpu") + fence, await("acquire.gpu"))) << fence;
    EXPECT_TRUE(passing_races(set("release.gpu"), fence + await("relaxed.gpu"))) << fence;
    EXPECT_TRUE(passing_races(fence + set("weak"), await("relaxed.gpu") + fence)) << fence;
  }
  EXPECT_FALSE(passing_races("fence.release.gpu;" + set("volatile"), await("volatile") + "fence.acquire.gpu;"));
  EXPECT_TRUE(passing_races("fence.acquire.gpu;" + set("volatile"), await("acquire.gpu")));
  EXPECT_TRUE(passing_races(set("release.gpu"), await("volatile") + "fence.release.gpu;"));
}

TEST(MessagePassing, NeedsEveryScopeToHoldBothThreads) {
  const auto with = [](const std::array<string, 4>& scopes, uint32_t reader_block, uint32_t cluster) {
    return passing_races("fence." + scopes[0] + ";" + set("relaxed." + scopes[1]),
                         await("relaxed." + scopes[2]) + "fence." + scopes[3] + ";", reader_block, cluster);
  };
  for (size_t narrow = 0; narrow < 4; ++narrow) {
    std::array<string, 4> scopes{"gpu", "sys", "gpu", "sys"};
    scopes[narrow] = "cta";
    EXPECT_FALSE(with(scopes, 0, 1));
    EXPECT_TRUE(with(scopes, 1, 2));
    scopes[narrow] = "cluster";
    EXPECT_FALSE(with(scopes, 1, 2));
    EXPECT_TRUE(with(scopes, 2, 2));
  }
}

TEST(MessagePassing, ExtendsToTheSameThreadsOtherAccessesOfTheFlag) {
  EXPECT_FALSE(passing_races(set("release.gpu") + set("relaxed.gpu", 1, 2), await("acquire.gpu", 1, 2)));
  EXPECT_TRUE(passing_races(set("release.gpu", 2) + set("relaxed.gpu"), await("acquire.gpu")));
  EXPECT_FALSE(passing_races(set("release.gpu"), await("relaxed.gpu") + await("acquire.gpu")));
  EXPECT_TRUE(passing_races(set("release.gpu"), await("relaxed.gpu") + await("acquire.gpu", 2, 0)));
}

TEST(ReleaseSequences, ContinueThroughAtomicsOnly) {
  const auto through = [](const string& relay) {
    return races(
        {{0, kPut + set("release.gpu")}, {1, await("relaxed.gpu") + relay}, {2, await("acquire.gpu", 1, 2) + kGet}});
  };
  EXPECT_FALSE(through("atom.global.add.u32 %r1, [%g+4], 1;"));
  EXPECT_FALSE(through("red.global.add.u32 [%g+4], 1;"));
  EXPECT_TRUE(through("atom.cta.global.add.u32 %r1, [%g+4], 1;"));
}

TEST(ReleaseSequences, AreNotAcquiredByAReduction) {
  // The second flag only fixes the order of the run.
  const auto after = [](const string& read) {
    return passing_races(set("release.gpu") + set("relaxed.gpu", 2), await("relaxed.gpu", 2) + read + "membar.gl;");
  };
  EXPECT_FALSE(after("atom.global.add.u32 %r1, [%g+4], 1;"));
  EXPECT_TRUE(after("red.global.add.u32 [%g+4], 1;"));
  EXPECT_TRUE(after(set("relaxed.gpu", 1, 2) + await("relaxed.gpu", 1, 2)));
}

TEST(Causality, IsTransitiveInIsa2) {
  const auto chain = [](const string& first, const string& second, const string& relay) {
    return races({{0, kPut + set("release." + first)},
                  {0, await("acquire." + first) + set(relay + "." + second, 2), 32},
                  {1, await("acquire." + second, 2) + kGet}});
  };
  EXPECT_FALSE(chain("cta", "gpu", "release"));
  EXPECT_TRUE(chain("cta", "gpu", "relaxed"));
  EXPECT_TRUE(chain("gpu", "cta", "release"));
}

TEST(Causality, CarriesAnObservedWriteInWrc) {
  const auto chain = [](const string& relay) {
    return races(
        {{0, set("relaxed.gpu", 0)}, {1, await("relaxed.gpu", 0) + set(relay)}, {2, await("acquire.gpu") + kGet}});
  };
  EXPECT_FALSE(chain("release.gpu"));
  EXPECT_TRUE(chain("relaxed.gpu"));
}

/// In each block one thread has the data and another the flag.
bool relay_races(const string& writer, const string& sender, const string& receiver, const string& reader) {
  return races({{0, kPut + writer, 32},
                {0, sender + set("volatile")},
                {1, await("volatile") + receiver},
                {1, reader + kGet, 32}});
}

TEST(Causality, PassesThroughBlockBarriers) {
  const string fence = "membar.gl;";
  EXPECT_FALSE(relay_races(kSync, kSync + fence, fence + kSync, kSync));
  EXPECT_TRUE(relay_races("", fence, fence + kSync, kSync));
  EXPECT_TRUE(relay_races(kSync, kSync + fence, fence, ""));
  EXPECT_TRUE(relay_races(kSync, fence + kSync, fence + kSync, kSync));
}

TEST(Causality, TakesAnotherThreadsFenceOnlyIfBothAreSequential) {
  const auto early = [](const string& first, const string& second) {
    return relay_races(first + kSync, kSync, second + kSync, kSync);
  };
  const auto late = [](const string& first, const string& second) {
    return relay_races(kSync, kSync + first, kSync, kSync + second);
  };
  for (const auto races_with : {+early, +late}) {
    EXPECT_FALSE(races_with("membar.gl;", "fence.sc.gpu;"));
    EXPECT_TRUE(races_with("membar.gl;", "fence.acq_rel.gpu;"));
    EXPECT_TRUE(races_with("fence.acq_rel.gpu;", "membar.gl;"));
    EXPECT_TRUE(races_with("membar.cta;", "membar.gl;"));
  }
}

TEST(Locks, NeedBothOrderings) {
  const auto guarded = [](const string& take, const string& give) {
    const string code = spin("atom." + take + ".global.cas.b32 %r0, [%g+4], 0, 1", 0) + kGet + kPut + "atom." + give +
                        ".global.exch.b32 %r0, [%g+4], 0;";
    return races({{0, code}, {1, code}, {2, code}});
  };
  EXPECT_FALSE(guarded("acquire.gpu", "release.gpu"));
  EXPECT_FALSE(guarded("acq_rel.sys", "acq_rel.gpu"));
  EXPECT_TRUE(guarded("relaxed.gpu", "release.gpu"));
  EXPECT_TRUE(guarded("acquire.gpu", "relaxed.gpu"));
  EXPECT_TRUE(guarded("acquire.cta", "release.cta"));
}

TEST(MoralStrength, NeedsTwoStrongAccessesToTheSameBytes) {
  const string add = "red.global.add.u32 [%g], 1;";
  const string narrow = "red.cta.global.add.u32 [%g], 1;";
  EXPECT_FALSE(races({{0, add}, {1, add + set("volatile", 0)}}));
  EXPECT_FALSE(races({{0, narrow}, {0, add, 1}}));
  EXPECT_TRUE(races({{0, narrow}, {1, add}}));
  EXPECT_TRUE(races({{0, add}, {1, kGet}}));
  EXPECT_TRUE(races({{0, add}, {1, "red.global.add.u64 [%g], 1;"}}));
  EXPECT_TRUE(races({{0, kPut}, {1, kPut}}));
  EXPECT_FALSE(races({{0, set("weak")}, {1, set("weak")}}));  // A same-value write
}

TEST(MoralStrength, LetsTheLastTicketResetTheCounter) {
  const auto reset_by = [](int ticket) {
    const string code = fmt::format("atom.global.add.u32 %r0, [%g], 1; setp.eq.u32 %p1, %r0, {}; @%p1 ", ticket) + kPut;
    return races({{0, code}, {1, code}, {2, code}});
  };
  EXPECT_FALSE(reset_by(2));
  EXPECT_TRUE(reset_by(1));
}

TEST(GlobalSideOfCopies, LastsUntilTheWait) {
  const auto overwritten = [](const string& wait) {
    return races({{0, "cp.async.ca.shared.global [%own], [%g], 4;" + wait + set("release.gpu") + "cp.async.wait_all;"},
                  {1, await("acquire.gpu") + kPut}});
  };
  EXPECT_FALSE(overwritten("cp.async.wait_all;"));
  EXPECT_TRUE(overwritten(""));
}

}  // namespace
}  // namespace syncprove::oracle::litmus
