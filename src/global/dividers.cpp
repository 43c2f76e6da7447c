#include "global/dividers.h"

#include <fmt/format.h>

#include <algorithm>

#include "ir/print.h"

namespace syncprove::global {
namespace {

using ir::Op;
using ir::ValueId;

bool is_word_parameter(const ir::Instruction& step) { return step.op == Op::Parameter && step.width == 32; }

bool is_word_operation(const domain::Atom& atom, Op op) {
  return atom.kind == domain::Atom::Kind::Opaque && atom.operation.op == op && atom.operation.width == 32;
}

std::optional<Divider> divider_of(const ir::Kernel& kernel, ValueId quotient, ValueId divisor) {
  const ir::Instruction& shift = kernel[quotient];
  if (shift.op != Op::LShr || !is_word_parameter(kernel[shift.operands[1]]) || !is_word_parameter(kernel[divisor]) ||
      kernel[shift.operands[0]].op != Op::Add)
    return std::nullopt;
  const auto& summands = kernel[shift.operands[0]].operands;
  for (const size_t side : {0, 1}) {
    const ir::Instruction& high = kernel[summands[side]];
    for (size_t factor = 0; high.op == Op::MulHighUnsigned && factor < 2; ++factor) {
      if (high.operands[1 - factor] == summands[1 - side] && is_word_parameter(kernel[high.operands[factor]]))
        return Divider{divisor, high.operands[factor], shift.operands[1]};
    }
  }
  return std::nullopt;
}

}  // namespace

std::string Divider::condition(const ir::Kernel& kernel) const {
  return fmt::format("fastdiv({}, {}, {})", ir::input_name(kernel, kernel[divisor]),
                     ir::input_name(kernel, kernel[multiplier]), ir::input_name(kernel, kernel[shift]));
}

std::vector<Divider> find_dividers(const ir::Kernel& kernel) {
  std::vector<Divider> dividers;
  const auto add = [&](ValueId quotient, ValueId divisor) {
    if (const auto divider = divider_of(kernel, quotient, divisor)) dividers.push_back(*divider);
  };
  for (const ir::Instruction& step : kernel.instructions) {
    const bool subtracts = step.op == Op::Sub && kernel[step.operands[1]].op == Op::Mul;
    if (!subtracts && step.op != Op::Mul) continue;
    const auto& factors = subtracts ? kernel[step.operands[1]].operands : step.operands;
    for (const size_t side : {0, 1}) {
      const ir::Instruction& factor = kernel[factors[side]];
      if (subtracts) add(factors[side], factors[1 - side]);
      // A compiler may move the sign into a factor, as in `quotient * (pitch - divisor)`.
      if (subtracts || factor.op != Op::Sub) continue;
      add(factors[1 - side], factor.operands[1]);
      add(factor.operands[1], factors[1 - side]);
    }
  }
  return dividers;
}

std::optional<FastDivision> match_division(domain::Algebra& algebra, const values::EventGraph& graph,
                                           std::span<const Divider> dividers, const domain::Atom& atom) {
  if (dividers.empty() || !is_word_operation(atom, Op::LShr)) return std::nullopt;
  const auto reads = [&](domain::Value value, ValueId parameter) {
    const auto source = value->atom() != nullptr ? graph.sources.find(value->atom()) : graph.sources.end();
    return source != graph.sources.end() && source->second == parameter;
  };
  for (const domain::Term& term : atom.operands[0]->terms) {
    const domain::Value dividend = algebra.subtract(atom.operands[0], term.atom->value);
    for (size_t side = 0; is_word_operation(*term.atom, Op::MulHighUnsigned) && side < 2; ++side) {
      const auto divider = std::ranges::find_if(dividers, [&](const Divider& one) {
        return reads(term.atom->operands[side], one.multiplier) && reads(atom.operands[1], one.shift);
      });
      if (divider != dividers.end() && term.atom->operands[1 - side] == dividend)
        return FastDivision{&*divider, dividend};
    }
  }
  return std::nullopt;
}

}  // namespace syncprove::global
