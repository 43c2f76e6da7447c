#include "values/thread_terms.h"

#include <bit>

namespace syncprove::values {
namespace {

using domain::Atom;
using domain::Range;
using ir::Op;

/// Bounds the stack. What lies deeper is an unknown.
constexpr unsigned kMaxNesting = 300;
/// In steps of the solver.
constexpr uint64_t kWorkPerAtom = 8;
constexpr int64_t kWordValues = int64_t{1} << 32;

/// The first part of a function's name.
enum Family : uint32_t { kByForm, kByInstruction, kReduction, kConstantMemory, kSharedMemory, kOneLoad };

bool is_word_division(const Atom& atom) {
  return (atom.kind == Atom::Kind::Remainder || atom.kind == Atom::Kind::Quotient) && atom.modulus <= kWordValues &&
         std::has_single_bit(static_cast<uint64_t>(atom.modulus)) && atom.operands[0]->index_width <= 64;
}

/// Writes each `x mod 2^k` as `x - 2^k * (x / 2^k)`, so that the pieces of a number add up to it again.
Value without_remainders(domain::Algebra& algebra, Value term) {
  Value sum = term;
  for (const auto& [atom, factor] : term->terms) {
    if (!is_word_division(*atom)) continue;
    const Value dividend = without_remainders(algebra, atom->operands[0]);
    if (dividend->index_width > 64) continue;
    const Value quotient = algebra.quotient(dividend, atom->modulus);
    const Value same =
        atom->kind == Atom::Kind::Quotient ? quotient : algebra.add_multiple(dividend, quotient, {-atom->modulus});
    sum = algebra.add_multiple(sum, algebra.subtract(same, atom->value), factor);
  }
  return sum;
}

}  // namespace

ThreadTerms::ThreadTerms(const ir::Kernel& kernel, const Transfers& transfers, domain::Algebra& terms, Depth depth)
    : kernel_(kernel),
      transfers_(transfers),
      terms_(terms),
      depth_(depth),
      arithmetic_(
          terms, [](Value) { return false; }, [](const domain::Fit&) { return false; }) {}

Value ThreadTerms::in_thread(Value value, unsigned thread, uint32_t past) {
  work_ += 1 + value->terms.size();
  if (const Atom* atom = value->atom()) return of_atom(atom, thread, past);
  domain::Sum sum(terms_, {value->constant[thread]});
  for (const domain::Term& term : value->terms) {
    if (const int64_t factor = term.coefficient[thread]) sum.add(of_atom(term.atom, thread, past), {factor});
  }
  return sum.total();
}

Value ThreadTerms::bits_of(Value term, unsigned width) {
  return width == 1 ? term : domain::wrap(terms_, without_remainders(terms_, term), width);
}

std::optional<ThreadTerms::Meaning> ThreadTerms::meaning_of(const Atom* unknown) const {
  const auto found = meanings_.find(unknown);
  return found != meanings_.end() ? std::optional(found->second) : std::nullopt;
}

Value ThreadTerms::of_atom(const Atom* atom, unsigned thread, uint32_t past) {
  thread = atom->level == Level::Block ? 0 : atom->level == Level::Warp ? thread / 32 * 32 : thread;
  past = atom->birth >= past ? past : kPresent;
  // A thread's terms lie together by warp, since most are asked for in one warp only or in all.
  Value& known = known_[{atom->id, thread / ir::kWarpSize, past}][thread % ir::kWarpSize];
  if (known != nullptr) return known;

  work_ += kWorkPerAtom;
  Value term = nullptr;
  if (++nesting_ < kMaxNesting) {
    const Definition* definition = transfers_.definition_of(atom);
    if (atom->kind != Atom::Kind::Symbol) term = of_compound(*atom, thread, past);
    if (definition != nullptr && (depth_ == Depth::All || definition->mixes_lanes))
      term = of_definition(atom, *definition, thread, past);
  }
  --nesting_;
  if (term == nullptr) {
    const uint8_t width = atom->range.within(Range::of_width(32)) ? 32 : 64;
    term = terms_.lasting_symbol({atom->range, Level::Block, {0, atom->provenance.shared}, width});
    meanings_[term->atom()] = {atom, thread, past};
  }
  return known = term;
}

Value ThreadTerms::of_compound(const Atom& atom, unsigned thread, uint32_t past) {
  std::vector<Value> operands = atom.operands;
  for (Value& operand : operands) operand = in_thread(operand, thread, past);
  if (const Value term = masks_.empty() ? nullptr : of_mask_operation(atom, operands)) return term;
  // A definition may have brought in factors so large that they have wrapped round, which only bits survive.
  const bool takes_bits =
      atom.kind == Atom::Kind::Product ||
      (atom.kind == Atom::Kind::Remainder && std::has_single_bit(static_cast<uint64_t>(atom.modulus))) ||
      (atom.kind == Atom::Kind::Opaque && atom.operation.op != Op::SMin && atom.operation.op != Op::SMax);
  for (size_t i = 0; i < operands.size() && !takes_bits; ++i) {
    if (operands[i]->index_width > 64 && !operands[i]->range.is_bounded()) return nullptr;
  }
  return terms_.rebuild(atom, std::move(operands));
}

Value ThreadTerms::of_mask_operation(const Atom& atom, std::span<const Value> operands) {
  const auto bits_in = [&](Value term) {
    const auto found = masks_.find(term);
    return found != masks_.end() ? &found->second : nullptr;
  };
  const auto masked = [&](Bits bits, int64_t mask) {
    for (unsigned lane = 0; lane < bits.size(); ++lane)
      bits[lane] = (mask >> lane & 1) != 0 ? bits[lane] : terms_.zero();
    return mask_of(bits);
  };
  const auto is = [](const Atom* one, Op op) {
    return one != nullptr && one->kind == Atom::Kind::Opaque && one->operation.op == op;
  };

  if (const Atom* tested = operands[0]->atom();
      atom.kind == Atom::Kind::Zero && is(tested, Op::And) && tested->operation.width == 32) {
    // `x & (x - 1)` drops the lowest bit.
    for (const size_t side : {0, 1}) {
      const Bits* bits = bits_in(tested->operands[side]);
      if (bits != nullptr && tested->operands[1 - side] == terms_.add(tested->operands[side], -1))
        return terms_.less(count_of(*bits), terms_.constant(2));
    }
  }
  for (size_t side = 0; is(&atom, Op::And) && atom.operation.width >= 32 && side < 2; ++side) {
    const Bits* bits = bits_in(operands[side]);
    const std::optional<int64_t> mask = operands[1 - side]->scalar();
    if (bits != nullptr && mask && *mask == ir::wrap(*mask, 32)) return masked(*bits, *mask);
  }
  const Bits* bits = bits_in(operands[0]);
  if (bits == nullptr) return nullptr;
  if (atom.kind == Atom::Kind::Zero) return terms_.is_zero(count_of(*bits));
  if (is(&atom, Op::PopCount) && atom.operation.operand_width == 32) return count_of(*bits);
  const bool keeps_low_bits = atom.kind == Atom::Kind::Remainder && atom.modulus < kWordValues &&
                              std::has_single_bit(static_cast<uint64_t>(atom.modulus));
  return keeps_low_bits ? masked(*bits, atom.modulus - 1) : nullptr;
}

Value ThreadTerms::mask_of(const Bits& bits) {
  work_ += bits.size();
  domain::Sum sum(terms_);
  for (unsigned lane = 0; lane < bits.size(); ++lane) sum.add(bits[lane], {ir::wrap(uint64_t{1} << lane, 32)});
  const Value mask = sum.total();
  if (!mask->is_concrete()) masks_.try_emplace(mask, bits);
  return mask;
}

Value ThreadTerms::count_of(const Bits& bits) {
  work_ += bits.size();
  domain::Sum count(terms_);
  for (const Value bit : bits) count.add(bit);
  return count.total();
}

Value ThreadTerms::call(const std::array<uint32_t, 4>& name, uint8_t width, std::vector<Value> operands,
                        bool commutes) {
  Value& function = functions_[name];
  if (function == nullptr) function = terms_.lasting_symbol({{}, Level::Block, {}, 32});
  operands.insert(operands.begin(), function);
  const ir::PureKind kind = commutes ? ir::PureKind::Commutative : ir::PureKind::Other;
  return terms_.opaque({Op::Pure, width, 64, static_cast<uint8_t>(kind)}, std::move(operands));
}

Value ThreadTerms::of_definition(const Atom* symbol, const Definition& definition, unsigned thread, uint32_t past) {
  using Kind = Definition::Kind;
  if (definition.kind == Kind::Ticket) return nullptr;
  if (definition.kind == Kind::Copied)
    return number_of(in_thread(definition.operands[0], definition.lanes[thread], past), definition.width);
  if (definition.kind == Kind::Loaded) return of_load(symbol, definition, thread, past);
  if (definition.kind != Kind::Computed) return of_warp(definition, thread, past);

  const ir::Instruction& step = kernel_[definition.instruction];
  std::vector<Value> operands = definition.operands;
  for (size_t i = 0; i < operands.size(); ++i)
    operands[i] = bits_of(in_thread(operands[i], thread, past), kernel_[step.operands[i]].width);
  const bool commutes = ir::is_commutative(step) && !definition.may_fuse &&
                        (step.op != Op::Pure || static_cast<ir::PureKind>(step.detail) != ir::PureKind::Packed);
  const uint32_t operation = static_cast<uint32_t>(step.op) << 16 | step.operand_width << 8 | step.detail;
  return call(step.index != 0 && !definition.may_fuse ? std::array<uint32_t, 4>{kByForm, operation, step.index}
                                                      : std::array<uint32_t, 4>{kByInstruction, definition.instruction},
              step.width, std::move(operands), commutes);
}

Value ThreadTerms::of_warp(const Definition& definition, unsigned thread, uint32_t past) {
  using Kind = Definition::Kind;
  const ir::Instruction& step = kernel_[definition.instruction];
  const auto operand_in = [&](unsigned other) {
    return number_of(in_thread(definition.operands[0], other, past), definition.width);
  };
  Bits bits;
  bits.fill(terms_.zero());
  std::vector<Value> parts;
  for (auto rest = static_cast<uint32_t>(definition.lanes[thread]); rest != 0; rest &= rest - 1) {
    const unsigned lane = std::countr_zero(rest);
    const Value part = parts.emplace_back(operand_in(thread / 32 * 32 + lane));
    if (definition.kind == Kind::Voted) bits[lane] = part;
    if (definition.kind == Kind::Matched) bits[lane] = terms_.equal(part, operand_in(thread));
  }
  if (definition.kind != Kind::Reduced) return mask_of(bits);
  const auto kind = static_cast<ir::AtomicOp>(step.detail);
  if (kind != ir::AtomicOp::Add)
    return call({kReduction, step.detail, kind == ir::AtomicOp::Other ? definition.instruction : 0}, 32,
                std::move(parts), true);
  domain::Sum sum(terms_);
  for (const Value part : parts) sum.add(part);
  return number_of(sum.total(), 32);
}

Value ThreadTerms::of_load(const Atom* symbol, const Definition& definition, unsigned thread, uint32_t past) {
  const ir::Instruction& element = kernel_[definition.instruction];
  const ir::ValueId load = element.operands[0];
  if (distrusted.contains(load)) return nullptr;
  trusted.insert(load);
  const ir::Memory& memory = kernel_[load].memory;
  const bool is_constant = memory.space == ir::Space::Global || memory.space == ir::Space::Constant;
  const std::array<uint32_t, 4> name =
      is_constant ? std::array<uint32_t, 4>{kConstantMemory, static_cast<uint32_t>(memory.space)}
      : definition.event < memory_states.size()
          ? std::array<uint32_t, 4>{kSharedMemory, memory_states[definition.event], past}
          : std::array<uint32_t, 4>{kOneLoad, symbol->id, past};
  const Value address = terms_.add(in_thread(definition.operands[0], thread, past), element.immediate);
  return call(name, element.width, {bits_of(address, memory.space == ir::Space::Shared ? 32 : 64)}, false);
}

}  // namespace syncprove::values
