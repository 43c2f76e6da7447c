#include "ordering/block_sums.h"

namespace syncprove::ordering {
namespace {

using domain::Atom;
using domain::Level;
using domain::Value;
using values::Definition;

constexpr uint64_t kSmallMagnitude = uint64_t{1} << 20;
/// The estimate does not know what an unknown is multiplied by, and takes it to be an index into elements of this size.
constexpr uint32_t kLargestElement = 256;

/// A choice by lane between two bits is held as a formula of conjunctions, which in one lane is just one of the bits.
Value in_lane(domain::Algebra& algebra, Value condition, unsigned lane) {
  if (condition->is_concrete()) return algebra.constant(condition->constant[lane]);
  const Atom* atom = condition->atom() != nullptr ? condition->atom() : condition->negated_atom();
  if (atom == nullptr || atom->kind != Atom::Kind::All) return condition;
  std::vector<Value> parts = atom->operands;
  for (Value& part : parts) part = in_lane(algebra, part, lane);
  if (parts == atom->operands) return condition;
  return condition == atom->value ? algebra.all(parts) : algebra.negate(algebra.all(parts));
}

}  // namespace

BlockSums::Unknown BlockSums::unknown(const Atom* atom, unsigned lane) {
  return {atom, atom->level == Level::Block ? 0 : atom->level == Level::Warp ? lane / 32 * 32 : lane};
}

void BlockSums::add(Sum& sum, Held held, uint32_t factor) {
  sum.constant += factor * static_cast<uint32_t>(held.value->constant[held.lane]);
  for (const domain::Term& term : held.value->terms) {
    if (const uint32_t scaled = factor * static_cast<uint32_t>(term.coefficient[held.lane]))
      sum.terms[unknown(term.atom, held.lane)] += scaled;
  }
}

std::optional<std::vector<Held>> BlockSums::counted_bits(Held bits, unsigned width) {
  if (width != 32) return std::nullopt;
  uint32_t mask = ~0U;
  const Atom* atom = bits.value->atom();
  while (atom != nullptr && atom->kind != Atom::Kind::Symbol) {
    const bool masks = atom->kind == Atom::Kind::Opaque && atom->operation.op == ir::Op::And &&
                       atom->operation.width >= 32 &&
                       (atom->operands[0]->is_concrete() || atom->operands[1]->is_concrete());
    if (masks) {
      const size_t known = atom->operands[0]->is_concrete() ? 0 : 1;
      mask &= atom->operands[known]->constant[bits.lane];
      atom = atom->operands[1 - known]->atom();
    } else if (atom->kind == Atom::Kind::Remainder && std::has_single_bit(static_cast<uint64_t>(atom->modulus))) {
      mask &= atom->modulus - 1;
      atom = atom->operands[0]->atom();
    } else {
      break;
    }
  }
  // A mask that has turned out to be the same in every warp.
  if (const Definition* copy = transfers_.definition_of(atom);
      copy != nullptr && copy->kind == Definition::Kind::Copied && copy->width == 32) {
    atom = copy->operands[0]->atom();
    if (const Definition* vote = transfers_.definition_of(atom);
        vote != nullptr && vote->kind == Definition::Kind::Voted)
      bits.lane = copy->lanes[bits.lane];
  }
  std::vector<Held> parts;
  if (const Definition* vote = transfers_.definition_of(atom);
      vote != nullptr && vote->kind == Definition::Kind::Voted) {
    for (mask &= vote->lanes[bits.lane]; mask != 0; mask &= mask - 1)
      parts.push_back({vote->operands[0], bits.lane / 32 * 32 + std::countr_zero(mask)});
    return parts;
  }
  if (!bits.value->range.within({0, INT32_MAX})) return std::nullopt;
  for (int64_t bit = 1; bit <= bits.value->range.high; bit *= 2)
    parts.push_back({algebra_.remainder(algebra_.quotient(bits.value, bit), 2), bits.lane});
  return parts;
}

std::optional<std::vector<Held>> BlockSums::parts_of(Unknown unknown, uint32_t factor) {
  const auto [atom, lane] = unknown;
  if (atom->kind == Atom::Kind::Remainder && factor * static_cast<uint32_t>(atom->modulus) == 0)
    return std::vector{Held{atom->operands[0], lane}};
  if (atom->kind == Atom::Kind::Opaque && atom->operation.op == ir::Op::Trunc && atom->operation.width >= 32)
    return std::vector{Held{atom->operands[0], lane}};
  if (atom->kind == Atom::Kind::Opaque && atom->operation.op == ir::Op::PopCount)
    return counted_bits({atom->operands[0], lane}, atom->operation.operand_width);
  if (const Value simpler = in_lane(algebra_, atom->value, lane); simpler != atom->value)
    return std::vector{Held{simpler, lane}};
  const Definition* definition = transfers_.definition_of(atom);
  if (definition == nullptr) return std::nullopt;
  if (definition->kind == Definition::Kind::Copied && (definition->width >= 32 || definition->width == 1))
    return std::vector{Held{definition->operands[0], static_cast<unsigned>(definition->lanes[lane])}};
  if (const auto stored = forwarding_.source_of(*definition, lane)) return std::vector{*stored};
  return std::nullopt;
}

BlockSums::Sum BlockSums::difference(Held from, Held to) {
  Sum open, closed;
  add(open, to, 1);
  add(open, from, ~0U);
  // The newest unknown goes first, so that what two values have in common cancels before it is followed.
  while (!open.terms.empty()) {
    const auto [next, factor] = *open.terms.rbegin();
    open.terms.erase(std::prev(open.terms.end()));
    if (++work_; factor == 0) continue;
    if (const auto parts = parts_of(next, factor)) {
      for (const Held& part : *parts) add(open, part, factor);
    } else if ((closed.terms[next] += factor) == 0) {
      closed.terms.erase(next);
    }
  }
  closed.constant = open.constant;
  return closed;
}

uint64_t BlockSums::doubled_middle(Held held) {
  uint64_t sum = 2 * static_cast<uint64_t>(held.value->constant[held.lane]);
  for (const domain::Term& term : held.value->terms) {
    ++work_;
    if (term.coefficient[held.lane] == 0) continue;
    const Unknown inner = unknown(term.atom, held.lane);
    const auto [entry, is_new] = middles_.try_emplace(inner);
    if (const auto parts = is_new ? parts_of(inner, kLargestElement) : std::nullopt) {
      for (const Held& part : *parts) entry->second += doubled_middle(part);
    } else if (is_new && term.atom->range.largest_magnitude() < kSmallMagnitude) {
      entry->second = term.atom->range.low + term.atom->range.high;
    }
    sum += entry->second * term.coefficient[held.lane];
  }
  return sum;
}

}  // namespace syncprove::ordering
