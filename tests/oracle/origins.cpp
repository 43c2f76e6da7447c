#include "oracle/origins.h"

#include <bit>
#include <cstdlib>

namespace syncprove::oracle {
namespace {

constexpr Origins kWraps = kWrapped | kCounterWrapped;

bool has_constant(const Instruction& instruction) { return instruction.sources[1].kind == Operand::Kind::Constant; }

/// Compilers divide by shifting, or by multiplying with a reciprocal.
bool is_quotient(const Instruction& instruction) {
  if (instruction.op == Op::Div || instruction.op == Op::Shr) return true;
  return instruction.op == Op::Mul && has_constant(instruction) &&
         (instruction.mode == Mode::Hi || (instruction.mode == Mode::Wide && instruction.precedes_shift));
}

bool is_remainder(const Instruction& instruction, const Inputs& inputs) {
  if (instruction.op != Op::And) return instruction.op == Op::Rem;
  return has_constant(instruction) && inputs[1] <= INT32_MAX && std::has_single_bit(inputs[1] + 1);
}

/// The operand x, if the instruction ends `x - x / d * d`.
const Value* reduced_operand(const Instruction& instruction, std::span<const Value> sources, const Inputs& inputs) {
  const bool subtracts = instruction.op == Op::Sub;
  if (!subtracts && instruction.op != Op::Mad) return nullptr;
  const Value& x = sources[subtracts ? 0 : 2];
  const Value& multiple = sources[subtracts ? 1 : 0];
  if (!(multiple.origins & kFromQuotient) || multiple.dividend != static_cast<uint32_t>(x.bits)) return nullptr;
  const bool is_small = std::abs(sign_extend(evaluate(instruction, inputs), 32)) < 1 << 30;
  return is_small ? &x : nullptr;
}

/// Whether the result is the same whichever number an operand's bits stand for.
bool works_on_bits(const Instruction& instruction) {
  switch (instruction.op) {
    case Op::Mov:
    case Op::Add:
    case Op::Sub:
    case Op::Neg:
    case Op::Shl:
    case Op::And:
    case Op::Or:
    case Op::Xor:
    case Op::Not:
    case Op::Selp: return true;
    case Op::Mul:
    case Op::Mad: return instruction.mode == Mode::Lo;
    case Op::Cvt: return instruction.type.bits <= instruction.source_type.bits && !instruction.saturates;
    default: return false;
  }
}

}  // namespace

Value trace(const Instruction& instruction, std::span<const Value> sources, const Inputs& inputs) {
  Value result{0, instruction.sets_counter ? Origins{kFromInput} : Origins{0}};
  Origins& origins = result.origins;
  for (const Value& source : sources) {
    if (source.origins & ~origins & kFromQuotient) result.dividend = source.dividend;
    origins |= source.origins;
  }
  if (instruction.op == Op::Selp) origins &= ~kPointers | sources[inputs[2] & 1 ? 0 : 1].origins;
  if (instruction.type.is_float()) return result;

  const bool is_signed = instruction.type.is_signed();
  if (const Value* x = reduced_operand(instruction, sources, inputs)) {
    const bool is_counter = (x->origins & kOverflows) == kCounterWrapped;
    origins &= ~(is_counter ? Origins{kOverflows} : kWraps);
  } else if (is_remainder(instruction, inputs)) {
    if (is_signed && (origins & kWrapped)) origins |= kMisread;
    origins &= ~(kFromQuotient | kWraps);
  } else if (is_quotient(instruction)) {
    // One division may shift before it multiplies, and after.
    const bool may_be_shifted = !(origins & kWraps) && sign_extend(inputs[0], 32) >= 0;
    if (!(origins & kFromQuotient) || (instruction.op != Op::Shr && !may_be_shifted)) result.dividend = inputs[0];
    if (is_signed && (origins & kWraps)) origins |= kMisread;
    origins = (origins & ~kWraps) | kFromQuotient;
  } else {
    if ((origins & kWraps) && !works_on_bits(instruction)) origins |= kMisread;
    if ((origins & kFromInput) && overflows(instruction, inputs))
      origins |= instruction.steps_counter ? kCounterWrapped : kWrapped;
  }
  return result;
}

}  // namespace syncprove::oracle
