// The fold from obligations to verdicts, and the verifier of the IR that they are about.
#include "check/verdict.h"

#include <gtest/gtest.h>

#include "check/obligation.h"
#include "ir/passes.h"
#include "ptx/parser.h"
#include "ptx/program.h"

namespace syncprove::test {
namespace {

using check::Obligation;
using check::Property;
using check::Status;
using check::Verdict;

constexpr ir::Shape kOneWarp{{32, 1, 1}}, kTwoWarps{{64, 1, 1}};

Obligation covered(ir::Shape shape) {
  return {.subject = check::Coverage{}, .status = Status::Discharged, .shape = shape};
}

check::Verdicts with_doubt(Status status, Property property, bool is_echo = false) {
  const Obligation doubt{.subject = check::Feasibility{}, .status = status, .property = property, .is_echo = is_echo};
  return check::fold(std::vector{covered(kOneWarp), doubt}, std::vector{kOneWarp});
}

TEST(Fold, StartsFromUnproved) {
  EXPECT_EQ(check::fold({}, {}).shared, Verdict::Unproved);
  EXPECT_EQ(check::fold({}, std::vector{kOneWarp}).shared, Verdict::Unproved);
}

TEST(Fold, NeedsEveryShapeCovered) {
  const std::vector shapes{kOneWarp, kTwoWarps};
  EXPECT_EQ(check::fold(std::vector{covered(kOneWarp)}, shapes).shared, Verdict::Unproved);
  EXPECT_EQ(check::fold(std::vector{covered(kOneWarp), covered(kTwoWarps)}, shapes).shared, Verdict::Proved);
}

TEST(Fold, TakesTheWorstStatus) {
  EXPECT_EQ(with_doubt(Status::Assumed, Property::Shared).shared, Verdict::Proved);
  EXPECT_EQ(with_doubt(Status::Open, Property::Shared).shared, Verdict::Unproved);
  EXPECT_EQ(with_doubt(Status::Open, Property::Shared, true).shared, Verdict::Unproved);
  EXPECT_EQ(with_doubt(Status::Refuted, Property::Shared).shared, Verdict::Faulty);
}

TEST(Fold, KeepsThePropertiesApart) {
  const check::Verdicts open = with_doubt(Status::Open, Property::Global),
                        refuted = with_doubt(Status::Refuted, Property::Global);
  EXPECT_EQ(std::pair(open.shared, open.global), std::pair(Verdict::Proved, Verdict::Unproved));
  EXPECT_EQ(std::pair(refuted.shared, refuted.overall()), std::pair(Verdict::Proved, Verdict::Faulty));
}

ir::Kernel sample_kernel() {
  const ptx::Program program(
      ptx::parse(".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry k() {\n.reg .b32 %t, %at;\n"
                 "mov.u32 %t, %tid.x;\nshl.b32 %at, %t, 2;\nst.shared.u32 [%at], %t;\nret;\n}\n",
                 "a.ptx"));
  return program.lower(*program.kernels()[0]);
}

TEST(Verifier, RefusesAUseBeforeItsDefinition) {
  ir::Kernel kernel = sample_kernel();
  EXPECT_NO_THROW(ir::verify(kernel));
  std::ranges::reverse(kernel.blocks[0].body);
  EXPECT_ANY_THROW(ir::verify(kernel));
}

TEST(Verifier, RefusesAnEdgeThatOnlyOneEndKnows) {
  ir::Kernel kernel = sample_kernel();
  kernel.blocks[0].exit = ir::Block::Exit::Jump;
  kernel.blocks[0].successors = {0};
  EXPECT_ANY_THROW(ir::verify(kernel));
}

}  // namespace
}  // namespace syncprove::test
