// PTX ISA: floating point. Floats matter only where they reach an index or a branch. The common single and double
// forms are translated so that a witness can run through them; the rest are Pure values.
#include "ptx/lowering.h"

namespace syncprove::ptx {
namespace {

using ir::FloatOp;

ValueId emit(Lowering& l, FloatOp kind, unsigned width, std::vector<ValueId> operands, bool exact) {
  const ir::Operation operation{Op::Float, static_cast<uint8_t>(width), l.builder.kernel()[operands[0]].width,
                                static_cast<uint8_t>(kind)};
  uint32_t form = 2;
  for (const bool trait :
       {l.opcode.has("ftz"), l.opcode.has("approx"), l.opcode.has("full"), l.opcode.name == "rcp", !exact})
    form = 2 * form + (trait ? 1 : 0);
  static_assert(ir::kMayFuse == 1);
  return l.builder.append({operation, 0, form, exact && !l.opcode.has("ftz"), {}, std::move(operands)});
}

struct FloatForm {
  std::string_view name;
  FloatOp kind;
  size_t operands;
  bool rounds;
};

constexpr FloatForm kForms[] = {
    {"add", FloatOp::Add, 2, true},  {"sub", FloatOp::Sub, 2, true},   {"mul", FloatOp::Mul, 2, true},
    {"div", FloatOp::Div, 2, true},  {"fma", FloatOp::Fma, 3, true},   {"mad", FloatOp::Fma, 3, true},
    {"rcp", FloatOp::Div, 1, true},  {"sqrt", FloatOp::Sqrt, 1, true}, {"min", FloatOp::Min, 2, false},
    {"max", FloatOp::Max, 2, false}, {"abs", FloatOp::Abs, 1, false},  {"neg", FloatOp::Neg, 1, false},
};

/// Rounds to an integral value in the same format, as `.rzi` and its kin ask.
ValueId round_as_asked(Lowering& l, ValueId value) {
  static constexpr std::pair<std::string_view, FloatOp> kToIntegral[] = {
      {"rzi", FloatOp::Truncate}, {"rmi", FloatOp::Floor}, {"rpi", FloatOp::Ceil}, {"rni", FloatOp::Nearest}};
  for (const auto& [modifier, kind] : kToIntegral) {
    if (l.opcode.has(modifier)) return emit(l, kind, l.builder.width(value), {value}, true);
  }
  return value;
}

/// A minimum or maximum of three is two of two, in any order. A value and its shuffle go together, as in a butterfly.
ValueId extreme_of_three(Lowering& l, FloatOp kind) {
  const Type type = l.type();
  std::array<ValueId, 3> v{};
  for (size_t i = 0; i < v.size(); ++i) v[i] = l.read_float(l.operand(i + 1), type);
  const ir::Kernel& kernel = l.builder.kernel();
  const auto shuffles = [&](ValueId a, ValueId b) { return kernel[a].op == Op::Shuffle && kernel[a].operands[0] == b; };
  for (size_t turn = 0; turn < v.size() && !shuffles(v[0], v[1]) && !shuffles(v[1], v[0]); ++turn)
    v = {v[1], v[2], v[0]};
  return emit(l, kind, type.bits, {emit(l, kind, type.bits, {v[0], v[1]}, true), v[2]}, true);
}

constexpr Translation kFloatTranslations[] = {
    {"fma", lower_float_arithmetic, {kTyped, kRoundings, "ftz sat relu oob"}},
    {"rcp sqrt", lower_float_arithmetic, {kTyped, kRoundings, "approx ftz"}},
    {"rsqrt sin cos lg2 ex2 tanh", lower_pure, {kTyped, "approx ftz"}},
    {"copysign", lower_pure, {kTyped}},
    {"testp", lower_pure, {kTyped, "finite infinite number notanumber normal subnormal"}},
};

}  // namespace

void lower_float_arithmetic(Lowering& l) {
  const std::string_view name = l.opcode.name;
  // In the narrow formats too, a butterfly leaves one value in every lane.
  if (l.opcode.types.size() == 1 && !l.type().is_plain_float() && l.operand_count() == 3 && l.type().bits <= 32 &&
      l.operand(1).kind == Operand::Kind::Name && l.operand(2).kind == Operand::Kind::Name &&
      (name == "add" || name == "mul" || name == "min" || name == "max")) {
    const auto kind = name == "mul" && !l.opcode.has("rn") ? ir::PureKind::FusableProduct : ir::PureKind::Commutative;
    const auto width = static_cast<uint8_t>(l.type().bits);
    return l.write(0, l.builder.append({{Op::Pure, width, width, static_cast<uint8_t>(kind)},
                                        0,
                                        l.pure_form(),
                                        0,
                                        {},
                                        {l.read(1, width), l.read(2, width)}}));
  }
  // Before sm_90, `a + b` in bfloat16 is written `a * 1 + b`, and `a * b` is `a * b + -0`.
  if (name == "fma" && l.opcode.types.size() == 1 && !l.type().is_plain_float() && l.operand_count() == 4 &&
      l.type().bits <= 32 && l.operand(1).kind == Operand::Kind::Name && l.operand(2).kind == Operand::Kind::Name &&
      l.operand(3).kind == Operand::Kind::Name) {
    const auto width = static_cast<uint8_t>(l.type().bits);
    const ValueId a = l.read(1, width), b = l.read(2, width), c = l.read(3, width);
    const ir::Kernel& kernel = l.builder.kernel();
    const bool adds = l.type().name.starts_with("bf16") && kernel.constant(b) == (width == 16 ? 0x3f80 : 0x3f803f80);
    if (adds || kernel.constant(c))
      return l.write(0, l.builder.append({{Op::Pure, width, width, static_cast<uint8_t>(ir::PureKind::Commutative)},
                                          0,
                                          0,
                                          0,
                                          {},
                                          {a, adds ? c : b}}));
  }
  if (l.opcode.types.size() != 1 || !l.type().is_plain_float() || !l.opcode.has_only({"rn", "ftz", "approx", "full"})) {
    return l.write_pure();
  }
  if ((name == "min" || name == "max") && l.operand_count() == 4)
    return l.write(0, extreme_of_three(l, name == "min" ? FloatOp::Min : FloatOp::Max));
  const Type type = l.type();
  for (const FloatForm& form : kForms) {
    if (form.name != l.opcode.name || l.operand_count() != form.operands + 1) continue;
    std::vector<ValueId> operands;
    if (form.name == "rcp")
      operands.push_back(l.read_float({.kind = Operand::Kind::Float32, .value = 0x3f800000}, type));
    for (size_t i = 1; i <= form.operands; ++i) operands.push_back(l.read_float(l.operand(i), type));
    // Without an explicit `.rn`, ptxas may fuse or approximate.
    return l.write(0, emit(l, form.kind, type.bits, std::move(operands), !form.rounds || l.opcode.has("rn")));
  }
  l.write_pure();
}

ValueId compare_floats(Lowering& l) {
  ir::Builder& b = l.builder;
  const Type type = l.opcode.types.back();
  const ValueId left = l.read_float(l.operand(1), type), right = l.read_float(l.operand(2), type);
  const auto test = [&](FloatOp kind, ValueId x, ValueId y) { return emit(l, kind, 1, {x, y}, true); };
  const auto either = [&](ValueId first, FloatOp kind, ValueId x, ValueId y) {
    return b.binary(Op::Or, first, test(kind, x, y));
  };
  // Each unordered relation is the negation of the opposite ordered one.
  const auto pick = [&](std::string_view ordered, ValueId holds) {
    return l.opcode.has(ordered) ? holds : b.invert(holds);
  };
  if (l.opcode.has_any({"eq", "neu"})) return pick("eq", test(FloatOp::Equal, left, right));
  if (l.opcode.has_any({"lt", "geu"})) return pick("lt", test(FloatOp::Less, left, right));
  if (l.opcode.has_any({"gt", "leu"})) return pick("gt", test(FloatOp::Less, right, left));
  if (l.opcode.has_any({"le", "gtu"}))
    return pick("le", either(test(FloatOp::Less, left, right), FloatOp::Equal, left, right));
  if (l.opcode.has_any({"ge", "ltu"}))
    return pick("ge", either(test(FloatOp::Less, right, left), FloatOp::Equal, left, right));
  if (l.opcode.has_any({"ne", "equ"}))
    return pick("ne", either(test(FloatOp::Less, left, right), FloatOp::Less, right, left));
  if (l.opcode.has_any({"nan", "num"})) return pick("nan", test(FloatOp::Unordered, left, right));
  l.not_modelled();
}

void convert_float(Lowering& l) {
  const Type to = l.type(0), from = l.type(1);
  const auto is_modelled = [](Type type) { return type.is_integer() || type.is_plain_float(); };
  if (!is_modelled(to) || !is_modelled(from) || !l.opcode.has_only({"rn", "rzi", "rmi", "rpi", "rni", "ftz"})) {
    return l.write_pure();
  }
  const ValueId source = l.read_float(l.operand(1), from);
  if (from.is_integer()) {
    return l.write(0, emit(l, from.is_signed() ? FloatOp::FromSigned : FloatOp::FromUnsigned, to.bits, {source}, true));
  }
  const FloatOp kind = !to.is_integer() ? FloatOp::Resize : to.is_signed() ? FloatOp::ToSigned : FloatOp::ToUnsigned;
  l.write(l.operand(0), emit(l, kind, to.bits, {round_as_asked(l, source)}, true), to.is_signed());
}

std::span<const Translation> float_translations() { return kFloatTranslations; }

}  // namespace syncprove::ptx
