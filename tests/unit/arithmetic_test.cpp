// Machine arithmetic on abstract values against ir::evaluate. A formula over two unknown registers is computed once
// abstractly; then, for each pair of numbers, the result must be congruent to the machine's and lie in its own range.
#include "domain/arithmetic.h"

#include <fmt/core.h>

#include "assignment.h"
#include "domain/substitution.h"
#include "samples.h"

namespace syncprove::test {
namespace {

using domain::Range;
using domain::Value;
using ir::Op;

constexpr unsigned kLanes = 2;
constexpr uint8_t kNarrow = 4;

class Formula {
 public:
  using Node = size_t;
  static constexpr Node kX = 0, kY = 1;

  /// An `index_width` of 32 or 64 lets the arithmetic assume that the registers do not overflow.
  explicit Formula(uint8_t width, uint8_t index_width = 255, Range range = {}) : range_(range) {
    for (const char* name : {"x", "y"}) {
      const Value symbol =
          algebra_.fresh_symbol({range.meet(Range::of_width(width)), domain::Level::Block, {}, index_width});
      steps_.push_back({{Op::Parameter, width}, {}, symbol, name});
    }
  }

  bool assumed_no_overflow() const { return took_fit_; }
  uint8_t width(Node node) const { return steps_[node].operation.width; }
  Value value(Node node) const { return steps_[node].value; }

  Node constant(int64_t number, uint8_t width) { return constant(number, number, width); }
  Node constant(int64_t first, int64_t second, uint8_t width) {
    const domain::Lanes lanes =
        algebra_.pool().generate([&](unsigned lane) { return ir::wrap(lane == 0 ? first : second, width); });
    const std::string text = lanes.is_uniform() ? std::to_string(lanes[0]) : fmt::format("<{} {}>", lanes[0], lanes[1]);
    steps_.push_back({{Op::Constant, width}, {}, algebra_.constant(lanes), text});
    return steps_.size() - 1;
  }

  Node apply(Op op, const std::vector<Node>& operands, uint8_t to = 0) {
    const bool compares = op == Op::Eq || op == Op::SLt || op == Op::ULt;
    const ir::Operation operation{op,
                                  compares  ? uint8_t{1}
                                  : to != 0 ? to
                                            : width(operands.back()),
                                  width(operands[0])};
    std::vector<Value> values;
    std::string text = fmt::format("({}{}", ir::op_name(op), operation.width);
    for (const Node operand : operands) {
      values.push_back(value(operand));
      text += " " + steps_[operand].text;
    }
    steps_.push_back({operation, operands, arithmetic_.apply(operation, values), text + ")"});
    return steps_.size() - 1;
  }

  /// Compares every step from `first` on, for each pair of the numbers.
  testing::AssertionResult is_exact(const std::vector<int64_t>& numbers, Node first = 0) {
    for (const int64_t x : numbers) {
      for (const int64_t y : numbers) {
        if (!contains(range_, x) || !contains(range_, y)) continue;
        for (unsigned lane = 0; lane < kLanes; ++lane) {
          const Assignment assignment{lane, {{value(kX), x}, {value(kY), y}}};
          const std::vector<int64_t> machine = run(x, y, lane);
          for (Node node = first; node < machine.size(); ++node) {
            if (const char* flaw = flaw_of(node, assignment(value(node)), machine[node], lane))
              return failure(node, flaw, x, y, lane, machine[node]);
          }
        }
      }
    }
    return testing::AssertionSuccess();
  }

  /// The same through the product's own Substitution, which simplifies all over again. x goes first, and then y.
  testing::AssertionResult survives_substitution(int64_t x, int64_t y) {
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      const std::vector<int64_t> machine = run(x, y, lane);
      for (Node node = 0; node < machine.size(); ++node) {
        const Value partly = substitute(algebra_, value(node), value(kX)->atom(), algebra_.constant(x));
        const Value result = substitute(algebra_, partly, value(kY)->atom(), algebra_.constant(y));
        if (result->is_concrete() && ir::wrap(result->constant[lane], width(node)) != machine[node])
          return failure(node, "differs once substituted", x, y, lane, machine[node]);
      }
    }
    return testing::AssertionSuccess();
  }

 private:
  struct Step {
    ir::Operation operation;
    std::vector<Node> operands;
    Value value;
    std::string text;
  };

  /// Stops at the first unspecified result.
  std::vector<int64_t> run(int64_t x, int64_t y, unsigned lane) const {
    std::vector<int64_t> results{x, y};
    results.reserve(steps_.size());
    for (const Step& step : std::span(steps_).subspan(2)) {
      std::array<int64_t, 3> operands{};
      for (size_t i = 0; i < step.operands.size(); ++i) operands[i] = results[step.operands[i]];
      const auto result = step.operands.empty()
                              ? step.value->constant[lane]
                              : ir::evaluate(step.operation, std::span(operands).first(step.operands.size()));
      if (!result) break;
      results.push_back(*result);
    }
    return results;
  }

  const char* flaw_of(Node node, std::optional<Wide> number, int64_t expected, unsigned lane) const {
    // The algebra stands a new symbol in for what grows too large, which claims nothing.
    if (!number) return nullptr;
    if (ir::wrap(*number, width(node)) != expected || (width(node) == 1 && *number != expected)) return "differs";
    if (!contains(value(node)->range, *number) || !contains(value(node)->range_in(lane), *number))
      return "leaves its range";
    return nullptr;
  }

  testing::AssertionResult failure(Node node, const char* flaw, int64_t x, int64_t y, unsigned lane,
                                   int64_t expected) const {
    return testing::AssertionFailure() << fmt::format("{} {} for x = {}, y = {} in lane {}; the machine gives {}",
                                                      steps_[node].text, flaw, x, y, lane, expected);
  }

  Range range_;
  domain::Algebra algebra_{kLanes};
  bool took_fit_ = false;
  domain::Arithmetic arithmetic_{algebra_, [](Value) { return false; },
                                 [this](const domain::Fit&) { return took_fit_ = true; }};
  std::vector<Step> steps_;
};

using Node = Formula::Node;

/// Adds one operation on earlier results, preferring the latest, as compiled index arithmetic does.
Node grow(Formula& formula, Random& random, const std::vector<Node>& pool, const std::vector<int64_t>& constants) {
  const uint8_t width = formula.width(Formula::kX);
  const auto known = [&] {
    const int64_t number = random.one_in(2) ? random.between(0, 7) : random.pick(constants);
    return formula.constant(number, random.one_in(4) ? random.pick(constants) : number, width);
  };
  const auto any = [&] { return random.one_in(2) ? known() : random.pick(pool); };
  const auto condition = [&] {
    return formula.apply(random.pick(std::array{Op::Eq, Op::SLt, Op::ULt}), {random.pick(pool), any()});
  };
  const Node a = random.one_in(3) ? random.pick(pool) : pool.back();
  const Op extend = random.one_in(2) ? Op::ZExt : Op::SExt;
  switch (random.between(0, 9)) {
    case 0: return formula.apply(Op::Select, {condition(), a, any()});
    case 1: {
      const Op connective = random.pick(std::array{Op::And, Op::Or, Op::Xor, Op::Eq});
      return formula.apply(extend, {formula.apply(connective, {condition(), condition()})}, width);
    }
    case 2: return formula.apply(extend, {formula.apply(Op::Trunc, {a}, random.one_in(4) ? 1 : width / 2)}, width);
    case 3:
    case 4: return formula.apply(random.pick(std::array{Op::Add, Op::Sub, Op::Mul}), {a, any()});
    default: {
      const auto op = static_cast<Op>(random.between(0, static_cast<int>(Op::UMax)));
      return random.one_in(6) ? formula.apply(op, {known(), a}) : formula.apply(op, {a, any()});
    }
  }
}

void build_at_random(Formula& formula, Random& random, const std::vector<int64_t>& constants) {
  std::vector<Node> pool{Formula::kY, Formula::kX};
  for (int64_t steps = random.between(2, 5); steps > 0; --steps) pool.push_back(grow(formula, random, pool, constants));
}

std::vector<int64_t> sample(Random& random, const std::vector<int64_t>& numbers, size_t count) {
  std::vector<int64_t> chosen(count);
  for (int64_t& number : chosen) number = random.pick(numbers);
  return chosen;
}

TEST(Arithmetic, EachBinaryOperationIsExactAtFourBits) {
  const std::vector<int64_t> numbers = all_values(kNarrow);
  for (const ir::Operation operation : binary_operations(kNarrow)) {
    for (const int64_t number : numbers) {
      Formula formula(kNarrow);
      // The difference is only congruent to its register, and the multiple has known low bits.
      const Node difference = formula.apply(Op::Sub, {Formula::kX, Formula::kY});
      const Node multiple = formula.apply(Op::Mul, {Formula::kX, formula.constant(4, kNarrow)});
      const Node known = formula.constant(number, kNarrow), per_lane = formula.constant(number, 3, kNarrow);
      for (const Node unknown : {Formula::kX, difference, multiple}) {
        formula.apply(operation.op, {unknown, known});
        formula.apply(operation.op, {unknown, per_lane});
      }
      formula.apply(operation.op, {known, Formula::kX});
      ASSERT_TRUE(formula.is_exact(numbers, per_lane));
      ASSERT_FALSE(formula.assumed_no_overflow());
    }
    Formula formula(kNarrow);
    formula.apply(operation.op, {Formula::kX, Formula::kY});
    formula.apply(operation.op, {Formula::kX, Formula::kX});
    ASSERT_TRUE(formula.is_exact(numbers));
  }
}

TEST(Arithmetic, ConversionsAndBitCountsAreExactAtFourBits) {
  Formula formula(kNarrow);
  for (const Node operand : {Formula::kX, formula.apply(Op::Mul, {Formula::kX, Formula::kY})}) {
    for (const Op op : {Op::PopCount, Op::LeadingZeros, Op::BitReverse}) formula.apply(op, {operand});
    for (const uint8_t width : {1, 2, 3}) formula.apply(Op::Trunc, {operand}, width);
    for (const uint8_t width : {5, 32, 64}) {
      for (const Op op : {Op::ZExt, Op::SExt}) formula.apply(op, {operand}, width);
    }
  }
  EXPECT_TRUE(formula.is_exact(all_values(kNarrow)));
}

TEST(Arithmetic, CompoundFormulasAreExactAtFourBits) {
  Random random;
  const std::vector<int64_t> numbers = all_values(kNarrow);
  for (int round = 0; round < 500; ++round) {
    Formula formula(kNarrow, 255, round % 2 == 0 ? Range() : Range{random.between(-3, 0), random.between(1, 7)});
    build_at_random(formula, random, numbers);
    ASSERT_FALSE(formula.assumed_no_overflow());
    ASSERT_TRUE(formula.is_exact(numbers));
  }
}

TEST(Arithmetic, SubstitutionKeepsTheMeaning) {
  Random random;
  const std::vector<int64_t> numbers = all_values(kNarrow);
  for (int round = 0; round < 500; ++round) {
    Formula formula(kNarrow);
    build_at_random(formula, random, numbers);
    for (const int64_t x : sample(random, numbers, 4))
      ASSERT_TRUE(formula.survives_substitution(x, random.pick(numbers)));
  }
}

class AtFullWidth : public testing::TestWithParam<int> {
 protected:
  const uint8_t width_ = GetParam();
  const std::vector<int64_t> edges_ = edge_values(width_);
  Random random_;
};

TEST_P(AtFullWidth, EachBinaryOperationIsExactOnData) {
  for (const ir::Operation operation : binary_operations(width_)) {
    Formula registers(width_);
    registers.apply(operation.op, {Formula::kX, Formula::kY});
    ASSERT_TRUE(registers.is_exact(edges_, 2));
    for (const int64_t number : edges_) {
      Formula formula(width_);
      const Node known = formula.constant(number, width_);
      formula.apply(operation.op, {Formula::kX, known});
      formula.apply(operation.op, {formula.apply(Op::Add, {Formula::kX, Formula::kY}), known});
      ASSERT_FALSE(formula.assumed_no_overflow());
      ASSERT_TRUE(formula.is_exact(sample(random_, edges_, 5)));
    }
  }
}

TEST_P(AtFullWidth, CompoundFormulasAreExactUnlessTheyAssumeNoOverflow) {
  constexpr int kRounds = 1500;
  int exact = 0;
  for (int round = 0; round < kRounds; ++round) {
    Formula formula(width_, round % 2 == 0 ? width_ : 255, round % 3 == 0 ? Range{0, INT32_MAX} : Range());
    build_at_random(formula, random_, edges_);
    if (formula.assumed_no_overflow()) continue;
    ++exact;
    ASSERT_TRUE(formula.is_exact(sample(random_, edges_, 5)));
  }
  EXPECT_GT(exact, kRounds / 2);
}

INSTANTIATE_TEST_SUITE_P(Arithmetic, AtFullWidth, testing::Values(32, 64), testing::PrintToStringParamName());

TEST(Arithmetic, OnlyIndexArithmeticIsAssumedNotToOverflow) {
  for (const bool is_index : {false, true}) {
    Formula formula(32, is_index ? 32 : 255);
    const Node next = formula.apply(Op::Add, {Formula::kX, formula.constant(1, 32)});
    EXPECT_FALSE(formula.assumed_no_overflow());
    const Node grows = formula.apply(Op::SLt, {Formula::kX, next});
    EXPECT_EQ(formula.assumed_no_overflow(), is_index);
    EXPECT_EQ(formula.value(grows)->is(1), is_index);
  }
}

TEST(Arithmetic, ASixtyFourBitProductOfNaturalsMayBeNegative) {
  Formula formula(64, 255, {0, int64_t{1} << 40});
  formula.apply(Op::And, {formula.apply(Op::Mul, {Formula::kX, Formula::kY}),
                          formula.apply(Op::Sub, {Formula::kX, Formula::kY})});
  EXPECT_TRUE(formula.is_exact({int64_t{1} << 31, (int64_t{1} << 32) + 1}));
}

}  // namespace
}  // namespace syncprove::test
