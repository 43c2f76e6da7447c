#include "roles/positions.h"

#include "roles/scheduler.h"

namespace syncprove::roles {

Value count_in(domain::Algebra& algebra, Value position, int64_t modulus) {
  if (position->terms.size() != 1 || position->level != domain::Level::Block) return nullptr;
  const auto& [atom, factor] = position->terms[0];
  if (atom->kind != domain::Atom::Kind::Remainder) return nullptr;
  const Value count = algebra.add_multiple(algebra.constant(position->constant), atom->operands[0], factor);
  const auto is_plain = [&](const domain::Term& term) {
    return term.atom->birth == 0 ? term.atom->range.largest_magnitude() > static_cast<uint64_t>(modulus)
                                 : term.atom->counts_rounds;
  };
  return algebra.remainder(count, modulus) == position && std::ranges::all_of(count->terms, is_plain) ? count : nullptr;
}

void Scheduler::land_positions(Strand& holder, Value zero) {
  const auto length = std::ranges::find(zero->terms, 0U, [](const domain::Term& term) { return term.atom->birth; });
  if (length == zero->terms.end() || domain::magnitude(length->coefficient.offset) != 1) return;
  const Memory& memory = registers_.at(holder.group.block, holder.group.offset);
  std::vector<bool> changed(kernel_.instructions.size());
  for (const Root& root : memory.roots) {
    if (root.modulus == 0) continue;
    Value& position = holder.group.values[context_.slice.slot[root.id]];
    const Value count = count_in(algebra_, state_.knowledge->settle_choices((*holder.focus)(position)), root.modulus);
    if (count == nullptr || std::ranges::count(count->terms, length->atom, &domain::Term::atom) == 0) continue;
    position = algebra_.remainder(algebra_.add_multiple(count, zero, {-length->coefficient.offset}), root.modulus);
    changed[root.id] = true;
  }
  for (const ir::ValueId id : memory.values) {
    const auto has_changed = [&](ir::ValueId part) { return static_cast<bool>(changed[part]); };
    if (registers_.is_root(id) || !ir::is_arithmetic(kernel_[id].op) ||
        std::ranges::none_of(kernel_[id].operands, has_changed))
      continue;
    changed[id] = true;
    evaluator_.recompute(holder.group, id);
    rings_.tidy(holder.group, id);
  }
}

Value Scheduler::closed_gap(Value test) {
  std::vector<Value> gaps;
  if (const domain::Atom* comparison = comparison_in(test))
    gaps.push_back(state_.knowledge->settle_choices(comparison->operands[0]));
  // The test before a loop may be on the number that its length is computed from.
  for (const Root& root : registers_.at(strand().group.block, strand().group.offset).roots) {
    const Value count = root.modulus == 0
                            ? nullptr
                            : count_in(algebra_, state_.knowledge->settle_choices(operand(root.id)), root.modulus);
    const Value length = count != nullptr ? algebra_.subtract(count, rings_.origin_of(state_, root.id)) : nullptr;
    if (length != nullptr && length->birth == 0 && length->terms.size() == 1)
      gaps.push_back(length->terms[0].atom->value);
  }
  for (const Value gap : gaps) {
    if (const auto known = state_.knowledge->simplify(gap)->scalar(); known && (gap->symbols & test->symbols) != 0)
      return algebra_.add(gap, -*known);
  }
  return nullptr;
}

void Scheduler::land_positions(ir::Loop loop, Value test) {
  const Value zero = closed_gap(test);
  if (zero == nullptr) return;
  const auto loop_around = [&](ir::ValueId position) {
    const ir::BlockId block = context_.slice.block_of[position];
    const auto found = std::ranges::find_if(quiet_.role_loops, [&](ir::Loop outer) { return outer.contains(block); });
    return found != quiet_.role_loops.end() ? *found : ir::Loop();
  };
  const Strand& own = strand();
  for (Strand& other : state_.strands) {
    // Warps that take turns at tiles each wait at a position that is not known until the other's loop has ended.
    const auto awaits_turn = [&](const Root& root) {
      return root.modulus != 0 && !loop.contains(other.group.block) &&
             (kernel_[root.id].op == ir::Op::Phi || other.group.block >= loop.end) &&
             loop_around(root.id).contains(loop.header) &&
             !decider_.is_fixed((*other.focus)(evaluator_.value_of(other.group, root.id)));
    };
    if (other.rank == own.rank &&
        (!(other.lanes() & own.lanes().whole_warps()).empty() ||
         std::ranges::any_of(registers_.at(other.group.block, other.group.offset).roots, awaits_turn)))
      land_positions(other, zero);
  }
}

}  // namespace syncprove::roles
