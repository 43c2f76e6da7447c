#include "roles/protocol.h"

#include <gtest/gtest.h>

#include "domain/algebra.h"

namespace syncprove::roles {
namespace {

LaneMask warp(unsigned index, uint32_t lanes = ~0U) {
  LaneMask mask;
  mask.set_warp(index, lanes);
  return mask;
}

TEST(Mbarrier, PhaseEndsWithItsLastArrivalAndItsLastByte) {
  domain::Algebra algebra(32);
  Phase phase{3, 3, false, algebra.zero()};
  ASSERT_TRUE(phase.arrive(2));
  EXPECT_FALSE(phase.is_due(algebra.zero()));
  ASSERT_TRUE(phase.arrive(1));
  EXPECT_FALSE(phase.is_due(algebra.constant(16)));
  EXPECT_FALSE(phase.is_due(algebra.constant(-16)));
  EXPECT_FALSE(phase.is_due(algebra.fresh_symbol({{0, 16}})));
  EXPECT_TRUE(phase.is_due(algebra.zero()));
}

TEST(Mbarrier, RefusesMoreArrivalsThanItsPhaseTakes) {
  Phase phase{32, 8};
  EXPECT_FALSE(phase.arrive(9));
  EXPECT_EQ(phase.pending, 8);
}

TEST(Mbarrier, WaitPassesOnlyForThePhaseBeforeThePresentOne) {
  domain::Algebra algebra(32);
  Phase phase{2, 0, false, algebra.zero()};
  for (const bool parity : {false, true, false}) {
    EXPECT_FALSE(phase.has_left(parity));
    EXPECT_TRUE(phase.has_left(!parity));
    phase.begin_next(algebra.zero());
    EXPECT_EQ(phase.pending, 2);
  }
}

TEST(Mbarrier, CellNeverEndsAPhase) {
  domain::Algebra algebra(32);
  const Phase cell{.bytes = algebra.zero(), .use = Phase::Use::Set};
  EXPECT_FALSE(cell.is_due(algebra.zero()));
}

TEST(NamedBarrier, CountsWholeWarps) {
  Round round{96};
  EXPECT_EQ(round.join(warp(0, 1), 96, true), Round::Joined::Once);
  EXPECT_EQ(round.join(warp(2), 96, false), Round::Joined::Once);
  EXPECT_EQ(round.counted(), 64);
}

TEST(NamedBarrier, WarpThatArrivesAndThenWaitsCountsTwice) {
  Round round{96};
  ASSERT_EQ(round.join(warp(1), 96, false), Round::Joined::Once);
  EXPECT_EQ(round.join(warp(1), 96, false), Round::Joined::Again);
  EXPECT_EQ(round.join(warp(1), 96, true), Round::Joined::Twice);
  EXPECT_EQ(round.counted(), 64);
  EXPECT_EQ(round.join(warp(1), 96, true), Round::Joined::Again);
}

TEST(NamedBarrier, RefusesAnotherCount) {
  Round round{64};
  EXPECT_EQ(round.join(warp(0), 96, true), Round::Joined::OtherCount);
  EXPECT_EQ(round.counted(), 0);
}

}  // namespace
}  // namespace syncprove::roles
