// `keeps_values` must accept what moves a value another way, and refuse each slip that a restructuring could make.
#include "restructure/sameness.h"

#include <gtest/gtest.h>

#include "ptx/parser.h"

namespace syncprove::test {
namespace {

using restructure::Correspondence;
using restructure::Traced;

/// Each of 64 threads starts with data in %a and %b and its slot in %own, and ends by storing %v.
std::unique_ptr<Traced> trace(const std::string& body) {
  const std::string text = R"(.version 8.0
.target sm_80
.address_size 64
.visible .entry k(.param .u64 data, .param .u32 n) {
.reg .pred %p; .reg .b32 %t, %n, %k, %a, %b, %v, %w, %own, %other, %side, %at; .reg .b64 %data;
.shared .align 4 .b8 s[512];
ld.param.u64 %data, [data]; ld.param.u32 %n, [n]; mov.u32 %t, %tid.x; mad.wide.u32 %data, %t, 8, %data;
ld.global.v2.u32 {%a, %b}, [%data]; mov.u32 %v, 0; mov.u32 %k, 0; mov.u32 %side, 0;
mov.u32 %own, s; xor.b32 %other, %t, 1; mad.lo.u32 %other, %other, 4, %own; mad.lo.u32 %own, %t, 4, %own;
)" + body + "\nst.global.u32 [%data], %v;\nret;\n}\n";
  const ptx::Program program(ptx::parse(text, "test"));
  return Traced::of({program.module(), *program.kernels()[0]}, {{.block = {{64, 1, 1}}}});
}

bool is_same(const std::string& old, const std::string& changed, const Correspondence& correspondence = {}) {
  return restructure::keeps_values(*trace(old), *trace(changed), correspondence);
}

std::string loop(const std::string& body, const std::string& trips = "%n") {
  return "top: " + body + " add.u32 %k, %k, 1; setp.lt.u32 %p, %k, " + trips + "; @%p bra top;";
}

const std::string kExchange = "st.shared.u32 [%own], %a; bar.sync 0; ld.shared.u32 %v, [%other];";

TEST(Sameness, ShuffleMustBringTheStoredValueFromItsLane) {
  EXPECT_TRUE(is_same(kExchange, "shfl.sync.bfly.b32 %v, %a, 1, 31, -1;"));
  EXPECT_FALSE(is_same(kExchange, "shfl.sync.bfly.b32 %v, %a, 2, 31, -1;"));
  EXPECT_FALSE(is_same(kExchange, "shfl.sync.bfly.b32 %v, %b, 1, 31, -1;"));
  EXPECT_FALSE(is_same(kExchange, "bar.sync 0; ld.shared.u32 %v, [%other];"));
}

TEST(Sameness, HalvesKeepTheirPlaceAndSign) {
  const std::string old = "st.shared.u32 [%own], %a; ld.shared.s16 %v, [%own+2];";
  EXPECT_TRUE(is_same(old, "shr.u32 %w, %a, 16; cvt.s32.s16 %v, %w;"));
  EXPECT_FALSE(is_same(old, "shr.u32 %w, %a, 16; cvt.u32.u16 %v, %w;"));
  EXPECT_FALSE(is_same(old, "cvt.s32.s16 %v, %a;"));
}

TEST(Sameness, StoreThatDataDecideKeepsItsCondition) {
  const std::string old =
      "st.shared.u32 [%own], %a; setp.lt.s32 %p, %a, %b; @%p st.shared.u32 [%own], %b; ld.shared.u32 %v, [%own];";
  EXPECT_TRUE(is_same(old, "mov.u32 %v, %a; setp.lt.s32 %p, %a, %b; @!%p bra done; mov.u32 %v, %b; done:"));
  EXPECT_FALSE(is_same(old, "mov.u32 %v, %a; setp.lt.s32 %p, %a, %b; @!%p mov.u32 %v, %b;"));
  EXPECT_FALSE(is_same(old, "mov.u32 %v, %b;"));
}

TEST(Sameness, LoadAtAnUnknownPlaceNeedsEveryStore) {
  const std::string load =
      "and.b32 %at, %b, 252; mov.u32 %w, s; add.u32 %at, %at, %w; bar.sync 0; ld.shared.u32 %v, [%at];";
  EXPECT_TRUE(
      is_same("st.shared.u32 [%own], %b; st.shared.u32 [%own], %a;" + load, "st.shared.u32 [%own], %a;" + load));
  EXPECT_FALSE(is_same("st.shared.u32 [%own], %a;" + load, "st.shared.u32 [%other], %a;" + load));
}

TEST(Sameness, DifferenceThatShowsOnlyInALaterTripIsFound) {
  const std::string old = loop(kExchange + "bar.sync 0; add.u32 %a, %v, %b;");
  EXPECT_TRUE(is_same(old, loop("shfl.sync.bfly.b32 %v, %a, 1, 31, -1; add.u32 %a, %v, %b;")));
  EXPECT_FALSE(is_same(old, "mov.u32 %w, %a;" + loop("shfl.sync.bfly.b32 %v, %w, 1, 31, -1; add.u32 %a, %v, %b;")));
  const std::string chain = "mov.u32 %w, 0; mov.u32 %at, 0;";
  EXPECT_FALSE(is_same(chain + loop("mov.u32 %v, %w; mov.u32 %w, %at; mov.u32 %at, %a;"),
                       chain + loop("mov.u32 %v, %w; mov.u32 %w, %at; mov.u32 %at, %b;")));
  EXPECT_FALSE(is_same(old, loop(kExchange + "bar.sync 0; add.u32 %a, %v, %b;", "%t")));
}

TEST(Sameness, CopiesMaySwapOnlyIfNothingOutlivesATrip) {
  const std::string turn = "xor.b32 %side, %side, 256; add.u32 %at, %own, %side; add.u32 %w, %other, %side;";
  const std::string use = "xor.b32 %a, %a, %v;", after = "ld.shared.u32 %v, [%own];";
  const std::string old = loop(kExchange + use),
                    swapped = loop(turn + "st.shared.u32 [%at], %a; bar.sync 0; ld.shared.u32 %v, [%w];" + use);
  const Correspondence sides{.switches = {{"%side", 256}}};
  EXPECT_TRUE(is_same(old, swapped, sides));
  EXPECT_FALSE(is_same(old + after, swapped + after, sides));
}

TEST(Sameness, UnrolledLoopMakesEveryTrip) {
  const std::string step = "mad.lo.u32 %v, %v, %a, %b;", old = loop(step, "3");
  const Correspondence unrolled{.unrolled = {trace(old)->trace.entries.begin()->first}};
  EXPECT_TRUE(is_same(old, step + step + step, unrolled));
  EXPECT_FALSE(is_same(old, step + step, unrolled));
}

TEST(Sameness, OnlyThreadsWithNothingToDoMayExit) {
  const std::string store = "setp.ge.u32 %p, %t, 32; @%p ret;";
  EXPECT_TRUE(is_same("add.u32 %v, %a, %b;" + store, store + "add.u32 %v, %a, %b;"));
  EXPECT_FALSE(is_same("add.u32 %v, %a, %b;", store + "add.u32 %v, %a, %b;"));
}

TEST(Sameness, GlobalLoadMayNotPassAStore) {
  const std::string store = "st.global.u32 [%data+4], %a;", load = "ld.global.u32 %v, [%data+12];";
  EXPECT_FALSE(is_same(store + "bar.sync 0;" + load, store + load + "bar.sync 0;"));
  EXPECT_FALSE(is_same(store + load, load + store));
}

}  // namespace
}  // namespace syncprove::test
