#include "edit/selection.h"

#include "samples.h"

namespace syncprove::test {
namespace {

using edit::BarrierOption;
using ordering::BarrierForm;
using ordering::Clause;
using Forms = std::vector<BarrierForm>;

struct Problem {
  std::vector<BarrierOption> options;
  std::vector<Clause> clauses;

  bool is_solved_by(const Forms& forms) const {
    for (size_t barrier = 0; barrier < forms.size(); ++barrier) {
      if (forms[barrier] == BarrierForm::Warp && !options[barrier].can_narrow) return false;
    }
    return std::all_of(clauses.begin(), clauses.end(), [&](const Clause& clause) {
      return std::any_of(clause.barriers.begin(), clause.barriers.end(),
                         [&](uint32_t barrier) { return forms[barrier] >= clause.form; });
    });
  }

  /// Block barriers count first; warp barriers only break ties.
  std::array<uint64_t, 2> price_of(const Forms& forms) const {
    std::array<uint64_t, 2> price{};
    for (size_t barrier = 0; barrier < forms.size(); ++barrier) {
      if (forms[barrier] != BarrierForm::None)
        price[forms[barrier] == BarrierForm::Block ? 0 : 1] += options[barrier].weight;
    }
    return price;
  }

  std::array<uint64_t, 2> lowest_price(Forms& forms, size_t next = 0) const {
    std::array<uint64_t, 2> lowest{UINT64_MAX, UINT64_MAX};
    if (next == forms.size()) return is_solved_by(forms) ? price_of(forms) : lowest;
    for (const BarrierForm form : {BarrierForm::None, BarrierForm::Warp, BarrierForm::Block}) {
      forms[next] = form;
      lowest = std::min(lowest, lowest_price(forms, next + 1));
    }
    return lowest;
  }
};

Problem random_problem(Random& random, int64_t barriers, int64_t clauses) {
  Problem problem{std::vector<BarrierOption>(barriers), std::vector<Clause>(clauses)};
  for (BarrierOption& option : problem.options) option = {random.pick(std::array{1U, 1U, 2U, 8U}), !random.one_in(4)};
  for (Clause& clause : problem.clauses) {
    for (int64_t size = random.between(1, 4); size > 0; --size)
      clause.barriers.push_back(random.between(0, barriers - 1));
    std::sort(clause.barriers.begin(), clause.barriers.end());
    clause.barriers.erase(std::unique(clause.barriers.begin(), clause.barriers.end()), clause.barriers.end());
    clause.form = random.one_in(2) ? BarrierForm::Warp : BarrierForm::Block;
  }
  return problem;
}

TEST(SelectBarriers, FindsTheCheapestSetOnSmallProblems) {
  Random random;
  for (int round = 0; round < 400; ++round) {
    const Problem problem = random_problem(random, 6, random.between(0, 8));
    Forms forms = edit::select_barriers(problem.options, problem.clauses);
    ASSERT_TRUE(problem.is_solved_by(forms)) << "round " << round;
    const auto price = problem.price_of(forms);
    ASSERT_EQ(price, problem.lowest_price(forms)) << "round " << round;
  }
}

TEST(SelectBarriers, LeavesNoBarrierToSpareWhenTheSearchIsCutShort) {
  Random random;
  const Problem problem = random_problem(random, 150, 200);
  const Forms forms = edit::select_barriers(problem.options, problem.clauses);
  ASSERT_TRUE(problem.is_solved_by(forms));
  for (size_t barrier = 0; barrier < forms.size(); ++barrier) {
    for (const BarrierForm form : {BarrierForm::None, BarrierForm::Warp}) {
      Forms weaker = forms;
      weaker[barrier] = form;
      EXPECT_TRUE(form >= forms[barrier] || !problem.is_solved_by(weaker)) << "barrier " << barrier;
    }
  }
}

TEST(SelectBarriers, KeepsTwoOuterBarriersToClearOneInALoop) {
  EXPECT_EQ(edit::select_barriers({{1}, {8}, {1}}, {{{0, 1}}, {{1, 2}}}),
            (Forms{BarrierForm::Block, BarrierForm::None, BarrierForm::Block}));
}

}  // namespace
}  // namespace syncprove::test
