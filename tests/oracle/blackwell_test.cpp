// Each correct use of Blackwell's instructions beside its near misses.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "oracle/split_kernel.h"

namespace syncprove::oracle::blackwell {
namespace {

using std::string;

const Events kHazard{Event::AsyncHazard};
const Events kMisuse{Event::TensorMemoryMisuse};
const string kMeet = "barrier.cluster.arrive; barrier.cluster.wait;\n";
const string kWaitLd = "tcgen05.wait::ld.sync.aligned;\n";
const string kWaitSt = "tcgen05.wait::st.sync.aligned;\n";

string allocate(int columns, int group = 1) {
  return fmt::format("@%p1 tcgen05.alloc.cta_group::{}.sync.aligned.shared::cta.b32 [m+24], {};\n", group, columns);
}

string release(int columns, int group = 1) {
  return fmt::format("@%p1 tcgen05.dealloc.cta_group::{}.sync.aligned.b32 %r1, {};\n", group, columns);
}

/// Puts the allocation's address in %r1, that of the warp's lanes in %r2, and a descriptor of `tile` in %d1.
const string kFindColumns = R"(ld.shared.u32 %r1, [m+24]; and.b32 %r2, %t, 96; mad.lo.u32 %r2, %r2, 65536, %r1;
  mov.u32 %r3, tile; shr.u32 %r3, %r3, 4; or.b32 %r3, %r3, 0x80000; mov.b64 %d1, {%r3, 0x4010};)";

/// Runs `body` between an allocation of 64 columns and its release.
Events with_columns(const string& body, const Launch& launch = launch_of(64), const string& ending = kMeet) {
  const int group = launch.cluster[0] > 1 ? 2 : 1;
  return faults_of(init(1) + kMeet + allocate(64, group) + kMeet + kFindColumns + body + ending + release(64, group),
                   launch);
}

string load(int column, const string& shape = "32x32b.x2", int lane = 0) {
  return fmt::format("tcgen05.ld.sync.aligned.{}.b32 {{%r4, %r5}}, [%r2+{}];\n", shape, lane << 16 | column);
}

string store(int column) { return fmt::format("tcgen05.st.sync.aligned.32x32b.x1.b32 [%r2+{}], {{%t}};\n", column); }

/// By the first thread; N is 16.
string multiply(int address, int m = 128, const string& a = "%d1", const string& guard = "%p0") {
  return fmt::format("@{} tcgen05.mma.cta_group::1.kind::f16 [%r1+{}], {}, %d1, {}, %p0;\n", guard, address, a,
                     m / 16 << 24 | 2 << 17);
}

string commit(const string& guard = "%p0") {
  return "@" + guard + " tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [m];\n";
}

const string kDone = commit() + wait(0);

TEST(TensorAllocation, MustBeReleasedAsItWasMade) {
  const string start = allocate(64) + "@%p1 ld.shared.u32 %r1, [m+24];";
  EXPECT_EQ(faults_of(start + release(64)), Events{});
  EXPECT_EQ(faults_of(start), kMisuse);
  EXPECT_EQ(faults_of(start + release(32)), kMisuse);
  EXPECT_EQ(faults_of(start + release(64) + release(64)), kMisuse);
  EXPECT_EQ(faults_of(allocate(64) + "ld.shared.u32 %r1, [m+24];" + release(64)), Events{Event::Race});
}

TEST(TensorAllocation, ShrinksAndEndsWithThePermit) {
  const auto once = [](int columns) {
    return allocate(columns) + "@%p1 ld.shared.u32 %r1, [m+24]; bar.warp.sync -1;" + release(columns);
  };
  const string relinquish = "@%p1 tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;";
  EXPECT_EQ(faults_of(once(512) + once(512) + once(32) + relinquish), Events{});
  EXPECT_EQ(faults_of(once(32) + once(64)), kMisuse);
  EXPECT_EQ(faults_of(once(48)), kMisuse);
  EXPECT_EQ(faults_of(relinquish + once(32)), kMisuse);
  EXPECT_EQ(faults_of(allocate(512) + allocate(32)), Events{Event::Deadlock});
}

TEST(TensorAllocation, OutlastsEveryAccess) {
  EXPECT_EQ(with_columns(load(0) + kWaitLd), Events{});
  EXPECT_EQ(with_columns(load(0)), kHazard);
  EXPECT_EQ(with_columns(load(0) + kWaitLd, launch_of(64), ""),
            (Events{Event::AsyncHazard, Event::TensorMemoryMisuse}));
  EXPECT_EQ(with_columns(multiply(0)), kHazard);
  EXPECT_EQ(with_columns(load(63) + kWaitLd), kMisuse);
}

TEST(TensorRows, AreAwaitedByKind) {
  EXPECT_EQ(with_columns(store(1) + kWaitSt + load(0) + kWaitLd), Events{});
  EXPECT_EQ(with_columns(store(1) + kWaitLd + load(0) + kWaitLd + kWaitSt), kHazard);
  EXPECT_EQ(with_columns(load(0) + store(1) + kWaitLd + kWaitSt, launch_of(64, 1, {.tensor_order = true})), Events{});
  EXPECT_EQ(with_columns(store(2) + load(0) + kWaitLd + kWaitSt), Events{});
  EXPECT_EQ(with_columns(store(3) + load(0, "16x128b.x1") + kWaitLd + kWaitSt), kHazard);
  EXPECT_EQ(with_columns(store(3) + load(0, "32x32b.x2.pack::16b") + kWaitLd + kWaitSt), kHazard);
}

TEST(TensorRows, BelongToEveryFourthWarp) {
  EXPECT_EQ(with_columns(store(0) + kWaitSt, launch_of(128)), Events{});
  EXPECT_EQ(with_columns(store(0) + kWaitSt, launch_of(160)), kHazard);
  EXPECT_EQ(with_columns(load(0, "32x32b.x2", 32) + kWaitLd), kMisuse);
}

TEST(TensorProducts, EndWithTheirOwnThreadsCommit) {
  const string read = load(14) + kWaitLd;
  EXPECT_EQ(with_columns(multiply(0) + kDone + read), Events{});
  EXPECT_EQ(with_columns(multiply(0) + commit() + read + wait(0)), kHazard);
  EXPECT_EQ(with_columns(commit() + multiply(0) + wait(0) + read), kHazard);
  EXPECT_EQ(with_columns(multiply(0) + kBarrier + "setp.eq.u32 %p3, %t, 1;" + commit("%p3") + wait(0) + read), kHazard);
  EXPECT_EQ(with_columns(multiply(0) + load(16) + kWaitLd + kDone), Events{});
}

TEST(TensorProducts, ReadSharedMemoryThroughTheAsyncProxy) {
  const string fill = "@%p0 st.shared.u32 [tile+4092], %t;";
  EXPECT_EQ(with_columns(fill + kFence + multiply(0) + kDone + fill), Events{});
  EXPECT_EQ(with_columns(fill + multiply(0) + kDone), Events{Event::MissingProxyFence});
  EXPECT_EQ(with_columns(multiply(0) + fill + kDone), kHazard);
  EXPECT_EQ(with_columns(multiply(0, 64) + fill + kDone), Events{});
}

TEST(TensorProducts, ArePipelinedOnOneAccumulatorAndAfterACopy) {
  const string copy = "@%p0 tcgen05.cp.cta_group::1.128x256b [%r1+32], %d1;";
  EXPECT_EQ(with_columns(multiply(0) + multiply(0) + kDone), Events{});
  EXPECT_EQ(with_columns(multiply(0) + multiply(8) + kDone), kHazard);
  EXPECT_EQ(with_columns(multiply(0) + multiply(0, 64) + kDone), kHazard);
  EXPECT_EQ(with_columns(multiply(0, 64) + multiply(16 << 16, 64) + kDone), Events{});
  EXPECT_EQ(with_columns(copy + multiply(0, 128, "[%r1+32]") + kDone), Events{});
  EXPECT_EQ(with_columns(multiply(0, 128, "[%r1+32]") + copy + kDone), kHazard);
  EXPECT_EQ(with_columns(multiply(0, 128, "[%r1+32]") + copy + kDone, launch_of(64, 1, {.tensor_order = true})),
            Events{});

  const string second = "setp.eq.u32 %p3, %t, 32;" + multiply(0, 128, "%d1", "%p3") + commit("%p3") + wait(0);
  EXPECT_EQ(with_columns(multiply(0) + kBarrier + second + load(0) + kWaitLd), Events{});
  EXPECT_EQ(with_columns(multiply(0) + second), kHazard);
}

const string kInLeader = "and.pred %p3, %p0, %p2; mov.b16 %h0, 3;";
const string kPairProduct = kInLeader + R"(@%p3 tcgen05.mma.cta_group::2.kind::f16 [%r1], %d1, %d1, 0x10080000, %p0;
  @%p3 tcgen05.commit.cta_group::2.mbarrier::arrive::one.shared::cluster.multicast::cluster.b64 [m], %h0;)";

TEST(BlockPairs, ShareEachProduct) {
  const string fill = "@%p0 st.shared.u32 [tile], %t;" + kFence;
  const string read = load(0) + kWaitLd;
  EXPECT_EQ(with_columns(fill + kMeet + kPairProduct + wait(0) + read, launch_of(64, 2)), Events{});
  EXPECT_EQ(with_columns(fill + kBarrier + kPairProduct + wait(0), launch_of(64, 2)), kHazard);
  EXPECT_EQ(with_columns(kPairProduct + "@%p2 bra W1;" + read + "W1:" + wait(0), launch_of(64, 2)), kHazard);
  EXPECT_EQ(with_columns(read, launch_of(64, 2), kBarrier), kHazard);
}

TEST(BlockPairs, OutlastEachCommitUnlessTheyArriveInOrder) {
  const string unawaited =
      kInLeader + "@%p3 tcgen05.commit.cta_group::2.shared::cluster.multicast::cluster.b64 [m+8], %h0;";
  const string body = init(1, "m+8") + kMeet + unawaited + kPairProduct + wait(0);
  EXPECT_EQ(with_columns(body, launch_of(64, 2)), Events{Event::AbsentPeer});
  EXPECT_EQ(with_columns(body, launch_of(64, 2, {.tensor_order = true})), Events{});
}

TEST(BlockPairs, SignalTheLeaderThroughThePeerBit) {
  Launch launch = launch_of(64, 2);
  launch.box_bytes = 256;
  const auto fetch = [&](const string& modifier, const string& mask, int bytes) {
    return faults_of(init(1) + kMeet + kInLeader +
                         fmt::format(R"(mov.u32 %r1, m; and.b32 %r1, %r1, 0xFEFFFFFF;
      @%p3 mbarrier.arrive.expect_tx.shared.b64 _, [m], {};
      @{} cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes{} [tile], [%g, {{0}}], [%r1]{};
      @!%p2 bra D;)",
                                     bytes, mask.empty() ? "%p0" : "%p3", modifier, mask) +
                         wait(0) + "D:" + kMeet,
                     launch);
  };
  EXPECT_EQ(fetch(".cta_group::2", "", 512), Events{});
  EXPECT_EQ(fetch(".multicast::cluster.cta_group::2", ", %h0", 512), Events{});
  EXPECT_EQ(fetch(".multicast::cluster", ", %h0", 512), Events{Event::Deadlock});
  EXPECT_EQ(fetch("", "", 512), Events{Event::MbarrierMisuse});
}

TEST(LaunchControl, AnswersLikeABulkLoad) {
  const auto steal = [](const string& before_query, const string& after) {
    return init(1) + "L:" + expect(16) +
           "@%p0 clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [s], [m];" +
           before_query + R"({ .reg .b128 q; ld.shared.b128 q, [s];
             clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 %p3, q;
             @%p3 clusterlaunchcontrol.query_cancel.get_first_ctaid::x.b32.b128 %r2, q; })" +
           after + "xor.b32 %r1, %r1, 1; @%p3 bra L; st.global.u32 [%out], %r2;";
  };
  const string await = "W: mbarrier.try_wait.parity.shared.b64 %p7, [m], %r1; @!%p7 bra W;";
  EXPECT_EQ(faults_of(steal(await, kFence + kBarrier)), Events{});
  EXPECT_EQ(faults_of(steal(await, kBarrier)), Events{Event::MissingProxyFence});
  EXPECT_TRUE(faults_of(steal(await, kFence)).contains(Event::AsyncHazard));
  const Outcome outcome = run_body("setp.eq.u32 %p0, %t, 0;" + steal(await, kFence + kBarrier), test_launch(), kArrays);
  EXPECT_EQ(outcome.global_words.at(kTestBuffer), 4);
}

TEST(BulkStores, AreOrdinaryWritesOfOneThread) {
  const string clear = "@%p0 st.bulk.weak.shared::cta [s], 256, 0;";
  EXPECT_EQ(faults_of(clear + kBarrier + kReadFar), Events{});
  EXPECT_EQ(faults_of(clear + kReadFar), Events{Event::Race});
  EXPECT_EQ(faults_of(clear + "ld.shared.u32 %r0, [%own+256];"), Events{});
}

TEST(ConvergedLanes, ShareAnInitAndWhatTheyHaveSeen) {
  const Launch lenient = launch_of(64, 1, {.converged_lanes = true});
  const string by_warp = "@%p1 mbarrier.init.shared.b64 [m], 64;" + kBarrier + kArrive + wait(0);
  EXPECT_EQ(faults_of(by_warp), Events{Event::MbarrierMisuse});
  EXPECT_EQ(faults_of(by_warp, lenient), Events{});
  EXPECT_EQ(faults_of("mbarrier.init.shared.b64 [m], 64;", lenient), Events{Event::MbarrierMisuse});

  const string one_lane_waits = multiply(0) + commit() + "@!%p0 bra D;" + wait(0) + "D: @%p1 " + load(0) + kWaitLd;
  EXPECT_EQ(with_columns(one_lane_waits), kHazard);
  EXPECT_EQ(with_columns(one_lane_waits, lenient), Events{});
}

}  // namespace
}  // namespace syncprove::oracle::blackwell
