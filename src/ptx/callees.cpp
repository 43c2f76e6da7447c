#include "ptx/callees.h"

#include <algorithm>

namespace syncprove::ptx {
namespace {

/// Each is inlined at every such call.
constexpr size_t kMaxCallees = 64;

constexpr std::string_view kComputingOpcodes[] = {
    "abs", "add", "addc", "and",  "bfe",  "bfi",  "bfind", "bra",  "brev",  "clz",  "copysign", "cos",
    "cvt", "div", "ex2",  "fma",  "lg2",  "lop3", "mad",   "madc", "max",   "min",  "mov",      "mul",
    "neg", "not", "or",   "popc", "prmt", "rcp",  "rem",   "ret",  "rsqrt", "selp", "set",      "setp",
    "shf", "shl", "shr",  "sin",  "sqrt", "sub",  "subc",  "tanh", "xor"};

/// These write or read through a pointer.
constexpr std::string_view kLibdeviceWithPointers[] = {"sincos", "frexp", "modf", "remquo", "_nan"};

const Declaration* parameter_object(Lowering& l, const Operand& actual) {
  const auto binding = actual.name.empty() ? std::nullopt : l.find(actual.name);
  return binding && !binding->is_register ? binding->declaration : nullptr;
}

bool computes_in_closure(const Program& program, const Function& function, std::set<const Function*>& seen) {
  if (!function.has_body) {
    return function.name.starts_with("__nv_") &&
           std::ranges::none_of(kLibdeviceWithPointers, [&](std::string_view part) {
             return function.name.find(part) != std::string_view::npos;
           });
  }
  if (!seen.insert(&function).second) return true;
  const auto is_own_parameter = [&](std::string_view name) {
    const auto has_it = [&](const std::vector<Declaration>& all) {
      return std::ranges::any_of(all, [&](const Declaration& one) { return one.name == name && one.space == "param"; });
    };
    return has_it(function.parameters) || has_it(function.results) || has_it(function.declarations);
  };
  const auto computes = [&](const Statement& statement) {
    if (statement.kind != Statement::Kind::Instruction) return true;
    const std::string_view name = statement.text.substr(0, statement.text.find('.'));
    if (statement.text.starts_with("ld.param") || statement.text.starts_with("st.param")) {
      return std::ranges::all_of(statement.operands, [&](const Operand& one) {
        return one.kind != Operand::Kind::Address || is_own_parameter(one.name);
      });
    }
    if (name != "call") return std::ranges::count(kComputingOpcodes, name) > 0;
    const auto target = std::ranges::find(statement.operands, Operand::Kind::Name, &Operand::kind);
    const Function* callee = target != statement.operands.end() ? program.find_function(target->name) : nullptr;
    return callee != nullptr && seen.size() < kMaxCallees && computes_in_closure(program, *callee, seen);
  };
  return function.unknown.empty() && program.find_unknown(function.name) == nullptr &&
         std::ranges::all_of(function.body, computes);
}

}  // namespace

std::vector<const Function*> possible_callees(Lowering& l, std::span<const Operand> results,
                                              std::span<const Operand> arguments) {
  const Module& module = l.context.program.module();
  const auto is_linkable = [](const Function& function) {
    return function.is_visible && !function.is_kernel && function.has_body;
  };
  if (!module.unknown.empty() || std::ranges::any_of(module.functions, is_linkable)) return {};
  const auto fit = [&](std::span<const Operand> actuals, const std::vector<Declaration>& formals) {
    return std::ranges::equal(actuals, formals, [&](const Operand& actual, const Declaration& formal) {
      const Declaration* object = parameter_object(l, actual);
      return object == nullptr || size_in_bytes(*object) == size_in_bytes(formal);
    });
  };
  std::vector<const Function*> callees;
  for (const Function* function : l.context.program.addressed_functions()) {
    if (!function->is_kernel && fit(results, function->results) && fit(arguments, function->parameters) &&
        std::ranges::count(callees, function) == 0)
      callees.push_back(function);
  }
  const bool are_known =
      callees.size() <= kMaxCallees && std::ranges::all_of(callees, [](const Function* one) { return one->has_body; });
  return are_known ? callees : std::vector<const Function*>();
}

bool only_computes(const Program& program, const Function& function) {
  std::set<const Function*> seen;
  return computes_in_closure(program, function, seen);
}

void lower_computing_call(Lowering& l, const Function& callee, std::span<const Operand> results,
                          std::span<const Operand> arguments) {
  ir::Builder& b = l.builder;
  l.refuse_rewriting();
  const auto memory_of = [&](const Declaration& object) {
    const uint64_t bytes = size_in_bytes(object);
    if (bytes != 4 && bytes != 8)
      throw NotModelled{"`" + std::string(callee.name) + "` cannot be inlined, and passes a structure"};
    return ir::Memory{.space = ir::Space::Local, .bytes = static_cast<uint32_t>(bytes)};
  };
  std::vector<ValueId> inputs;
  for (const Operand& argument : arguments) {
    ValueId value = l.read(argument, l.address_bits());
    if (const Declaration* object = parameter_object(l, argument))
      value = b.append(Op::Element, 8 * memory_of(*object).bytes,
                       {b.access(Op::Load, memory_of(*object), {value, l.guard()})});
    inputs.push_back(value);
  }
  // A body may read the thread's index.
  const Op op = callee.has_body ? Op::Unknown : Op::Pure;
  for (const Operand& result : results) {
    const Declaration* object = parameter_object(l, result);
    if (object == nullptr) {
      l.write_opaque(result, op, inputs);
    } else {
      b.access(Op::Store, memory_of(*object),
               {l.read(result, l.address_bits()), l.guard(), b.append(op, 8 * memory_of(*object).bytes, inputs)});
    }
  }
}

}  // namespace syncprove::ptx
