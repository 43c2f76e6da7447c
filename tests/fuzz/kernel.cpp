#include "fuzz/kernel.h"

namespace syncprove::fuzz {

Expr apply(Op op, const Expr& a, const Expr& b) {
  const auto is = [](const Expr& expr, int constant) { return expr.op == Op::Constant && expr.value == constant; };
  if (((op == Op::Add || op == Op::Sub) && is(b, 0)) || (op == Op::Mul && is(b, 1))) return a;
  if (op == Op::Add && is(a, 0)) return b;
  return {op, {a, b}};
}

const char* name_of(Arch arch) {
  if (arch == Arch::Ampere) return "sm_80";
  return arch == Arch::Hopper ? "sm_90a" : "sm_100a";
}

Expr mask_of(const Statement& collective) {
  const size_t position = collective.kind == Statement::Kind::Shuffle ? 2 : 1;
  return position < collective.values.size() ? collective.values[position] : -1;
}

std::string substitute(const std::string& form, const std::vector<std::string>& operands) {
  std::string text;
  for (size_t i = 0; i < form.size();) {
    size_t digits = 0;
    text += form[i] == '$' ? operands.at(std::stoi(form.substr(i + 1), &digits)) : form.substr(i, 1);
    i += 1 + digits;
  }
  return text;
}

void Uses::add(const Expr& expr) {
  if (expr.op == Op::Variable) variables.insert(expr.value);
  if (expr.op == Op::Parameter) parameters.insert(expr.value);
  for (const Expr& operand : expr.operands) add(operand);
}

void Uses::add(const Block& block) {
  for (const Statement& statement : block) {
    const int results = statement.kind == Statement::Kind::Assembly ? statement.number : 1;
    for (int i = 0; i < results; ++i) variables.insert(statement.target + i);
    if (statement.kind == Statement::Kind::Call) functions.insert(statement.number);
    for (const Expr& value : statement.values) add(value);
    for (const Place& place : statement.places) {
      arrays.insert({place.array, place.alternative});
      add(place.index);
      add(place.condition);
    }
    add(statement.body);
    add(statement.otherwise);
  }
}

Uses uses_of(const Kernel& kernel) {
  Uses uses;
  uses.add(kernel.body);
  for (const int function : std::set(uses.functions)) uses.add(kernel.functions[function]);
  return uses;
}

std::string shared_symbol(const Kernel& kernel, Array array) {
  if (array == Array::DynamicA) return "dynamic_a";
  if (array == Array::DynamicB) return "dynamic_b";
  return kernel.name + (array == Array::SharedA ? "_a" : "_b");
}

}  // namespace syncprove::fuzz
