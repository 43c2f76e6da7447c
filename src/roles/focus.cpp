#include "roles/focus.h"

namespace syncprove::roles {

using domain::Lanes;

Focus::Focus(domain::Algebra& algebra, const LaneMask& lanes)
    : algebra_(algebra), lanes_(lanes), guard_(algebra.constant(algebra.pool().from_mask(lanes))) {
  const unsigned first = lanes.front();
  for (unsigned lane = 0; lane < algebra.pool().size(); ++lane) {
    const uint32_t in_warp = lanes.warp(lane / ir::kWarpSize);
    mirrored_.push_back(lanes.has(lane) ? lane
                        : in_warp != 0  ? lane - lane % ir::kWarpSize + std::countr_zero(in_warp)
                                        : first);
  }
}

Lanes Focus::mirror(Lanes numbers) {
  if (numbers.is_uniform()) return numbers;
  const auto [entry, is_new] = tables_.try_emplace(numbers.table);
  if (is_new)
    entry->second = algebra_.pool().generate([&](unsigned lane) { return numbers.table->values[mirrored_[lane]]; });
  return algebra_.pool().add(entry->second, {numbers.offset});
}

Value Focus::operator()(Value value) {
  if (value->level == domain::Level::Block || guard_->is(1)) return value;
  if (const auto known = values_.find(value); known != values_.end()) return known->second;
  Value result = algebra_.constant(mirror(value->constant));
  for (const domain::Term& term : value->terms) {
    std::vector<Value> operands = term.atom->operands;
    for (Value& operand : operands) operand = (*this)(operand);
    const Value atom =
        operands == term.atom->operands ? term.atom->value : algebra_.rebuild(*term.atom, std::move(operands));
    result = algebra_.add(result, algebra_.scale(atom, mirror(term.coefficient)));
  }
  return values_[value] = result;
}

std::vector<LaneMask> Focus::classes(const std::vector<Value>& values) const {
  std::vector<const domain::LaneTable*> tables;
  const auto collect = [&](Value value) {
    tables.push_back(value->constant.table);
    for (const domain::Term& term : value->terms) tables.push_back(term.coefficient.table);
  };
  for (const Value value : values) {
    if (value->level == domain::Level::Block) continue;
    collect(value);
    domain::for_each_atom(
        value, [&](const domain::Atom* atom) { std::for_each(atom->operands.begin(), atom->operands.end(), collect); });
  }
  std::erase(tables, nullptr);
  std::vector<LaneMask> classes;
  for (LaneMask rest = lanes_; !rest.empty(); rest = rest - classes.back()) {
    const unsigned first = rest.front();
    classes.push_back(tables.empty() ? rest : rest.where([&](unsigned lane) {
      return std::all_of(tables.begin(), tables.end(),
                         [&](const domain::LaneTable* table) { return table->values[lane] == table->values[first]; });
    }));
  }
  return classes;
}

}  // namespace syncprove::roles
