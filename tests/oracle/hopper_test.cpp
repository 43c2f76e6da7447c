// Each correct use of Hopper's synchronization beside its near misses.
#include <gtest/gtest.h>

#include "oracle/matrix_layout.h"
#include "oracle/split_kernel.h"

namespace syncprove::oracle {
namespace {

using std::string;

const string kBulkLoad =
    "@%p0 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [s], [%g], 256, [m];\n";

TEST(NamedBarriers, OrderTheArrivalsBeforeThoseWhoWait) {
  EXPECT_EQ(faults_of(roles(kWrite + "bar.arrive 1, 64;", "bar.sync 1, 64;" + kReadFar)), Events{});
  EXPECT_EQ(faults_of(roles("bar.arrive 1, 64;" + kReadFar, kWrite + "bar.sync 1, 64;")), Events{Event::Race});
  EXPECT_EQ(faults_of(roles("bar.arrive 1, 96;", "bar.sync 1, 96;")), Events{Event::Deadlock});
  EXPECT_TRUE(faults_of(roles("bar.arrive 1, 64;", "bar.sync 1, 96;")).contains(Event::BarrierMisuse));
  EXPECT_TRUE(
      faults_of(roles("bar.arrive 1, 64; bar.arrive 1, 64;", "bar.sync 1, 64;")).contains(Event::BarrierMisuse));
}

TEST(TensorCopies, MoveTheRowsOfATensorThatTheLaunchPlaces) {
  Launch launch = test_launch(1);
  launch.boxes = {{{0, 0}, 16}};
  launch.tensors = {{{0, 0}, kTestBuffer}};
  launch.global_words = {{kTestBuffer + 36, 77}};
  const Outcome outcome = run_body(R"(.shared .align 128 .b8 box[16];
    mbarrier.init.shared.b64 [s], 1; mbarrier.arrive.expect_tx.shared.b64 _, [s], 16;
    cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [box], [%g, {0, 2}], [s];
    AGAIN: mbarrier.try_wait.parity.shared.b64 %p0, [s], 0; @!%p0 bra AGAIN;
    cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%g, {0, 5}], [box];
    cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;)",
                                   launch);
  EXPECT_EQ(outcome.global_words.at(kTestBuffer + 84), 77);
}

TEST(Mbarriers, APhaseOrdersItsArrivals) {
  EXPECT_EQ(faults_of(init(64) + kWrite + kArrive + wait(0) + kReadFar), Events{});
  EXPECT_EQ(faults_of(init(64) + kArrive + kWrite + wait(0) + kReadFar), Events{Event::Race});
  EXPECT_EQ(faults_of(init(64) + kWrite + "mbarrier.arrive.relaxed.cta.shared.b64 _, [m];" + wait(0) + kReadFar),
            Events{Event::Race});
}

TEST(Mbarriers, AnArrivalReleasesOnlyWhatItsThreadIsOrderedAfter) {
  EXPECT_EQ(faults_of(init(1) + roles(kWrite + "@%p0 " + kArrive, wait(0) + kReadFar)), Events{Event::Race});
  EXPECT_EQ(faults_of(init(1) + roles(kWrite + "bar.warp.sync -1; @%p0 " + kArrive, wait(0) + kReadFar)), Events{});
}

TEST(Mbarriers, CountsMustMatch) {
  EXPECT_EQ(faults_of(init(65) + kArrive + wait(0)), Events{Event::Deadlock});
  EXPECT_TRUE(faults_of(init(63) + kWrite + kArrive + wait(0) + kReadFar).contains(Event::Race));
  EXPECT_EQ(faults_of(init(3) + "@%p0 mbarrier.arrive.shared.b64 _, [m], 3;" + wait(0)), Events{});
  EXPECT_EQ(faults_of(init(3) + "@%p0 mbarrier.arrive.shared.b64 _, [m], 4;"), Events{Event::MbarrierMisuse});
  EXPECT_EQ(faults_of(init(0)), Events{Event::MbarrierMisuse});
  EXPECT_EQ(faults_of(init(1) + "@%p0 mbarrier.arrive.noComplete.shared.b64 %d0, [m], 1;"),
            Events{Event::MbarrierMisuse});
}

TEST(Mbarriers, AnArrivalTooManyMaySlip) {
  const auto may_slip = [](int count) {
    const string twice = kArrive + wait(0) + kArrive + wait(1);
    return run_body("setp.eq.u32 %p0, %t, 0;" + init(count) + twice, test_launch(), kArrays).has(Event::ArrivalMaySlip);
  };
  EXPECT_FALSE(may_slip(64));
  EXPECT_TRUE(may_slip(63));
}

TEST(Mbarriers, ADroppedArrivalIsNotExpectedAgain) {
  const string twice = kArrive + wait(0) + "bar.warp.sync -1;" + kArrive + wait(1);
  EXPECT_EQ(faults_of(init(64) + roles("mbarrier.arrive_drop.shared.b64 _, [m];", twice)), Events{});
  EXPECT_EQ(faults_of(init(64) + roles(kArrive, twice)), Events{Event::Deadlock});
}

TEST(Mbarriers, ParityOnePassesAtOnceAndOrdersNothing) {
  EXPECT_EQ(faults_of(init(1) + kWrite + wait(1) + kReadFar), Events{Event::Race});
}

TEST(Mbarriers, AWaiterTwoPhasesBehindHangs) {
  const string two_phases = "@!%p0 bra D;" + kArrive + wait(0) + kArrive + "D:";
  EXPECT_EQ(faults_of(init(1) + roles(two_phases, wait(0))), Events{Event::Deadlock});
}

TEST(Mbarriers, LanesThatWaitTogetherSeeOnePhase) {
  EXPECT_EQ(faults_of(init(1) + roles("@%p0 " + kArrive + wait(0) + "@%p0 " + kArrive, "")), Events{});
}

TEST(Mbarriers, EachPhaseMustBeSeenBeforeTheNextArrival) {
  EXPECT_EQ(faults_of(init(1) + "@%p0 " + kArrive + "@%p0 " + kArrive), Events{Event::MbarrierMisuse});
}

TEST(Mbarriers, TokensNameAPhase) {
  const string wait_for_token = "{ W: mbarrier.test_wait.shared.b64 %p7, [m], %d0; nanosleep.u32 20; @!%p7 bra W; }";
  const string round = kWrite + kArrive + wait_for_token + kReadFar + kArrive + wait_for_token;
  EXPECT_EQ(faults_of(init(64) + round + round), Events{});
  EXPECT_EQ(faults_of(init(64) + round + "mov.b64 %d0, 0;" + wait_for_token), Events{Event::MbarrierMisuse});
}

TEST(Mbarriers, AWaitMayTimeOut) {
  const string once = "mbarrier.try_wait.parity.shared.b64 %p7, [m], 0;";
  EXPECT_EQ(faults_of(init(64) + kWrite + kArrive + once + kReadFar), Events{Event::Race});
  EXPECT_EQ(faults_of(init(64) + kWrite + kArrive + once + "@%p7 " + kReadFar), Events{});
}

TEST(Mbarriers, LiveBetweenInitAndInval) {
  const string inval = "@%p0 mbarrier.inval.shared.b64 [m];";
  const string overwrite = "@%p0 st.shared.u32 [m+4], 0;";
  EXPECT_EQ(faults_of(kArrive), Events{Event::MbarrierMisuse});
  EXPECT_EQ(faults_of("@%p0 mbarrier.init.shared.b64 [m], 64;" + kArrive), Events{Event::MbarrierMisuse});
  EXPECT_EQ(faults_of(init(1) + init(1)), Events{Event::MbarrierMisuse});
  EXPECT_EQ(faults_of(init(1) + overwrite), Events{Event::MbarrierMisuse});
  EXPECT_EQ(faults_of(init(64) + kArrive + wait(0) + kBarrier + inval + overwrite + init(1)), Events{});
  EXPECT_EQ(faults_of(init(64) + kArrive + wait(0) + inval), Events{Event::MbarrierMisuse});
}

TEST(Mbarriers, CopiesArriveWhenTheyLand) {
  const string copy = "cp.async.ca.shared.global [%own], [%out], 4;";
  const string counted = "cp.async.mbarrier.arrive.noinc.shared.b64 [m];";
  const string uncounted = "cp.async.mbarrier.arrive.shared.b64 [m];";
  EXPECT_EQ(faults_of(init(32) + roles(copy + counted, wait(0) + kReadFar)), Events{});
  EXPECT_EQ(faults_of(init(32) + roles(copy + uncounted + kArrive, wait(0) + kReadFar)), Events{});
  EXPECT_TRUE(faults_of(init(32) + roles(copy + uncounted, wait(0))).contains(Event::Deadlock));
  EXPECT_EQ(faults_of(init(32) + roles(kWrite + counted, wait(0) + kReadFar)), Events{Event::Race});
  EXPECT_EQ(faults_of(init(32) + roles(counted + copy, wait(0) + kReadFar)),
            (Events{Event::AsyncHazard, Event::CopyInFlightAtExit}));
  EXPECT_EQ(faults_of(init(32) + roles(copy + counted, "")), Events{Event::CopyInFlightAtExit});
}

TEST(Elect, PicksOneLaneThatNeedNotBeTheFirst) {
  const string elect = "elect.sync _|%p3, -1; and.pred %p3, %p3, %p1;";
  const string with_first = elect + "@%p3 st.shared.u32 [s], 1; @%p0 ld.shared.u32 %r0, [s];";
  EXPECT_EQ(faults_of(elect + "@%p3 st.shared.u32 [s], 1;" + elect + "@%p3 ld.shared.u32 %r0, [s];"), Events{});
  EXPECT_EQ(faults_of(with_first), Events{Event::Race});
  EXPECT_EQ(faults_of(with_first, launch_of(64, 1, {.elected_lane = true})), Events{});
}

TEST(BulkCopies, EndWithTheirBytes) {
  EXPECT_EQ(faults_of(init(1) + expect(256) + kBulkLoad + wait(0) + kReadFar), Events{});
  EXPECT_EQ(faults_of(init(1) + kBulkLoad + expect(256) + wait(0) + kReadFar), Events{});
  EXPECT_EQ(faults_of(init(1) + expect(272) + kBulkLoad + wait(0)), Events{Event::Deadlock});
  EXPECT_EQ(faults_of(init(1) + expect(0) + kBulkLoad + wait(0) + kReadFar),
            (Events{Event::AsyncHazard, Event::CopyInFlightAtExit}));
  EXPECT_EQ(faults_of(init(1) + expect(256) + kBulkLoad + kBarrier + kReadFar + wait(0)), Events{Event::AsyncHazard});
  const Outcome copied = run_body("setp.eq.u32 %p0, %t, 0;" + init(1) + expect(256) + kBulkLoad + wait(0) + kReadFar +
                                      "st.global.u32 [%out+1024], %r0;",
                                  test_launch(), kArrays);
  EXPECT_EQ(copied.global_words.at(kTestBuffer + 1024 + 4 * 5), 37 % 32);
}

TEST(BulkCopies, PublishOnlyThemselves) {
  const string then_store = expect(256) + "@%p0 st.shared.u32 [s+512], 1;" + kBulkLoad;
  EXPECT_EQ(faults_of(init(1) + then_store + wait(0) + "ld.shared.u32 %r0, [s+512];"), Events{Event::Race});
}

TEST(BulkCopies, StoresEndInGroupsOfTheirOwn) {
  const string start = kWrite + kFence + kBarrier +
                       "@%p0 cp.async.bulk.global.shared::cta.bulk_group [%g], [s], 256; cp.async.bulk.commit_group;";
  const string read_back = kBarrier + "ld.global.u32 %r0, [%out];";
  EXPECT_EQ(faults_of(start + "cp.async.bulk.wait_group.read 0;" + kBarrier + kWrite), Events{});
  EXPECT_EQ(faults_of(start + "cp.async.bulk.wait_group.read 0;" + kWrite), Events{Event::AsyncHazard});
  EXPECT_EQ(faults_of(start + "cp.async.bulk.wait_group.read 0;" + read_back), Events{Event::AsyncHazard});
  EXPECT_EQ(faults_of(start + "cp.async.bulk.wait_group 0;" + read_back), Events{});
  EXPECT_EQ(faults_of(start + "cp.async.bulk.wait_group 1; cp.async.wait_all;"), Events{Event::CopyInFlightAtExit});
}

TEST(BulkCopies, TensorCopiesMoveTheirBox) {
  const string load =
      "@%p0 cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [%g, {%t, %t}], [m];";
  const string body = init(1) + expect(512) + load + wait(0);
  Launch launch = test_launch();
  EXPECT_THROW(faults_of(body, launch), Unsupported);
  launch.box_bytes = 256;
  EXPECT_EQ(faults_of(body, launch), Events{Event::Deadlock});
  launch.boxes[{0, 0}] = 512;
  EXPECT_EQ(faults_of(body, launch), Events{});
}

TEST(Proxies, AnOrdinaryStoreNeedsAFence) {
  const string store =
      "@%p0 cp.async.bulk.global.shared::cta.bulk_group [%g], [s], 256; cp.async.bulk.commit_group; "
      "cp.async.bulk.wait_group 0;";
  const Launch lenient = launch_of(64, 1, kAllowAll);
  const Events unfenced{Event::MissingProxyFence};
  EXPECT_EQ(faults_of(kWrite + kFence + kBarrier + store), Events{});
  EXPECT_EQ(faults_of(kWrite + kBarrier + store, lenient), unfenced);
  EXPECT_EQ(faults_of(kFence + kWrite + kBarrier + store, lenient), unfenced);
  EXPECT_EQ(faults_of(kWrite + "fence.proxy.async.global;" + kBarrier + store, lenient), unfenced);
  EXPECT_EQ(faults_of(kWrite + kBarrier + kFence + store), unfenced);
  EXPECT_EQ(faults_of(kWrite + kBarrier + kFence + store, lenient), Events{});
  EXPECT_EQ(faults_of(kWrite + kFence + store), Events{Event::AsyncHazard});
}

TEST(Proxies, AReadBeforeAnOverwriteMayBeAllowed) {
  const string refill = init(1) + expect(256) + kBulkLoad + wait(0);
  EXPECT_EQ(faults_of(kReadFar + kFence + refill), Events{});
  EXPECT_EQ(faults_of(kReadFar + refill), Events{Event::MissingProxyFence});
  EXPECT_EQ(faults_of(kReadFar + refill, launch_of(64, 1, {.proxy_fence = true})), Events{});
}

std::vector<std::pair<uint32_t, uint32_t>> footprint(uint64_t swizzle, uint64_t start, uint64_t leading,
                                                     uint64_t stride, uint32_t extent, bool is_transposed) {
  std::vector<std::pair<uint32_t, uint32_t>> ranges;
  for (const Region region :
       matrix_footprint(swizzle << 62 | stride << 28 | leading << 12 | start >> 4, extent, is_transposed)) {
    ranges.emplace_back(region.begin, region.begin + region.bytes);
  }
  return ranges;
}

TEST(Wgmma, DescriptorsGiveTheFootprint) {
  using Ranges = std::vector<std::pair<uint32_t, uint32_t>>;
  EXPECT_EQ(footprint(0, 1024, 128, 256, 16, false), (Ranges{{1024, 1536}}));
  EXPECT_EQ(footprint(0, 0, 512, 128, 8, false), (Ranges{{0, 128}, {512, 640}}));
  EXPECT_EQ(footprint(3, 0, 16, 512, 16, false), (Ranges{{0, 256}, {512, 768}}));
  // The second 32 bytes of eight 128-byte rows: chunks 2 and 3, each XORed with its row.
  EXPECT_EQ(footprint(1, 32, 16, 1024, 8, false),
            (Ranges{{32, 64}, {160, 192}, {256, 288}, {384, 416}, {608, 640}, {736, 768}, {832, 864}, {960, 992}}));
  EXPECT_EQ(footprint(0, 0, 1024, 256, 16, true), (Ranges{{0, 128}, {256, 384}, {1024, 1152}, {1280, 1408}}));
  EXPECT_EQ(footprint(1, 0, 4096, 1024, 128, true), (Ranges{{0, 2048}, {4096, 6144}}));
}

// B is the first 256 bytes of `tile`, and %r6 is the thread's word among them.
const string kDescribe =
    R"(mov.u32 %r6, tile; bfe.u32 %r5, %r6, 4, 14; or.b32 %r5, %r5, 0x80000; mov.b64 %d1, {%r5, 16};
  and.b32 %r5, %t, 63; mad.lo.s32 %r6, %r5, 4, %r6; setp.lt.u32 %p3, %t, 64;)";
const string kFill = "@%p3 st.shared.u32 [%r6], %t;";
const string kProduct =
    "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%r0, %r1, %r2, %r3}, {%r4, %r4, %r4, %r4}, %d1, 1, 1, 1, 0;";
const string kMultiply = "wgmma.fence.sync.aligned;" + kProduct + "wgmma.commit_group.sync.aligned;";
const string kAwait = "wgmma.wait_group.sync.aligned 0;";

Events product_faults(const string& body, Allowances allowances = {}) {
  return faults_of(kDescribe + body, launch_of(128, 1, allowances));
}

TEST(Wgmma, ReadsThroughTheAsyncProxyUntilAwaited) {
  EXPECT_EQ(product_faults(kFill + kFence + kBarrier + kMultiply + kAwait + kBarrier + kFill), Events{});
  EXPECT_EQ(product_faults(kFill + kBarrier + kMultiply + kAwait), Events{Event::MissingProxyFence});
  EXPECT_EQ(product_faults(kFill + kFence + kMultiply + kAwait), Events{Event::AsyncHazard});
  EXPECT_EQ(product_faults(kMultiply + kBarrier + kFill + kAwait), Events{Event::AsyncHazard});
  EXPECT_EQ(product_faults(kMultiply + "wgmma.wait_group.sync.aligned 1;" + kBarrier + kFill),
            Events{Event::AsyncHazard});
  EXPECT_EQ(product_faults("wgmma.fence.sync.aligned;" + kProduct + kAwait + kBarrier + kFill),
            Events{Event::AsyncHazard});
}

TEST(Wgmma, OneWarpsWaitMayBeAllowedToCoverAll) {
  EXPECT_EQ(product_faults(kMultiply + kAwait + kFill), Events{Event::AsyncHazard});
  EXPECT_EQ(product_faults(kMultiply + kAwait + kFill, {.warpgroup_wait = true}), Events{});
}

TEST(Wgmma, HoldsItsRegisters) {
  const Events hazard{Event::RegisterHazard};
  EXPECT_EQ(product_faults(kMultiply + kMultiply + "mov.b32 %r5, %r0;" + kAwait + "st.global.u32 [%out], %r5;"),
            Events{});
  EXPECT_EQ(product_faults(kMultiply + "mov.b32 %r5, %r0; st.global.u32 [%out], %r5;" + kAwait), hazard);
  EXPECT_EQ(product_faults(kMultiply + "add.s32 %r4, %t, 1;" + kAwait), hazard);
  EXPECT_EQ(product_faults(kProduct), Events{Event::MissingWgmmaFence});
  EXPECT_EQ(product_faults(kMultiply + kAwait + "add.s32 %r1, %r1, 1;" + kProduct), Events{Event::MissingWgmmaFence});
}

TEST(Matrices, StoresAreChargedToTheLaneThatGives) {
  const string store =
      "mov.u32 %r1, s; mad.lo.s32 %r1, %t, 16, %r1; stmatrix.sync.aligned.m8n8.x1.shared.b16 [%r1], {%t};";
  EXPECT_EQ(faults_of(store + "ld.shared.u32 %r0, [%own];", launch_of(32)), Events{});
  EXPECT_EQ(faults_of(store + "ld.shared.u32 %r0, [%next];", launch_of(32)), Events{Event::Race});
}

const string kClusterSync = "barrier.cluster.arrive; barrier.cluster.wait;\n";
const string kRelaxedSync = "barrier.cluster.arrive.relaxed; barrier.cluster.wait;\n";
const string kReadPeer = "mapa.shared::cluster.u32 %r1, %own, %r7; ld.shared::cluster.u32 %r0, [%r1];\n";
const string kArriveAtPeer =
    "mapa.shared::cluster.u32 %r1, m, %r7; mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%r1];\n";

Events cluster_faults(const string& body, Allowances allowances = {}) {
  return faults_of(body, launch_of(32, 2, allowances));
}

TEST(Clusters, EachBlockHasItsOwnMemoryAndBarriers) {
  EXPECT_EQ(cluster_faults(kWrite + kClusterSync + kReadPeer + kClusterSync), Events{});
  EXPECT_EQ(cluster_faults(kClusterSync + kWrite + kBarrier + kReadPeer + kClusterSync), Events{Event::Race});
  EXPECT_EQ(cluster_faults(kWrite + kRelaxedSync + kReadPeer + kClusterSync), Events{Event::Race});
  EXPECT_EQ(cluster_faults("barrier.cluster.arrive;" + kWrite + "barrier.cluster.wait;" + kReadPeer + kClusterSync),
            Events{Event::Race});
  EXPECT_EQ(cluster_faults("barrier.cluster.wait;"), Events{Event::Deadlock});
  EXPECT_EQ(cluster_faults("barrier.cluster.arrive; barrier.cluster.arrive;"), Events{Event::BarrierMisuse});
}

TEST(Clusters, ThePeerMustBeThere) {
  EXPECT_EQ(cluster_faults(kRelaxedSync + kReadPeer + kRelaxedSync), Events{});
  EXPECT_EQ(cluster_faults(kClusterSync + kReadPeer), Events{Event::AbsentPeer});
  EXPECT_EQ(cluster_faults(kReadPeer + kClusterSync), Events{Event::AbsentPeer});
  EXPECT_EQ(cluster_faults(init(32) + kClusterSync + kArriveAtPeer + wait(0)), Events{});
  EXPECT_EQ(cluster_faults(init(32) + kClusterSync + kArriveAtPeer), Events{Event::AbsentPeer});
}

TEST(Clusters, ARelaxedBarrierPublishesOnlyFencedInits) {
  const string use = kRelaxedSync + kArriveAtPeer + wait(0);
  EXPECT_EQ(cluster_faults("@%p0 mbarrier.init.shared.b64 [m], 32; fence.mbarrier_init.release.cluster;" + use),
            Events{});
  EXPECT_EQ(cluster_faults(init(32) + use), Events{Event::MbarrierMisuse});
}

TEST(Clusters, ARemoteArrivalNeedsClusterScope) {
  const auto body = [](const string& scope) {
    return init(32) + kClusterSync + kWrite + "mapa.shared::cluster.u32 %r1, m, %r7; mbarrier.arrive" + scope +
           ".shared::cluster.b64 _, [%r1];" + wait(0) + kReadPeer + kClusterSync;
  };
  EXPECT_EQ(cluster_faults(body(".release.cluster")), Events{});
  EXPECT_EQ(cluster_faults(body("")), Events{Event::Race});
  EXPECT_EQ(cluster_faults(body(""), {.cluster_scope = true}), Events{});
}

TEST(Clusters, AMulticastWritesAndSignalsEveryReceiver) {
  const string start = init(1) + kClusterSync + expect(128);
  const string multicast = R"(and.pred %p3, %p0, %p2;
    @%p3 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [s], [%g], 128, [m], 3;)";
  const string read = "ld.shared.u32 %r0, [%own];";
  EXPECT_EQ(cluster_faults(start + multicast + wait(0) + read), Events{});
  EXPECT_EQ(cluster_faults(start + "@!%p2 " + read + multicast + wait(0)), Events{Event::AsyncHazard});
  EXPECT_EQ(cluster_faults(start + multicast + "@!%p2 ret;" + wait(0)), Events{Event::AbsentPeer});
}

TEST(Clusters, AsynchronousStoresCountTheirBytes) {
  const string send = R"(mapa.shared::cluster.u32 %r1, %own, %r7; mapa.shared::cluster.u32 %r2, m, %r7;
    st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [%r1], %t, [%r2];)";
  const string read = "ld.shared.u32 %r0, [%next];";
  EXPECT_EQ(cluster_faults(init(1) + kClusterSync + expect(128) + send + wait(0) + read), Events{});
  EXPECT_EQ(cluster_faults(init(1) + kClusterSync + expect(128) + send + kClusterSync + read + wait(0)),
            Events{Event::AsyncHazard});
}

}  // namespace
}  // namespace syncprove::oracle
