#include "ordering/warp_counts.h"

#include <set>

#include "domain/substitution.h"

namespace syncprove::ordering {
namespace {

using domain::Atom;
using ir::Op;

constexpr int64_t kMaxLabels = 1024;

bool is_operation(const Atom* atom, Op op) {
  return atom != nullptr && atom->kind == Atom::Kind::Opaque && atom->operation.op == op &&
         (atom->operation.operand_width == 32 || op == Op::And);
}

/// Whether lanes of one warp that have the same label have the same address.
bool label_tells_address(domain::Algebra& algebra, Value label, Value address) {
  const Atom* pick = nullptr;
  for (const auto& [atom, factor] : address->terms) {
    if (!factor.is_uniform() || (atom->level == Level::Thread && std::exchange(pick, atom) != nullptr)) return false;
  }
  if (pick == nullptr || address->constant.level() == Level::Thread || !pick->range.within({0, kMaxLabels}))
    return false;
  std::set<int64_t> labels;
  for (int64_t number = pick->range.low; number <= pick->range.high; ++number) {
    const std::optional<int64_t> own = domain::substitute(algebra, label, pick, algebra.constant(number))->scalar();
    if (!own || !labels.insert(ir::wrap(*own, 32)).second) return false;
  }
  return true;
}

}  // namespace

Value WarpCount::lanes_below(unsigned margin) const {
  return algebra_->constant(algebra_->pool().generate(
      [&](unsigned lane) { return ir::wrap((uint64_t{1} << (lane % ir::kWarpSize + margin)) - 1, 32); }));
}

Value WarpCount::counted_lanes(const Atom* atom) const {
  if (!is_operation(atom, Op::PopCount)) return nullptr;
  if (atom->operands[0] == peers_->value) return algebra_->constant(-1);
  const Atom* masked = atom->operands[0]->atom();
  for (size_t side = 0; is_operation(masked, Op::And) && side < 2; ++side) {
    const Value bits = masked->operands[side], mask = masked->operands[1 - side];
    if (!mask->is_concrete()) continue;
    if (bits == peers_->value ||
        (mask->range.within({0, INT32_MAX}) && bits == algebra_->remainder(peers_->value, int64_t{INT32_MAX} + 1)))
      return mask;
  }
  return nullptr;
}

Value WarpCount::under_leader(Value value, unsigned leader) const {
  domain::Substitution substitution(*algebra_);
  const bool is_highest = zeros_->operands[0] == peers_->value;
  substitution.replace(zeros_, algebra_->constant(is_highest ? ir::kWarpSize - 1 - leader : leader));
  // A thread is among its own peers.
  substitution.assume(
      {algebra_->negate(algebra_->is_zero(zeros_->operands[0])), algebra_->negate(algebra_->is_zero(peers_->value))});
  return substitution(value);
}

std::optional<WarpCount> WarpCount::of(const values::Event& addition, Value amount, const values::Transfers& transfers,
                                       domain::Algebra& algebra) {
  const Atom* peers = nullptr;
  domain::for_each_atom(amount, [&](const Atom* atom) {
    const values::Definition* source = transfers.definition_of(atom);
    if (source != nullptr && source->kind == values::Definition::Kind::Matched) peers = atom;
  });
  if (peers == nullptr) return std::nullopt;
  WarpCount count(algebra, peers);
  domain::for_each_atom(addition.guard, [&](const Atom* atom) {
    const Atom* bits = is_operation(atom, Op::LeadingZeros) ? atom->operands[0]->atom() : nullptr;
    if (bits == peers || (is_operation(bits, Op::BitReverse) && bits->operands[0] == peers->value)) count.zeros_ = atom;
  });
  if (count.zeros_ == nullptr) return std::nullopt;
  const Value among = count.counted_lanes(amount->atom());
  const bool counts_all =
      among != nullptr &&
      (among->is(-1) || (among == count.lanes_below(1) && count.zeros_->operands[0] == peers->value));

  Conditions parts;
  domain::add_condition(parts, addition.guard);
  std::erase_if(parts, [](Value part) { return part->level == Level::Thread; });
  count.counted_ = algebra.all(parts);
  const values::Definition& match = *transfers.definition_of(peers);
  if (!counts_all ||
      !algebra.possible_lanes(count.counted_).where([&](unsigned lane) { return match.lanes[lane] != -1; }).empty())
    return std::nullopt;
  for (unsigned leader = 0; leader < ir::kWarpSize; ++leader) {
    const Value leads = algebra.constant(
        algebra.pool().generate([&](unsigned lane) { return lane % ir::kWarpSize == leader ? 1 : 0; }));
    if (count.under_leader(addition.guard, leader) != algebra.both(count.counted_, leads)) return std::nullopt;
  }
  return label_tells_address(algebra, match.operands[0], addition.access.address) ? std::optional(count) : std::nullopt;
}

bool WarpCount::hands_out(const values::Transfers::Fetch& shuffle, const Atom* result) const {
  for (unsigned leader = 0; leader < ir::kWarpSize; ++leader) {
    const Value source = under_leader(shuffle.source, leader);
    const Value error = algebra_->subtract(under_leader(shuffle.value, leader), result->value);
    const auto is_wrong = [&](unsigned lane) {
      const auto differs = [&](const domain::Term& term) { return term.coefficient[lane] != 0; };
      return (source->constant[lane] & 31) != leader ||
             (lane % ir::kWarpSize == leader &&
              (error->constant[lane] != 0 || std::ranges::any_of(error->terms, differs)));
    };
    if (!source->is_concrete() || !algebra_->possible_lanes(counted_).where(is_wrong).empty()) return false;
  }
  return true;
}

Value WarpCount::peers_below(Value user) const {
  Value below = nullptr;
  domain::for_each_atom(user, [&](const Atom* atom) {
    const Value among = counted_lanes(atom);
    if (among != nullptr && among == lanes_below(0)) below = atom->value;
    if (among != nullptr && among == lanes_below(1)) below = algebra_->add(atom->value, -1);
  });
  return below;
}

}  // namespace syncprove::ordering
