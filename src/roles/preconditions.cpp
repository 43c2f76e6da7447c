// What the user, or a record of launches, says of the inputs.

#include "ir/passes.h"
#include "roles/scheduler.h"

namespace syncprove::roles {

void Scheduler::place_in_grid(ir::ValueId precondition) {
  const auto is_a = [&](ir::ValueId id, ir::Builtin which) {
    return kernel_[id].op == ir::Op::Builtin && static_cast<ir::Builtin>(kernel_[id].detail) == which &&
           context_.slice.contains(id);
  };
  const std::vector<bool> is_read = ir::backward_slice(kernel_, {precondition});
  values::Group group = strand().group;
  for (ir::ValueId size = 0; size < is_read.size(); ++size) {
    if (!is_read[size] || !is_a(size, ir::Builtin::GridSize)) continue;
    for (ir::ValueId index = 0; index < is_read.size(); ++index) {
      if (!is_a(index, ir::Builtin::BlockIndex) || kernel_[index].index != kernel_[size].index) continue;
      evaluator_.recompute(group, index);
      const Value inside = algebra_.less(evaluator_.value_of(group, index), operand(size));
      if (!inside->is_concrete()) decider_.assume(state_, inside);
      break;
    }
  }
}

Scheduler::Step Scheduler::assume(ir::ValueId id) {
  const ir::ValueId tested = kernel_[id].operands[0];
  values::Group& group = strand().group;
  met_precondition_ = true;
  if (operand(tested)->level != domain::Level::Block) return Step::Done;
  // The first block's preconditions come before all else, and the other blocks have the same. A state that has forked
  // has siblings with values in the old terms, which stay right, and only lose their relation to the new ones.
  const bool is_first = group.block == 0 && strand().rank == 0 &&
                        std::ranges::all_of(context_.recorder.graph.events, [](const values::Event& event) {
                          return event.kind <= values::Event::Kind::Assume;
                        });
  if (is_first && !operand(tested)->is_concrete()) interpreter_.learn_for_good(group, operand(tested));
  // The solver gets further with each alternative than with their disjunction.
  domain::Conditions parts;
  domain::add_condition(parts, operand(tested));
  for (const Value part : parts) {
    if (Decider::is_compound(part) ? decider_.resolve(state_, part)->is(0) : state_.knowledge->decide(part) == false)
      throw DeadEnd();
    if (!Decider::is_compound(part)) decider_.assume(state_, part);
  }
  place_in_grid(tested);
  return Step::Done;
}

}  // namespace syncprove::roles
