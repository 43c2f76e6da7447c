#include "ordering/quotients.h"

#include "domain/rows.h"
#include "domain/substitution.h"

namespace syncprove::ordering {
namespace {

/// address = start + per_row * (index / width) + per_column * (index % width)
struct SplitIndex {
  domain::Value index, width, row, start, per_row, per_column;
  int64_t largest;  ///< Of the division's operands
};

/// What the address gains for each step of the index, judging by two threads; or null.
domain::Value slope(domain::Algebra& algebra, domain::Value address, domain::Value index) {
  unsigned lane = 0;
  while (lane < algebra.pool().size() && index->constant[lane] == index->constant[0]) ++lane;
  if (lane == algebra.pool().size() || index->constant.range().largest_magnitude() > INT32_MAX) return nullptr;
  const auto per_step = [&](domain::Lanes numbers) {
    const auto gain = static_cast<int32_t>(static_cast<uint64_t>(numbers[lane]) - numbers[0]);
    return domain::Lanes{gain / (index->constant[lane] - index->constant[0])};
  };
  std::vector<domain::Term> terms = address->terms;
  for (domain::Term& term : terms) term.coefficient = per_step(term.coefficient);
  return algebra.polynomial(per_step(address->constant), std::move(terms));
}

std::optional<SplitIndex> split_index(domain::Algebra& algebra, domain::Value address) {
  const domain::Atom* found = nullptr;
  domain::for_each_atom(address, [&](const domain::Atom* atom) {
    if (domain::is_run_time_division(*atom) && atom->level != domain::Level::Block) found = atom;
  });
  if (found == nullptr || found->operation.width > 32 || address->index_width > 64) return std::nullopt;
  const domain::Value index = found->operands[0], width = found->operands[1];
  const bool is_unsigned = found->operation.op == ir::Op::UDiv || found->operation.op == ir::Op::URem;
  const auto apply = [&](ir::Op op) {
    ir::Operation operation = found->operation;
    operation.op = op;
    return algebra.opaque(operation, {index, width});
  };
  const domain::Value row = apply(is_unsigned ? ir::Op::UDiv : ir::Op::SDiv),
                      rest = apply(is_unsigned ? ir::Op::URem : ir::Op::SRem),
                      column = algebra.subtract(index, algebra.multiply(width, row));
  if (row->atom() == nullptr || rest->atom() == nullptr || index->index_width > 64 || width->index_width > 64)
    return std::nullopt;
  address = domain::substitute(algebra, address, rest->atom(), column);

  // The parts are guessed, and then checked by adding them up.
  const domain::Value flat = domain::substitute(algebra, address, row->atom(), algebra.zero());
  const domain::Value per_column = slope(algebra, flat, index);
  if (per_column == nullptr) return std::nullopt;
  const domain::Value start = algebra.subtract(flat, algebra.multiply(per_column, index)),
                      padding =
                          algebra.subtract(domain::substitute(algebra, address, row->atom(), algebra.one()), flat);
  if (std::max({start->level, per_column->level, padding->level, width->level}) != domain::Level::Block ||
      std::max(per_column->index_width, padding->index_width) > 64 ||
      algebra.add(flat, algebra.multiply(padding, row)) != address)
    return std::nullopt;
  return SplitIndex{index,
                    width,
                    row,
                    start,
                    algebra.add(padding, algebra.multiply(per_column, width)),
                    per_column,
                    domain::Range::of_width(found->operation.width).high};
}

}  // namespace

std::optional<std::array<domain::Party, 2>> by_flat_indices(std::array<domain::Party, 2> pair, domain::Algebra& algebra,
                                                            domain::Solver& solver) {
  const auto first = split_index(algebra, pair[0].address),
             second = first ? split_index(algebra, pair[1].address) : std::nullopt;
  if (!second || first->width != second->width || first->per_row != second->per_row ||
      first->per_column != second->per_column)
    return std::nullopt;
  const domain::Value shift = algebra.subtract(second->start, first->start);
  if (!shift->is_concrete() || shift->range.largest_magnitude() > INT16_MAX) return std::nullopt;
  // Both lie within one element of this size.
  const domain::Value element =
      algebra.constant(std::max(pair[0].bytes - shift->range.low, pair[1].bytes + shift->range.low));

  const auto at_least = [&](domain::Value a, domain::Value b) { return algebra.non_negative(algebra.subtract(a, b)); };
  const auto proves = [&](const domain::Party& party, domain::Value claim) {
    if (solver.proves(party.conditions, party.lanes, claim)) return true;
    domain::Party doubter{party.conditions, nullptr, 0, party.lanes};
    domain::add_condition(doubter.conditions, algebra.negate(claim));
    const domain::LaneRelation relation = solver.relate_products({doubter}, domain::Level::Thread);
    return party.lanes.where([&](unsigned lane) { return relation.may_hold(lane, lane); }).empty();
  };
  const auto holds_for_both = [&](const auto& claims_of) {
    for (const size_t side : {0, 1}) {
      for (const domain::Value claim : claims_of(side == 0 ? *first : *second)) {
        if (!proves(pair[side], claim)) return false;
      }
    }
    return true;
  };
  const auto divides_naturals = [&](const SplitIndex& split) {
    const domain::Value largest = algebra.constant(split.largest);
    return std::vector{at_least(split.width, algebra.one()), algebra.non_negative(split.index),
                       at_least(largest, split.width), at_least(largest, split.index)};
  };
  const auto rows_have_room = [&](const SplitIndex& split) {
    return std::vector{at_least(split.per_column, element),
                       at_least(split.per_row, algebra.multiply(split.per_column, split.width))};
  };
  const auto columns_have_room = [&](const SplitIndex& split) {
    return std::vector{at_least(split.per_row, element),
                       at_least(split.per_column, algebra.multiply(split.per_row, algebra.add(split.row, 1)))};
  };
  if (!holds_for_both(divides_naturals) || (!holds_for_both(rows_have_room) && !holds_for_both(columns_have_room)))
    return std::nullopt;
  pair[0].address = first->index;
  pair[1].address = second->index;
  pair[0].bytes = pair[1].bytes = 1;
  return pair;
}

}  // namespace syncprove::ordering
