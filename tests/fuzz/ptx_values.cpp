#include "fuzz/ptx_values.h"

#include <fmt/ranges.h>

#include <bit>
#include <map>

namespace syncprove::fuzz {
namespace {

// clang-format off
const std::map<Op, std::string> kOpcodes = {
    {Op::Add, "add.s32"}, {Op::Sub, "sub.s32"}, {Op::Mul, "mul.lo.s32"}, {Op::Div, "div.s32"},
    {Op::DivUnsigned, "div.u32"}, {Op::Rem, "rem.s32"}, {Op::RemUnsigned, "rem.u32"}, {Op::Shl, "shl.b32"},
    {Op::Shr, "shr.s32"}, {Op::ShrUnsigned, "shr.u32"}, {Op::And, "and.b32"}, {Op::Or, "or.b32"}, {Op::Xor, "xor.b32"},
    {Op::Min, "min.s32"}, {Op::MinUnsigned, "min.u32"}, {Op::Max, "max.s32"}, {Op::LowByte, "cvt.u32.u8"},
    {Op::LowShortSigned, "cvt.s32.s16"}, {Op::Less, "setp.lt.s32"}, {Op::LessUnsigned, "setp.lt.u32"},
    {Op::LessEqual, "setp.le.s32"}, {Op::Equal, "setp.eq.s32"}, {Op::NotEqual, "setp.ne.s32"}, {Op::Both, "and.pred"},
    {Op::Either, "or.pred"}, {Op::Not, "not.pred"}, {Op::PopCount, "popc.b32"}};
// clang-format on

std::string space_of(Array array) {
  if (is_shared(array)) return ".shared";
  if (array == Array::Passed || array == Array::TensorMaps) return "";
  return array == Array::Local ? ".local" : ".global";
}

}  // namespace

std::string PtxValues::declarations() const {
  return fmt::format("  .reg .b32 %r<{}>;\n  .reg .b64 %rd<{}>;\n  .reg .pred %p<{}>;\n", words_ + 1, longs_ + 1,
                     predicates_ + 1);
}

std::string PtxValues::word(const std::string& opcode, const std::string& operands) {
  std::string result = new_word();
  emit("{} {}, {}", opcode, result, operands);
  return result;
}

std::string PtxValues::value(const Expr& expr) {
  const auto special = [&](const char* name) { return word("mov.u32", fmt::format("{}.{}", name, "xyz"[expr.value])); };
  switch (expr.op) {
    case Op::Constant: return std::to_string(expr.value);
    case Op::Variable: return fmt::format("%v{}", expr.value);
    case Op::Parameter: return fmt::format("%n{}", expr.value);
    case Op::ThreadId: return special("%tid");
    case Op::BlockSize: return special("%ntid");
    case Op::BlockId: return special("%ctaid");
    case Op::GridSize: return special("%nctaid");
    case Op::LaneId: return word("mov.u32", "%laneid");
    case Op::LowByte:
    case Op::PopCount:
    case Op::LowShortSigned: return word(kOpcodes.at(expr.op), value_in_register(expr.operands[0]));
    default: break;
  }
  if (divides_by_multiplying(expr)) return division(expr);
  if (expr.op >= Op::Less) return word("selp.b32", "1, 0, " + predicate(expr));
  const auto list = [](std::initializer_list<std::string> names) { return fmt::format("{}", fmt::join(names, ", ")); };
  const std::vector<Expr>& operands = expr.operands;
  if (expr.op == Op::Select) {
    return word("selp.b32", list({value(operands[1]), value(operands[2]), predicate(operands[0])}));
  }
  if (expr.op == Op::Add && operands[0].op == Op::Mul) {
    const std::vector<Expr>& factors = operands[0].operands;
    return word("mad.lo.s32", list({value(factors[0]), value(factors[1]), value(operands[1])}));
  }
  return word(kOpcodes.at(expr.op), list({value(operands[0]), value(operands[1])}));
}

std::string PtxValues::value_in_register(const Expr& expr) {
  return expr.op == Op::Constant ? word("mov.b32", value(expr)) : value(expr);
}

std::string PtxValues::predicate(const Expr& expr) {
  if (expr.op < Op::Less) return predicate(unequal(expr, 0));
  std::string operands;
  for (const Expr& operand : expr.operands)
    operands += ", " + (expr.op >= Op::Both ? predicate(operand) : value(operand));
  std::string result = new_predicate();
  emit("{} {}{}", kOpcodes.at(expr.op), result, operands);
  return result;
}

std::string PtxValues::base_address(Array array, bool is_narrow, bool is_generic) {
  if (is_narrow) return word("mov.u32", shared_symbol(kernel_, array));
  if (array == Array::Passed) return "%passed";
  std::string base = new_long();
  if (array == Array::TensorMaps) {
    emit("mov.u64 {0}, p_maps; cvta.param.u64 {0}, {0}", base);
    return base;
  }
  if (space_of(array) == ".global") {
    const char* pointer = array == Array::In ? "%in" : (array == Array::Out ? "%out" : "%control");
    emit("{} {}, {}", is_generic ? "mov.u64" : "cvta.to.global.u64", base, pointer);
    return base;
  }
  emit("mov.u64 {}, {}", base, array == Array::Local ? "scratch" : shared_symbol(kernel_, array));
  if (is_generic) emit("cvta{}.u64 {}, {}", space_of(array), base, base);
  return base;
}

PtxValues::Address PtxValues::address(const Place& place) {
  const bool is_generic =
      place.addressing == Addressing::Generic || space_of(place.array) != space_of(place.alternative);
  const bool is_narrow = !is_generic && place.addressing == Addressing::Narrow && is_shared(place.array);
  Address result{base_address(place.array, is_narrow, is_generic), 0, is_generic ? "" : space_of(place.array)};
  if (place.alternative != place.array) {
    const std::string other = base_address(place.alternative, is_narrow, is_generic);
    const std::string condition = predicate(place.condition);
    emit("selp.b{0} {1}, {1}, {2}, {3}", is_narrow ? 32 : 64, result.base, other, condition);
  }

  // Like a compiler, moves a constant term into the instruction. The register alone may then point outside the array.
  const Expr* index = &place.index;
  const bool has_small_term = index->op == Op::Add && index->operands[1].op == Op::Constant &&
                              index->operands[1].value > -kSharedBytes && index->operands[1].value < kSharedBytes;
  if (has_small_term && place.addressing != Addressing::WideUnsigned) {
    result.offset = index->operands[1].value * place.bytes;
    index = index->operands.data();
  }
  const std::string element = value_in_register(*index);
  if (is_narrow) {
    const int shift = std::countr_zero(static_cast<unsigned>(place.bytes));
    result.base = word("add.s32", result.base + ", " + word("shl.b32", fmt::format("{}, {}", element, shift)));
    return result;
  }
  const std::string sum = new_long();
  emit("mul.wide.{}32 {}, {}, {}", place.addressing == Addressing::WideUnsigned ? 'u' : 's', sum, element, place.bytes);
  emit("add.s64 {0}, {1}, {0}", sum, result.base);
  result.base = sum;
  return result;
}

}  // namespace syncprove::fuzz
