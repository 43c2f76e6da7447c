#include "oracle/arithmetic.h"

#include <algorithm>
#include <bit>
#include <compare>

#include "oracle/floating.h"

namespace syncprove::oracle {
namespace {

using Wide = __int128;

Wide number(Type type, uint64_t bits) {
  return type.is_signed() ? Wide{sign_extend(bits, type.bits)} : Wide{type.extend(bits)};
}

uint64_t multiply(Mode mode, Type type, uint64_t a, uint64_t b) {
  const auto product = static_cast<unsigned __int128>(number(type, a)) * number(type, b);
  return mode == Mode::Hi ? product >> type.bits : product;
}

uint64_t multiply24(Mode mode, Type type, uint64_t a, uint64_t b) {
  return multiply(Mode::Lo, {type.kind, 24}, a, b) >> (mode == Mode::Hi ? 16 : 0);
}

uint64_t lookup_table(uint64_t a, uint64_t b, uint64_t c, uint64_t table) {
  uint64_t result = 0;
  for (unsigned row = 0; row < 8; ++row) {
    if (table >> row & 1) result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  }
  return result;
}

uint64_t funnel_shift(const Instruction& instruction, uint32_t low, uint32_t high, uint32_t amount) {
  amount = instruction.second_mode == Mode::Clamp ? std::min(amount, 32U) : amount % 32;
  const uint64_t pair = uint64_t{high} << 32 | low;
  return instruction.mode == Mode::Left ? pair << amount >> 32 : pair >> amount;
}

uint64_t reverse_bits(Type type, uint64_t value) {
  uint64_t result = 0;
  for (unsigned i = 0; i < type.bits; ++i) result = result << 1 | (value >> i & 1);
  return result;
}

uint64_t find_top_bit(const Instruction& instruction, uint64_t value) {
  const Wide n = number(instruction.type, value);
  const auto width = static_cast<int>(std::bit_width(static_cast<uint64_t>(n < 0 ? ~n : n)));
  return width != 0 && instruction.mode == Mode::ShiftAmount ? instruction.type.bits - width : width - 1;
}

uint64_t extract_field(Type type, uint64_t value, uint8_t position, uint8_t length) {
  if (length == 0) return 0;
  const auto shifted = static_cast<uint64_t>(number(type, value) >> std::min(position, type.bits));
  return Type{type.kind, std::min(length, type.bits)}.extend(shifted);
}

uint64_t insert_field(uint64_t field, uint64_t base, uint8_t position, uint8_t length) {
  if (position >= 64) return base;
  const uint64_t mask = low_bits(length) << position;
  return (base & ~mask) | (field << position & mask);
}

uint64_t permute_bytes(uint32_t low, uint32_t high, uint32_t selectors) {
  const uint64_t pair = uint64_t{high} << 32 | low;
  uint64_t result = 0;
  for (unsigned i = 0; i < 4; ++i, selectors >>= 4) {
    const uint64_t byte = pair >> 8 * (selectors & 7) & 0xff;
    result |= (selectors & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
  }
  return result;
}

uint64_t convert(const Instruction& instruction, uint64_t source) {
  const Type to = instruction.type;
  if (to.is_float() || instruction.source_type.is_float()) return convert_float(instruction, source);
  const Wide value = number(instruction.source_type, source);
  if (!instruction.saturates) return to.extend(value);
  const Wide highest = low_bits(to.bits - (to.is_signed() ? 1 : 0));
  return std::clamp(value, to.is_signed() ? -highest - 1 : 0, highest);
}

bool predicate(const Instruction& instruction, const Inputs& inputs) {
  const bool holds = compare(instruction, inputs[0], inputs[1]);
  if (instruction.second_mode == Mode::None) return holds;
  return combine(instruction.second_mode, {.bits = 1}, holds, inputs[2]) & 1;
}

uint64_t evaluate_integer(const Instruction& instruction, const Inputs& inputs) {
  const Type type = instruction.type;
  const auto [a, b, c, d] = inputs;
  const uint32_t shift = std::min<uint32_t>(b, type.bits);
  switch (instruction.op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return multiply(instruction.mode, type, a, b);
    case Op::Mad: return multiply(instruction.mode, type, a, b) + c;
    case Op::Mul24: return multiply24(instruction.mode, type, a, b);
    case Op::Mad24: return multiply24(instruction.mode, type, a, b) + c;
    case Op::Div: return type.extend(b) == 0 ? -1 : number(type, a) / number(type, b);
    case Op::Rem: return type.extend(b) == 0 ? -1 : number(type, a) % number(type, b);
    case Op::Abs: return number(type, a) < 0 ? -a : a;
    case Op::Neg: return -a;
    case Op::Min: return combine(Mode::Min, type, a, b);
    case Op::Max: return combine(Mode::Max, type, a, b);
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Xor: return a ^ b;
    case Op::Not: return ~a;
    case Op::Lop3: return lookup_table(a, b, c, d);
    case Op::Shl: return shift == 64 ? 0 : a << shift;
    case Op::Shr: return number(type, a) >> shift;
    case Op::Shf: return funnel_shift(instruction, a, b, c);
    case Op::Popc: return std::popcount(type.extend(a));
    case Op::Clz: return type.bits - std::bit_width(type.extend(a));
    case Op::Brev: return reverse_bits(type, a);
    case Op::Bfind: return find_top_bit(instruction, a);
    case Op::Bfe: return extract_field(type, a, b, c);
    case Op::Bfi: return insert_field(a, b, c, d);
    case Op::Prmt: return permute_bytes(a, b, c);
    default: throw Unsupported("integer form of a floating-point instruction");
  }
}

template <typename Integer>
bool overflows_as(const Instruction& instruction, const Inputs& inputs) {
  const auto a = static_cast<Integer>(inputs[0]);
  const auto b = static_cast<Integer>(inputs[1]);
  Integer result = 0;
  switch (instruction.op) {
    case Op::Add: return __builtin_add_overflow(a, b, &result);
    case Op::Sub: return __builtin_sub_overflow(a, b, &result);
    case Op::Neg: return __builtin_sub_overflow(0, a, &result);
    case Op::Mul: return instruction.mode == Mode::Lo && __builtin_mul_overflow(a, b, &result);
    case Op::Mad:
      return instruction.mode == Mode::Lo && (__builtin_mul_overflow(a, b, &result) ||
                                              __builtin_add_overflow(result, static_cast<Integer>(inputs[2]), &result));
    case Op::Shl: {
      const auto count = static_cast<uint32_t>(inputs[1]);
      return count >= instruction.type.bits ? a != 0 : a << count >> count != a;
    }
    default: return false;
  }
}

}  // namespace

uint64_t evaluate(const Instruction& instruction, const Inputs& inputs) {
  const Type type = instruction.type;
  switch (instruction.op) {
    case Op::Mov: return inputs[0];
    case Op::Selp: return inputs[2] & 1 ? inputs[0] : inputs[1];
    case Op::Setp: return predicate(instruction, inputs);
    case Op::Set: return predicate(instruction, inputs) ? (type.is_float() ? 0x3f800000 : 0xffffffff) : 0;
    case Op::Cvt: return convert(instruction, inputs[0]);
    default:
      return type.is_float() ? evaluate_float(instruction.op, type, inputs) : evaluate_integer(instruction, inputs);
  }
}

bool compare(const Instruction& instruction, uint64_t a, uint64_t b) {
  const Type type = instruction.source_type;
  const std::partial_ordering order =
      type.is_float() ? to_double(type, a) <=> to_double(type, b) : number(type, a) <=> number(type, b);
  const bool less = std::is_lt(order);
  const bool equal = std::is_eq(order);
  const bool greater = std::is_gt(order);
  switch (instruction.mode) {
    case Mode::Eq: return equal;
    case Mode::Ne: return less || greater;
    case Mode::Lt:
    case Mode::Lo: return less;
    case Mode::Le:
    case Mode::Ls: return less || equal;
    case Mode::Gt:
    case Mode::Hi: return greater;
    case Mode::Ge:
    case Mode::Hs: return greater || equal;
    case Mode::Equ: return !less && !greater;
    case Mode::Neu: return !equal;
    case Mode::Ltu: return !greater && !equal;
    case Mode::Leu: return !greater;
    case Mode::Gtu: return !less && !equal;
    case Mode::Geu: return !less;
    case Mode::Num: return less || equal || greater;
    case Mode::Nan: return !less && !equal && !greater;
    default: throw Unsupported("comparison");
  }
}

uint64_t combine(Mode mode, Type type, uint64_t old, uint64_t operand, uint64_t swap) {
  const Wide a = number(type, old);
  const Wide b = number(type, operand);
  switch (mode) {
    case Mode::Add: return type.is_float() ? evaluate_float(Op::Add, type, {old, operand}) : old + operand;
    case Mode::And: return old & operand;
    case Mode::Or: return old | operand;
    case Mode::Xor: return old ^ operand;
    case Mode::Min: return std::min(a, b);
    case Mode::Max: return std::max(a, b);
    case Mode::Inc: return a >= b ? 0 : old + 1;
    case Mode::Dec: return a == 0 || a > b ? operand : old - 1;
    case Mode::Exch: return operand;
    case Mode::Cas: return a == b ? swap : old;
    default: throw Unsupported("atomic operation");
  }
}

bool overflows(const Instruction& instruction, const Inputs& inputs) {
  if (instruction.type.is_float() || instruction.type.bits < 32) return false;
  return instruction.type.bits == 32 ? overflows_as<int32_t>(instruction, inputs)
                                     : overflows_as<int64_t>(instruction, inputs);
}

}  // namespace syncprove::oracle
