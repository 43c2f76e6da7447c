#include "fuzz/shrink.h"

#include <fmt/format.h>

#include <algorithm>

namespace syncprove::fuzz {
namespace {

constexpr size_t kCandidatesPerModule = 12;

/// Lists the kernels that are one step simpler, by making each change in place, taking a copy and undoing it.
class Simplifier {
 public:
  explicit Simplifier(Kernel kernel) : kernel_(std::move(kernel)) {}

  std::vector<Kernel> candidates() && {
    std::vector<Block*> roots{&kernel_.body};
    for (const int function : uses_of(kernel_).functions) roots.push_back(&kernel_.functions[function]);
    for (Block* root : roots) remove_statements(*root);
    for (Block* root : roots) simplify_operands(*root);
    return std::move(candidates_);
  }

 private:
  template <typename Part>
  void offer(Part& part, Part simpler) {
    std::swap(part, simpler);
    candidates_.push_back(kernel_);
    std::swap(part, simpler);
  }

  void offer_splice(Block& block, size_t begin, size_t count, const Block& replacement) {
    Block simpler = block;
    simpler.insert(simpler.erase(simpler.begin() + begin, simpler.begin() + begin + count), replacement.begin(),
                   replacement.end());
    offer(block, std::move(simpler));
  }

  void remove_statements(Block& block) {
    for (size_t count = block.size(); count > 0; count /= 2) {
      for (size_t begin = 0; begin + count <= block.size(); begin += count) offer_splice(block, begin, count, {});
    }
    for (size_t i = 0; i < block.size(); ++i) {
      for (Block* arm : {&block[i].body, &block[i].otherwise}) {
        if (arm->empty()) continue;
        offer_splice(block, i, 1, *arm);
        remove_statements(*arm);
      }
    }
  }

  void simplify_operands(Block& block) {
    for (Statement& statement : block) {
      if (statement.kind == Statement::Kind::Loop) {
        simplify_bounds(statement);
      } else {
        for (Expr& value : statement.values) simplify(value);
      }
      for (Place& place : statement.places) {
        simplify(place.index);
        if (place.addressing != Addressing::Narrow) offer(place.addressing, Addressing::Narrow);
        if (place.alternative == place.array) continue;
        offer(place.alternative, place.array);
        simplify(place.condition);
      }
      simplify_operands(statement.body);
      simplify_operands(statement.otherwise);
    }
  }

  /// Keeps the test on the counter and its step, since endless loops are slow to reject.
  void simplify_bounds(Statement& loop) {
    simplify(loop.values[0]);
    for (Expr& side : loop.values[1].operands) {
      if (side.op != Op::Variable || side.value != loop.target) simplify(side);
    }
  }

  /// Leaves constants alone, so that no divisor becomes zero.
  void simplify(Expr& expr) {
    if (expr.op == Op::Constant) return;
    offer(expr, Expr(1));
    for (const Expr& operand : std::vector(expr.operands)) offer(expr, operand);
    for (Expr& operand : expr.operands) simplify(operand);
  }

  Kernel kernel_;
  std::vector<Kernel> candidates_;
};

}  // namespace

Kernel shrink(Kernel kernel, const FailureTest& still_fails) {
  const std::string name = kernel.name;
  std::vector<Kernel> candidates = Simplifier(kernel).candidates();
  // After a success the search goes on from the same position, since the candidates before it have just failed.
  for (size_t position = 0, rejected = 0; rejected < candidates.size();) {
    if (position >= candidates.size()) position = 0;
    const auto group =
        std::span(candidates).subspan(position, std::min(kCandidatesPerModule, candidates.size() - position));
    for (size_t i = 0; i < group.size(); ++i) group[i].name = fmt::format("{}_{:02}", name, i);
    const std::vector<bool> fails = still_fails(group);
    const size_t first = std::find(fails.begin(), fails.end(), true) - fails.begin();
    position += first;
    rejected += first;
    if (first == group.size()) continue;
    kernel = group[first];
    candidates = Simplifier(kernel).candidates();
    rejected = 0;
  }
  kernel.name = name;
  return kernel;
}

}  // namespace syncprove::fuzz
