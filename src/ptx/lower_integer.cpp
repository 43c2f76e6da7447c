// PTX ISA: integer arithmetic, comparison and selection, logic and shifts, `mov` and `cvt`. A form that has no exact
// translation here still only computes a register from registers, so it becomes a Pure value.
#include "ptx/lowering.h"

namespace syncprove::ptx {
namespace {

bool is_integer_form(const Lowering& l, std::initializer_list<std::string_view> known) {
  return l.opcode.types.size() == 1 && l.type().is_integer() && l.opcode.has_only(known);
}

/// `add.cc` and its kin. The carry is some function of the operands, which keeps it as uniform as they are.
void lower_with_carry(Lowering& l) {
  std::vector<ValueId> sources = l.inputs(1);
  const ValueId carry = l.builder.read(l.context.carry);
  if (l.opcode.name.ends_with('c')) sources.push_back(carry);
  l.write_opaque(l.operand(0), Op::Pure, sources);
  if (!l.opcode.has("cc")) return;
  l.builder.write(l.context.carry, l.builder.select(l.guard(), l.builder.append(Op::Pure, 1, sources), carry));
}

Op by_sign(Type type, Op if_signed, Op if_unsigned) { return type.is_signed() ? if_signed : if_unsigned; }

void lower_other_form(Lowering& l) { l.opcode.has("cc") ? lower_with_carry(l) : lower_float_arithmetic(l); }

template <Op if_signed, Op if_unsigned = if_signed>
void lower_binary(Lowering& l) {
  if (!is_integer_form(l, {}) || l.operand_count() > 3) return lower_other_form(l);
  const Type type = l.type();
  const ValueId left = l.read(1, type.bits), right = l.read(2, type.bits);
  l.write(0, l.builder.binary(by_sign(type, if_signed, if_unsigned), left, right));
}

template <Op if_signed, Op if_unsigned = if_signed>
void lower_shift(Lowering& l) {
  if (!is_integer_form(l, {})) return l.write_pure();
  const ValueId value = l.read(1, l.type().bits), count = l.read(2, 32);
  l.write(0, l.builder.binary(by_sign(l.type(), if_signed, if_unsigned), value, count));
}

void lower_multiply(Lowering& l) {
  if (!is_integer_form(l, {"lo", "hi", "wide"})) return lower_other_form(l);
  ir::Builder& b = l.builder;
  const Type type = l.type();
  const unsigned bits = l.opcode.has("wide") ? 2 * type.bits : type.bits;
  if (bits > 64) l.not_modelled();
  const ValueId left = b.resize(l.read(1, type.bits), bits, type.is_signed());
  const ValueId right = b.resize(l.read(2, type.bits), bits, type.is_signed());
  const Op op = !l.opcode.has("hi") ? Op::Mul : type.is_signed() ? Op::MulHighSigned : Op::MulHighUnsigned;
  const ValueId product = b.binary(op, left, right);
  l.write(0, l.opcode.name == "mad" ? b.binary(Op::Add, product, l.read(3, bits)) : product);
}

ValueId sign_extend_from(ir::Builder& b, ValueId value, unsigned bits) {
  return b.with_constant(Op::AShr, b.with_constant(Op::Shl, value, b.width(value) - bits), b.width(value) - bits);
}

void lower_multiply24(Lowering& l) {
  if (!is_integer_form(l, {"lo"})) return l.write_pure();
  ir::Builder& b = l.builder;
  const auto low = [&](size_t index) {
    const ValueId value = l.read(index, 32);
    return l.type().is_signed() ? sign_extend_from(b, value, 24) : b.with_constant(Op::And, value, 0xffffff);
  };
  const ValueId left = low(1), product = b.binary(Op::Mul, left, low(2));
  l.write(0, l.opcode.name == "mad24" ? b.binary(Op::Add, product, l.read(3, 32)) : product);
}

void lower_unary(Lowering& l) {
  if (!is_integer_form(l, {})) return lower_float_arithmetic(l);
  ir::Builder& b = l.builder;
  const auto bits = static_cast<uint8_t>(l.type().bits);
  const ValueId value = l.read(1, bits), zero = b.constant(0, bits);
  const std::string_view name = l.opcode.name;
  if (name == "not") return l.write(0, b.invert(value));
  if (name == "cnot") return l.write(0, b.binary(Op::Eq, value, zero));
  if (name == "popc") return l.write(0, b.arithmetic({Op::PopCount, 32}, {value}));
  if (name == "clz") return l.write(0, b.arithmetic({Op::LeadingZeros, 32}, {value}));
  if (name == "brev") return l.write(0, b.arithmetic({Op::BitReverse, bits}, {value}));
  const ValueId negated = b.binary(Op::Sub, zero, value);
  l.write(0, name == "neg" ? negated : b.binary(Op::SMax, value, negated));
}

void lower_find_bit(Lowering& l) {
  if (!is_integer_form(l, {"shiftamt"}) || l.type().is_signed()) return l.write_pure();
  ir::Builder& b = l.builder;
  const ValueId value = l.read(1, l.type().bits), zeros = b.arithmetic({Op::LeadingZeros, 32}, {value});
  if (!l.opcode.has("shiftamt")) return l.write(0, b.binary(Op::Sub, b.constant(l.type().bits - 1, 32), zeros));
  l.write(0, b.select(b.with_constant(Op::Eq, value, 0), b.constant(-1, 32), zeros));
}

ValueId low_bits_mask(ir::Builder& b, ValueId count, unsigned bits) {
  return b.with_constant(Op::Sub, b.binary(Op::Shl, b.constant(1, bits), count), 1);
}

ValueId read_byte(Lowering& l, size_t index) { return l.builder.with_constant(Op::And, l.read(index, 32), 0xff); }

void lower_extract_field(Lowering& l) {
  if (!is_integer_form(l, {})) return l.write_pure();
  ir::Builder& b = l.builder;
  const unsigned bits = l.type().bits;
  const ValueId value = l.read(1, bits), position = read_byte(l, 2), length = read_byte(l, 3);
  if (!l.type().is_signed()) {
    const ValueId shifted = b.binary(Op::LShr, value, position);
    return l.write(0, b.binary(Op::And, shifted, low_bits_mask(b, length, bits)));
  }
  const auto known = b.kernel().constant(length);
  if (!known || *known == 0) return l.write_pure();
  l.write(0, sign_extend_from(b, b.binary(Op::AShr, value, position), std::min<unsigned>(*known, bits)));
}

void lower_insert_field(Lowering& l) {
  if (!is_integer_form(l, {})) return l.write_pure();
  ir::Builder& b = l.builder;
  const unsigned bits = l.type().bits;
  const ValueId position = read_byte(l, 3);
  const ValueId mask = b.binary(Op::Shl, low_bits_mask(b, read_byte(l, 4), bits), position);
  const ValueId field = b.binary(Op::And, b.binary(Op::Shl, l.read(1, bits), position), mask);
  const ValueId base = l.read(2, bits);
  l.write(0, b.binary(Op::Or, field, b.binary(Op::And, base, b.invert(mask))));
}

/// A bit count of `bmsk` or `szext`, which either saturates or wraps at 32.
ValueId read_bit_count(Lowering& l, size_t index) {
  return l.builder.with_constant(l.opcode.has("clamp") ? Op::UMin : Op::And, l.read(index, 32),
                                 l.opcode.has("clamp") ? 32 : 31);
}

void lower_bit_mask(Lowering& l) {
  if (!is_integer_form(l, {"clamp", "wrap"})) return l.write_pure();
  const ValueId position = read_bit_count(l, 1);
  l.write(0, l.builder.binary(Op::Shl, low_bits_mask(l.builder, read_bit_count(l, 2), 32), position));
}

void lower_extend_field(Lowering& l) {
  if (!is_integer_form(l, {"clamp", "wrap"}) || l.type().is_signed()) return l.write_pure();
  const ValueId value = l.read(1, 32);
  l.write(0, l.builder.binary(Op::And, value, low_bits_mask(l.builder, read_bit_count(l, 2), 32)));
}

/// The function of `inputs` whose truth table is `table`, with the first input as the table's highest index bit.
ValueId truth_table(ir::Builder& b, std::span<const ValueId> inputs, uint64_t table) {
  if (inputs.empty()) return b.constant(table != 0 ? -1 : 0, 32);
  const unsigned half = 1U << (inputs.size() - 1);
  const uint64_t if_clear = table & ((1U << half) - 1), flips = if_clear ^ (table >> half);
  const ValueId rest = truth_table(b, inputs.subspan(1), if_clear);
  if (flips == 0) return rest;
  return b.binary(Op::Xor, rest, b.binary(Op::And, inputs[0], truth_table(b, inputs.subspan(1), flips)));
}

void lower_logic3(Lowering& l) {
  if (!is_integer_form(l, {}) || l.operand(4).kind != Operand::Kind::Integer) return l.write_pure();
  const std::array inputs{l.read(1, 32), l.read(2, 32), l.read(3, 32)};
  l.write(0, truth_table(l.builder, inputs, l.operand(4).value & 0xff));
}

void lower_funnel_shift(Lowering& l) {
  if (!is_integer_form(l, {"l", "r", "clamp", "wrap"})) return l.write_pure();
  ir::Builder& b = l.builder;
  const ValueId count = l.opcode.has("clamp") ? b.with_constant(Op::UMin, l.read(3, 32), 32)
                                              : b.with_constant(Op::And, l.read(3, 32), 31);
  const ValueId rest = b.binary(Op::Sub, b.constant(32, 32), count);
  const bool left = l.opcode.has("l");
  const ValueId high = b.binary(Op::Shl, l.read(2, 32), left ? count : rest);
  l.write(0, b.binary(Op::Or, high, b.binary(Op::LShr, l.read(1, 32), left ? rest : count)));
}

void lower_permute(Lowering& l) {
  if (!is_integer_form(l, {})) return l.write_pure();
  l.write(0, l.builder.arithmetic({Op::PermuteBytes, 32}, {l.read(1, 32), l.read(2, 32), l.read(3, 32)}));
}

ValueId compare_integers(Lowering& l) {
  ir::Builder& b = l.builder;
  const Type type = l.opcode.types.back();
  const ValueId left = l.read(1, type.bits), right = l.read(2, type.bits);
  const Op less = type.is_signed() && !l.opcode.has_any({"lo", "ls", "hi", "hs"}) ? Op::SLt : Op::ULt;
  if (l.opcode.has("eq")) return b.binary(Op::Eq, left, right);
  if (l.opcode.has("ne")) return b.invert(b.binary(Op::Eq, left, right));
  if (l.opcode.has_any({"lt", "lo"})) return b.binary(less, left, right);
  if (l.opcode.has_any({"gt", "hi"})) return b.binary(less, right, left);
  if (l.opcode.has_any({"le", "ls"})) return b.invert(b.binary(less, right, left));
  if (l.opcode.has_any({"ge", "hs"})) return b.invert(b.binary(less, left, right));
  l.not_modelled();
}

/// `setp` and `set`.
void lower_compare(Lowering& l) {
  ir::Builder& b = l.builder;
  const bool to_register = l.opcode.name == "set";
  const Type type = l.type(to_register ? 1 : 0);
  if ((!type.is_integer() && !type.is_plain_float()) || (to_register && !l.type().is_integer())) return l.write_pure();
  const ValueId holds = type.is_integer() ? compare_integers(l) : compare_floats(l);
  const auto combine = [&](ValueId value) {
    if (!l.opcode.has_any({"and", "or", "xor"})) return value;
    return b.binary(l.opcode.has("and") ? Op::And : l.opcode.has("or") ? Op::Or : Op::Xor, value, l.read(3, 1));
  };
  const std::span<const Operand> targets = l.items(0);
  const ValueId first = combine(holds), second = targets.size() > 1 ? combine(b.invert(holds)) : ir::kNone;
  l.write(targets[0], first, to_register);
  if (second != ir::kNone) l.write(targets[1], second);
}

void lower_select(Lowering& l) {
  const ValueId if_true = l.read_float(l.operand(1), l.type()), if_false = l.read_float(l.operand(2), l.type());
  l.write(0, l.builder.select(l.read(3, 1), if_true, if_false));
}

void lower_move(Lowering& l) {
  ir::Builder& b = l.builder;
  const unsigned bits = l.type().bits;
  const std::span<const Operand> targets = l.items(0), sources = l.items(1);
  const unsigned part = bits / (targets.size() * sources.size());
  if (bits > 64 || !l.opcode.modifiers.empty() || part == 0) return l.write_pure();
  if (targets.size() > 1) {
    const ValueId whole = l.read(1, bits);
    for (size_t i = 0; i < targets.size(); ++i)
      l.write(targets[i], b.resize(b.with_constant(Op::LShr, whole, i * part), part));
    return;
  }
  ValueId whole = sources.size() == 1 ? l.read_float(sources[0], l.type()) : b.resize(l.read(sources[0], part), bits);
  for (size_t i = 1; i < sources.size(); ++i) {
    whole = b.binary(Op::Or, whole, b.with_constant(Op::Shl, b.resize(l.read(sources[i], part), bits), i * part));
  }
  // See `drop_renamings`. Accumulators have 32 bits.
  if (l.context.marks_moves && bits == 32 && sources.size() == 1) whole = b.binary(Op::Or, whole, whole);
  l.write(0, whole);
}

void lower_convert(Lowering& l) {
  if (l.opcode.types.size() != 2 || l.operand_count() != 2) return l.write_pure();
  const Type to = l.type(0), from = l.type(1);
  if (!to.is_integer() || !from.is_integer()) return convert_float(l);
  if (!l.opcode.modifiers.empty()) return l.write_pure();
  l.write(l.operand(0), l.builder.resize(l.read(1, from.bits), to.bits, from.is_signed()), to.is_signed());
}

constexpr Translation kIntegerTranslations[] = {
    {"add", lower_binary<Op::Add>},
    {"sub", lower_binary<Op::Sub>},
    {"div", lower_binary<Op::SDiv, Op::UDiv>},
    {"rem", lower_binary<Op::SRem, Op::URem>},
    {"min", lower_binary<Op::SMin, Op::UMin>},
    {"max", lower_binary<Op::SMax, Op::UMax>},
    {"and", lower_binary<Op::And>},
    {"or", lower_binary<Op::Or>},
    {"xor", lower_binary<Op::Xor>},
    {"shl", lower_shift<Op::Shl>},
    {"shr", lower_shift<Op::AShr, Op::LShr>},
    {"mul", lower_multiply},
    {"mad", lower_multiply},
    {"mul24", lower_multiply24},
    {"mad24", lower_multiply24},
    {"addc", lower_with_carry},
    {"subc", lower_with_carry},
    {"madc", lower_with_carry},
    {"not", lower_unary},
    {"cnot", lower_unary},
    {"neg", lower_unary},
    {"abs", lower_unary},
    {"popc", lower_unary},
    {"clz", lower_unary},
    {"brev", lower_unary},
    {"bfind", lower_find_bit},
    {"bfe", lower_extract_field},
    {"bfi", lower_insert_field},
    {"lop3", lower_logic3},
    {"shf", lower_funnel_shift},
    {"prmt", lower_permute},
    {"setp", lower_compare},
    {"set", lower_compare},
    {"selp", lower_select},
    {"mov", lower_move},
    {"cvt", lower_convert},
    {"slct", lower_pure},
    {"sad", lower_pure},
    {"fns", lower_pure},
    {"szext", lower_extend_field},
    {"bmsk", lower_bit_mask},
    {"dp4a", lower_pure},
    {"dp2a", lower_pure},
    {"createpolicy", lower_pure},
    {"vadd", lower_pure},
    {"vadd2", lower_pure},
    {"vadd4", lower_pure},
    {"vsub", lower_pure},
    {"vsub2", lower_pure},
    {"vsub4", lower_pure},
    {"vabsdiff", lower_pure},
    {"vabsdiff2", lower_pure},
    {"vabsdiff4", lower_pure},
    {"vmin", lower_pure},
    {"vmin2", lower_pure},
    {"vmin4", lower_pure},
    {"vmax", lower_pure},
    {"vmax2", lower_pure},
    {"vmax4", lower_pure},
    {"vset", lower_pure},
    {"vset2", lower_pure},
    {"vset4", lower_pure},
    {"vavrg2", lower_pure},
    {"vavrg4", lower_pure},
    {"vshl", lower_pure},
    {"vshr", lower_pure},
    {"vmad", lower_pure},
};

}  // namespace

std::span<const Translation> integer_translations() { return kIntegerTranslations; }

}  // namespace syncprove::ptx
