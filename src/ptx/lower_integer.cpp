// PTX ISA: integer arithmetic, comparison and selection, logic and shifts, `mov` and `cvt`. A form that has no exact
// translation here still only computes a register from registers, so it becomes a Pure value.
#include "ptx/lowering.h"

namespace syncprove::ptx {
namespace {

bool is_integer_form(const Lowering& l, std::initializer_list<std::string_view> known) {
  return l.opcode.types.size() == 1 && l.type().is_integer() && l.opcode.has_only(known);
}

Op by_sign(Type type, Op if_signed, Op if_unsigned) { return type.is_signed() ? if_signed : if_unsigned; }

template <Op if_signed, Op if_unsigned = if_signed>
void lower_binary(Lowering& l) {
  if (!is_integer_form(l, {"relu"}) || l.operand_count() > 3) return lower_float_arithmetic(l);
  const Type type = l.type();
  const ValueId left = l.read(1, type.bits), right = l.read(2, type.bits);
  const ValueId result = l.builder.binary(by_sign(type, if_signed, if_unsigned), left, right);
  l.write(0, l.opcode.has("relu") ? l.builder.with_constant(Op::SMax, result, 0) : result);
}

template <Op if_signed, Op if_unsigned = if_signed>
void lower_shift(Lowering& l) {
  if (!is_integer_form(l, {})) return l.write_pure();
  const ValueId value = l.read(1, l.type().bits), count = l.read(2, 32);
  l.write(0, l.builder.binary(by_sign(l.type(), if_signed, if_unsigned), value, count));
}

ValueId read_product(Lowering& l) {
  ir::Builder& b = l.builder;
  const Type type = l.type();
  const unsigned bits = l.opcode.has("wide") ? 2 * type.bits : type.bits;
  if (bits > 64) l.not_modelled();
  const ValueId left = b.resize(l.read(1, type.bits), bits, type.is_signed());
  const ValueId right = b.resize(l.read(2, type.bits), bits, type.is_signed());
  return b.binary(l.opcode.has("hi") ? by_sign(type, Op::MulHighSigned, Op::MulHighUnsigned) : Op::Mul, left, right);
}

void lower_multiply(Lowering& l) {
  if (!is_integer_form(l, {"lo", "hi", "wide"})) return lower_float_arithmetic(l);
  ir::Builder& b = l.builder;
  const ValueId product = read_product(l);
  l.write(0, l.opcode.name == "mad" ? b.binary(Op::Add, product, l.read(3, b.width(product))) : product);
}

/// `add.cc` and its kin.
void lower_with_carry(Lowering& l) {
  ir::Builder& b = l.builder;
  if (!l.type().is_integer()) l.not_modelled();
  const bool subtracts = l.opcode.name.starts_with("sub"), multiplies = l.opcode.name.starts_with("mad");
  const uint32_t flag = subtracts ? l.context.borrow : l.context.carry;
  const unsigned bits = l.type().bits;
  const ValueId left = multiplies ? read_product(l) : l.read(1, bits), right = l.read(multiplies ? 3 : 2, bits);
  const ValueId in = l.opcode.name.ends_with('c') ? b.read(flag) : b.constant(0, 1);
  const Op op = subtracts ? Op::Sub : Op::Add;
  l.write(0, b.binary(op, b.binary(op, left, right), b.resize(in, bits)));
  if (!l.opcode.has("cc")) return;
  // Comparing with the room that is left needs no sum that wraps.
  const ValueId room = subtracts ? left : b.invert(left);
  const ValueId out =
      b.binary(Op::Or, b.binary(Op::ULt, room, right), b.binary(Op::And, in, b.binary(Op::Eq, room, right)));
  // The ISA does not say how a carry reads as a borrow, or the reverse.
  for (const uint32_t each : {l.context.carry, l.context.borrow})
    b.write(each, b.select(l.guard(), each == flag ? out : b.append(Op::Pure, 1, {out}), b.read(each)));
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

/// `dp4a` and `dp2a`.
void lower_dot_product(Lowering& l) {
  ir::Builder& b = l.builder;
  const auto field = [&](size_t side, unsigned index, unsigned bits) {
    const ValueId shifted = b.with_constant(Op::LShr, l.read(1 + side, 32), index * bits);
    return l.type(side).is_signed() ? sign_extend_from(b, shifted, bits)
                                    : b.with_constant(Op::And, shifted, (1 << bits) - 1);
  };
  const unsigned terms = l.opcode.name == "dp4a" ? 4 : 2;
  ValueId sum = l.read(3, 32);
  for (unsigned i = 0; i < terms; ++i) {
    const ValueId left = field(0, i, 32 / terms);
    sum = b.binary(Op::Add, sum, b.binary(Op::Mul, left, field(1, l.opcode.has("hi") ? i + 2 : i, 8)));
  }
  l.write(0, sum);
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
  if (!is_integer_form(l, {"clamp", "wrap"})) return l.write_pure();
  ir::Builder& b = l.builder;
  const ValueId value = l.read(1, 32), count = read_bit_count(l, 2);
  if (!l.type().is_signed()) return l.write(0, b.binary(Op::And, value, low_bits_mask(b, count, 32)));
  const ValueId rest = b.binary(Op::Sub, b.constant(32, 32), count);
  l.write(0, b.binary(Op::AShr, b.binary(Op::Shl, value, rest), rest));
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

void lower_select_by_sign(Lowering& l) {
  ir::Builder& b = l.builder;
  const ValueId if_true = l.read_float(l.operand(1), l.type()), if_false = l.read_float(l.operand(2), l.type());
  const ValueId chooser = l.read_float(l.operand(3), l.type(1));
  const ValueId fails =
      l.type(1).is_integer() ? b.with_constant(Op::SLt, chooser, 0) : b.append(Op::Pure, 1, {chooser});
  l.write(0, b.select(fails, if_false, if_true));
}

/// See `drop_renamings`. Accumulators have 32 bits.
ValueId marked_as_move(Lowering& l, ValueId value) {
  return l.context.marks_moves && l.builder.width(value) == 32 ? l.builder.binary(Op::Or, value, value) : value;
}

void move_vector(Lowering& l) {
  const std::span<const Operand> targets = l.items(0), sources = l.items(1);
  if (targets.size() != sources.size()) return l.write_pure();
  std::vector<ValueId> values;
  for (const Operand& source : sources) values.push_back(marked_as_move(l, l.read_float(source, l.type())));
  for (size_t i = 0; i < targets.size(); ++i) l.write(targets[i], values[i]);
}

void lower_move(Lowering& l) {
  ir::Builder& b = l.builder;
  const unsigned bits = l.type().bits;
  const std::span<const Operand> targets = l.items(0), sources = l.items(1);
  const unsigned part = bits / (targets.size() * sources.size());
  if (bits == 128 && targets.size() == 1 && sources.size() == 2) {
    return l.write(0, b.append({{Op::Pure, 64, 64, static_cast<uint8_t>(ir::PureKind::Packed)},
                                0,
                                0,
                                0,
                                {},
                                {l.read(sources[0], 64), l.read(sources[1], 64)}}));
  }
  if (bits > 64 || part == 0) return l.write_pure();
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
  l.write(0, sources.size() == 1 ? marked_as_move(l, whole) : whole);
}

ValueId saturate(ir::Builder& b, ValueId value, Type from, Type to) {
  const auto value_bits = [](Type type) { return type.is_signed() ? type.bits - 1 : type.bits; };
  if (from.is_signed() && (!to.is_signed() || to.bits < from.bits))
    value = b.with_constant(Op::SMax, value, to.is_signed() ? -(int64_t{1} << value_bits(to)) : 0);
  if (value_bits(to) >= value_bits(from)) return value;
  return b.with_constant(by_sign(from, Op::SMin, Op::UMin), value,
                         static_cast<int64_t>((uint64_t{1} << value_bits(to)) - 1));
}

void lower_convert(Lowering& l) {
  if (l.opcode.types.size() != 2 || l.operand_count() != 2) return l.write_pure();
  const Type to = l.type(0), from = l.type(1);
  if (!to.is_integer() || !from.is_integer()) return convert_float(l);
  if (!l.opcode.has_only({"sat"})) return l.write_pure();
  const ValueId source = l.read(1, from.bits);
  const ValueId value = l.opcode.has("sat") ? saturate(l.builder, source, from, to) : source;
  l.write(l.operand(0), l.builder.resize(value, to.bits, from.is_signed()), to.is_signed());
}

/// The register of a video instruction's operand, such as `-%r1.b0`.
Operand without_selector(Operand operand) {
  const size_t dot = operand.name.rfind('.');
  const std::string_view selector = dot == std::string_view::npos ? "" : operand.name.substr(dot + 1);
  if (selector.size() > 1 && (selector[0] == 'b' || selector[0] == 'h')) operand.name = operand.name.substr(0, dot);
  operand.has_minus = false;
  return operand;
}

/// A selector on the result merges it with the last operand, so the whole register is written all the same.
void lower_video(Lowering& l) {
  l.refuse_rewriting();
  std::vector<ValueId> sources;
  for (size_t i = 1; i < l.operand_count(); ++i) sources.push_back(l.read(without_selector(l.operand(i)), 32));
  l.write_opaque(without_selector(l.operand(0)), Op::Pure, sources);
}

constexpr std::string_view kRelations = "eq ne lt le gt ge";
constexpr std::string_view kOtherRelations = "lo ls hi hs equ neu ltu leu gtu geu num nan";

constexpr Translation kIntegerTranslations[] = {
    {"add", lower_binary<Op::Add>, {kTyped, kRoundings, "ftz sat"}},
    {"sub", lower_binary<Op::Sub>, {kTyped, kRoundings, "ftz sat"}},
    {"div", lower_binary<Op::SDiv, Op::UDiv>, {kTyped, kRoundings, "ftz approx full"}},
    {"rem", lower_binary<Op::SRem, Op::URem>, {kTyped}},
    {"min", lower_binary<Op::SMin, Op::UMin>, {kTyped, "ftz NaN xorsign abs relu"}},
    {"max", lower_binary<Op::SMax, Op::UMax>, {kTyped, "ftz NaN xorsign abs relu"}},
    {"and", lower_binary<Op::And>, {kTyped}},
    {"or", lower_binary<Op::Or>, {kTyped}},
    {"xor", lower_binary<Op::Xor>, {kTyped}},
    {"shl", lower_shift<Op::Shl>, {kTyped}},
    {"shr", lower_shift<Op::AShr, Op::LShr>, {kTyped}},
    {"mul mad", lower_multiply, {kTyped, kRoundings, "lo hi wide ftz sat"}},
    {"mul24 mad24", lower_multiply24, {kTyped, "lo hi sat"}},
    {"add.cc sub.cc addc subc", lower_with_carry, {kTyped, "cc"}},
    {"mad.cc madc", lower_with_carry, {kTyped, "cc lo hi"}},
    {"dp4a", lower_dot_product, {kTyped}},
    {"dp2a", lower_dot_product, {kTyped, "lo hi"}},
    {"not cnot popc clz brev", lower_unary, {kTyped}},
    {"neg abs", lower_unary, {kTyped, "ftz"}},
    {"bfind", lower_find_bit, {kTyped, "shiftamt"}},
    {"bfe", lower_extract_field, {kTyped}},
    {"bfi", lower_insert_field, {kTyped}},
    {"szext", lower_extend_field, {kTyped, "clamp wrap"}},
    {"bmsk", lower_bit_mask, {kTyped, "clamp wrap"}},
    {"lop3", lower_logic3, {kTyped, "and or"}},
    {"shf", lower_funnel_shift, {kTyped, "l r clamp wrap"}},
    {"prmt", lower_permute, {kTyped, "f4e b4e rc8 ecl ecr rc16"}},
    {"setp set", lower_compare, {kTyped, kRelations, kOtherRelations, "and or xor ftz"}},
    {"selp", lower_select, {kTyped}},
    {"slct", lower_select_by_sign, {kTyped, "ftz"}},
    {"mov", lower_move, {kTyped}},
    {"mov.v2 mov.v4", move_vector, {kTyped}},
    {"cvt",
     lower_convert,
     {kTyped, kRoundings, "rni rzi rmi rpi rna rs ftz sat satfinite relu pzo pack",
      "s4 u4 s2 u2 s2f6x2 ue5m3x2 scaled::n#::ue8m0"}},
    {"sad fns", lower_pure, {kTyped}},
    {"clmad", lower_pure, {kTyped, "lo hi"}},
    {"createpolicy", lower_pure, {kTyped, kL2Priorities, "range fractional cvt global L2"}},
    {"vadd vsub vabsdiff vmin vmax", lower_video, {kTyped, "sat add min max"}},
    {"vadd2 vsub2 vavrg2 vabsdiff2 vmin2 vmax2 vadd4 vsub4 vavrg4 vabsdiff4 vmin4 vmax4",
     lower_video,
     {kTyped, "sat add"}},
    {"vset vset2 vset4", lower_video, {kTyped, kRelations, "add min max"}},
    {"vshl vshr", lower_video, {kTyped, "sat clamp wrap add min max"}},
    {"vmad", lower_video, {kTyped, "po sat shr7 shr15"}},
};

}  // namespace

std::span<const Translation> integer_translations() { return kIntegerTranslations; }

}  // namespace syncprove::ptx
