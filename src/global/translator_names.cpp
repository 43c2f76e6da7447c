// From the translator's unknowns back to the launch: their names, and their values in a record.
#include <fmt/format.h>

#include <algorithm>

#include "domain/substitution.h"
#include "global/translator.h"

namespace syncprove::global {
namespace {

using ir::Op;

/// Conditions are compared as text, so their order cannot be that in which an attempt has met the unknowns.
bool comes_first(std::string_view a, std::string_view b) {
  return std::pair(a.starts_with('('), a) < std::pair(b.starts_with('('), b);
}

}  // namespace

bool Translator::is_parameter(const Atom* atom) const {
  return names_.contains(atom) && fields_.at(atom).first != ir::kNone;
}

bool Translator::excludes_sample(Value condition) {
  return std::ranges::any_of(source_.samples, [&](const ir::Launch& sample) {
    domain::Substitution fill(algebra_);
    for (const auto& [atom, field] : fields_) {
      const int64_t step = sizes_.contains(field) ? sizes_.at(field) : 1;
      if (const auto given = sample.parameters.find(field); given != sample.parameters.end())
        fill.replace(atom, algebra_.constant(given->second.value / step));
      if (field.first == ir::kNone && sample.grid)
        fill.replace(atom, algebra_.constant(sample.grid->extent[field.second] / step));
    }
    return sample.block == source_.launch.block && fill(condition)->is(0);
  });
}

std::string Translator::text(const Atom* atom) const {
  if (const auto name = names_.find(atom); name != names_.end()) return name->second;
  std::vector<std::string> parts;
  for (const Value operand : atom->kind == Atom::Kind::Product ? factors_of(atom) : atom->operands) {
    const std::string part = text(operand);
    if (part.empty()) return {};
    const bool is_closed = operand->atom() != nullptr && operand->atom()->kind != Atom::Kind::Product;
    parts.push_back(is_closed || part.find(' ') == std::string::npos ? part : "(" + part + ")");
  }
  if (atom->kind == Atom::Kind::Product) {
    std::ranges::sort(parts, comes_first);
    return fmt::format("{}", fmt::join(parts, " * "));
  }
  if (atom->kind == Atom::Kind::Quotient && atom->operands[0]->range.low >= 0)
    return fmt::format("({} / {})", parts[0], atom->modulus);
  const bool divides =
      atom->kind == Atom::Kind::Opaque && atom->operation.op == Op::SDiv && atom->operation.detail == 0;
  return divides ? fmt::format("({} / {})", parts[0], parts[1]) : std::string();
}

std::string Translator::text(Value value) const {
  std::string sum;
  const auto add = [&](int64_t factor, const std::string& name) {
    const std::string size = std::to_string(domain::magnitude(factor));
    sum += sum.empty() ? (factor < 0 ? "-" : "") : factor < 0 ? " - " : " + ";
    sum += name.empty() ? size : size == "1" ? name : size + " * " + name;
  };
  std::vector<std::pair<std::string, int64_t>> terms;
  for (const domain::Term& term : value->terms) {
    if (terms.emplace_back(text(term.atom), term.coefficient.offset).first.empty()) return {};
  }
  std::ranges::stable_sort(terms, comes_first, &std::pair<std::string, int64_t>::first);
  for (const bool is_positive : {true, false}) {
    for (const auto& [name, factor] : terms) {
      if ((factor > 0) == is_positive) add(factor, name);
    }
  }
  if (!value->constant.is(0) || sum.empty()) add(value->constant.offset, "");
  return sum;
}

}  // namespace syncprove::global
