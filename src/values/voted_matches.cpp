// `match.any` as libraries make it of ballots, a bit of the label at a time:
//
//   votes = ballot(bit);  peers &= bit ? votes : ~votes;
#include "values/evaluator.h"

namespace syncprove::values {
namespace {

constexpr int64_t kMaxVotedLabel = 1 << 12;

}  // namespace

Value Evaluator::match_by_votes(const Group& group, ir::ValueId id) {
  const ir::Instruction& step = kernel_[id];
  const auto operand = [&](size_t i) { return value_of(group, step.operands[i]); };
  // Only then does the complement of a ballot name no lane that is not there.
  const auto of_whole_warps = [&](Value mask, Definition::Kind kind) {
    const Definition* source = context_.transfers->definition_of(mask->atom());
    const bool is_whole = source != nullptr && source->kind == kind &&
                          context_.lanes(group).where([&](unsigned lane) { return source->lanes[lane] != -1; }).empty();
    return is_whole ? source : nullptr;
  };
  Value label = nullptr;
  const Definition* first = nullptr;
  if (step.op == ir::Op::Select) {
    const size_t side = of_whole_warps(operand(1), Definition::Kind::Voted) != nullptr ? 1 : 2;
    first = of_whole_warps(operand(side), Definition::Kind::Voted);
    if (first != nullptr && algebra_.add(operand(1), operand(2))->is(-1) &&
        first->operands[0] == (side == 1 ? operand(0) : algebra_.negate(operand(0))))
      label = first->operands[0];
  } else if (step.op == ir::Op::And) {
    first = of_whole_warps(operand(0), Definition::Kind::Matched);
    const Definition* second = of_whole_warps(operand(1), Definition::Kind::Matched);
    if (first != nullptr && second != nullptr && first->operands[0]->range.within({0, kMaxVotedLabel}) &&
        second->operands[0]->range.within({0, kMaxVotedLabel}))
      label = algebra_.add_multiple(first->operands[0], second->operands[0], {first->operands[0]->range.high + 1});
  }
  if (label == nullptr) return nullptr;
  return equal_values_.define(unknown(32, Level::Thread), {Definition::Kind::Matched, id, {label}, first->lanes});
}

}  // namespace syncprove::values
