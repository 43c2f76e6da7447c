#include "ptx/lowering.h"

#include <fmt/core.h>

#include <bit>

#include "support/error.h"

namespace syncprove::ptx {

using Kind = Operand::Kind;

uint32_t KernelContext::add_object(const Declaration& declaration, ir::Space space) {
  std::vector<ir::Variable>& variables = builder.kernel().variables;
  const uint32_t alignment = alignment_of(declaration);
  variables.push_back({std::string(declaration.name), space, size_in_bytes(declaration), alignment & -alignment});
  variables.back().starts_nonzero = declaration.initializer.find_first_not_of("0{}, \t\r\n") != std::string_view::npos;
  variables.back().holds_addresses = !declaration.initializer_names.empty();
  variables.back().is_pointed_to = program.is_in_initializer(declaration.name);
  return variables.size() - 1;
}

uint32_t KernelContext::static_object(const Declaration& declaration) {
  const ir::Space space = space_named(declaration.space).value_or(ir::Space::Global);
  const auto [entry, is_new] = static_objects.try_emplace(&program.first_at_address_of(declaration));
  if (is_new) entry->second = add_object(declaration, space);
  return entry->second;
}

Lowering::Lowering(KernelContext& context, FunctionLowering& frame, Names& names, const Function& function,
                   const Statement& statement, const Opcode& opcode)
    : context(context),
      frame(frame),
      builder(context.builder),
      opcode(opcode),
      names_(names),
      function_(function),
      statement_(statement),
      guard_(statement.guard.empty() ? builder.constant(1, 1)
                                     : read({.negated = statement.guard_negated, .name = statement.guard}, 1)) {}

const Operand& Lowering::operand(size_t index) const {
  if (index >= operand_count()) invalid("an operand is missing");
  return statement_.operands[index];
}

const Operand& Lowering::expanded(const Operand& operand) {
  if (operand.kind != Kind::Name) return operand;
  const auto binding = names_.find(operand.name);
  const unsigned elements = binding ? binding->elements() : is_special_vector(operand.name) ? 4 : 1;
  if (elements == 1) return operand;
  if (elements > 4) not_modelled();
  Operand& vector = expansions_.emplace_front(Operand{.kind = Kind::Vector});
  for (unsigned i = 0; i < elements; ++i)
    vector.parts.push_back(
        {.name = *context.element_names.insert(fmt::format("{}.{}", operand.name, "xyzw"[i])).first});
  return vector;
}

std::span<const Operand> Lowering::items(size_t index) {
  const Operand& whole = expanded(operand(index));
  if (whole.kind != Kind::Vector && whole.kind != Kind::Pair) return {&whole, 1};
  if (whole.parts.empty()) invalid("a vector is empty");
  return whole.parts;
}

Type Lowering::type(size_t index) const {
  if (index >= opcode.types.size()) not_modelled();
  return opcode.types[index];
}

std::optional<Binding> Lowering::find(std::string_view name) {
  std::optional<Binding> binding = names_.find(name);
  if (!binding) {
    if (const UnknownText* text = context.program.find_unknown(name)) throw NotModelled{text->reason};
    const Declaration* variable = context.program.find_variable(name);
    if (variable == nullptr) return std::nullopt;
    if (variable->space == "reg") throw NotModelled{"registers declared outside a function are not modelled"};
    binding = Binding{false, context.static_object(*variable), variable};
  }
  if (const std::string_view word = binding->declaration->unknown_qualifier; !word.empty())
    throw NotModelled{fmt::format("the qualifier `.{}` of `{}` is not known", word, name)};
  if (binding->is_element) refuse_rewriting();
  return binding;
}

uint32_t Lowering::register_named(std::string_view name) {
  const auto binding = find(name);
  if (!binding && name.find('.') != std::string_view::npos) not_modelled();
  if (!binding || !binding->is_register) invalid(fmt::format("`{}` is not a declared register", name));
  if (binding->elements() != 1) not_modelled();
  return binding->index;
}

ValueId Lowering::read_name(const Operand& source) {
  const auto binding = find(source.name);
  if (binding && binding->is_register) {
    if (binding->elements() != 1) not_modelled();
    return builder.read(binding->index);
  }
  if (binding) {
    const ValueId base = builder.append(Op::AddressOf, address_bits(), {}, binding->index);
    if (source.kind != Kind::Name || source.parts.empty()) return base;
    if (!source.parts[0].name.empty()) not_modelled();
    const uint64_t element = (type_bits(binding->declaration->type) + 7) / 8 * binding->declaration->vector_width;
    return builder.with_constant(Op::Add, base, static_cast<int64_t>(element * source.parts[0].value));
  }
  if (const ValueId special = read_special_register(context, source.name); special != ir::kNone) return special;
  if (context.program.find_function(source.name) != nullptr) return builder.append(Op::Pure, address_bits());
  const bool may_be_newer_special =
      source.name[0] == '%' && source.name.size() > 4 && !std::isdigit(source.name.back());
  if (may_be_newer_special || source.name.find('.') != std::string_view::npos) {
    throw NotModelled{fmt::format("the register `{}` is not known", source.name)};
  }
  invalid(fmt::format("`{}` is not declared", source.name));
}

ValueId Lowering::read(const Operand& source, unsigned bits) {
  bits = std::min(bits, 64U);
  switch (source.kind) {
    case Kind::Integer: return builder.constant(bits == 1 ? source.value != 0 : source.value, bits);
    case Kind::Float32:
    case Kind::Float64: return builder.constant(source.value, bits);
    case Kind::Name: {
      if (source.has_minus) not_modelled();
      const ValueId value = builder.with_constant(Op::Add, builder.resize(read_name(source), bits), source.value);
      return source.negated ? builder.invert(value) : value;
    }
    case Kind::Vector:
    case Kind::List:
      if (source.parts.size() == 1) return read(source.parts[0], bits);
      not_modelled();
    default: not_modelled();
  }
}

ValueId Lowering::read_float(const Operand& source, Type as) {
  if (source.kind == Kind::Float64 && as.name == "f32") {
    return builder.constant(std::bit_cast<int32_t>(static_cast<float>(std::bit_cast<double>(source.value))), 32);
  }
  if (source.kind == Kind::Float32 && as.name == "f64") {
    const double value = std::bit_cast<float>(static_cast<int32_t>(source.value));
    return builder.constant(std::bit_cast<int64_t>(value), 64);
  }
  return read(source, as.bits);
}

ValueId Lowering::address(size_t index) {
  const Operand& source = operand(index);
  if (source.kind != Kind::Address || !source.parts.empty()) not_modelled();
  if (source.is_unified) refuse_rewriting();
  if (source.name.empty()) return builder.constant(source.value, address_bits());
  return builder.with_constant(Op::Add, read_name(source), source.value);
}

int64_t Lowering::literal(size_t index) const {
  const Operand* source = &operand(index);
  while (source->kind == Kind::List && source->parts.size() == 1) source = source->parts.data();
  if (source->kind != Kind::Integer) invalid("a count must be a constant");
  if (source->value < 0) refuse(*this, "negative counts");
  return source->value;
}

void Lowering::collect_inputs(const Operand& source, std::vector<ValueId>& values) {
  const Operand& whole = expanded(source);
  if (!whole.name.empty() && whole.name != "_") values.push_back(read_name(whole));
  for (const Operand& part : whole.parts) collect_inputs(part, values);
}

std::vector<ValueId> Lowering::inputs(size_t first) {
  std::vector<ValueId> values;
  for (size_t i = first; i < operand_count(); ++i) collect_inputs(operand(i), values);
  return values;
}

std::vector<ValueId> Lowering::held_inputs(size_t first) {
  if (!context.marks_moves) return {};
  return {builder.append(Op::Unknown, 1, inputs(first))};
}

void Lowering::write(const Operand& target, ValueId value, bool is_signed) {
  if (target.kind == Kind::Vector && target.parts.size() == 1) return write(target.parts[0], value, is_signed);
  if (target.kind != Kind::Name) not_modelled();
  if (target.name == "_") return;
  const uint32_t variable = register_named(target.name);
  value = builder.resize(value, builder.variable_width(variable), is_signed);
  if (builder.kernel().constant(guard_) != 1) value = builder.select(guard_, value, builder.read(variable));
  builder.write(variable, value);
}

void Lowering::write_opaque(const Operand& target, Op op, const std::vector<ValueId>& sources) {
  if (const Operand& whole = expanded(target); whole.kind != Kind::Name) {
    for (const Operand& part : whole.parts) write_opaque(part, op, sources);
  } else if (target.name != "_") {
    write(target, builder.append(op, builder.variable_width(register_named(target.name)), sources));
  }
}

uint32_t Lowering::pure_form() {
  // ptxas may fuse a sum with the product before it, in one place and not in another.
  if ((opcode.name == "add" || opcode.name == "sub") && !opcode.has("rn")) return 0;
  std::string text(statement_.text);
  const auto describe = [&](const Operand& one, const auto& self) -> void {
    fmt::format_to(std::back_inserter(text), "({} {} {} {} {} {}", static_cast<int>(one.kind), one.negated,
                   one.has_minus, one.value, one.name.empty() || one.name == "_",
                   one.name.substr(std::min(one.name.find('.'), one.name.size())));
    for (const Operand& inner : one.parts) self(inner, self);
    text += ')';
  };
  for (const Operand& one : statement_.operands) describe(one, describe);
  return context.pure_forms.try_emplace(std::move(text), context.pure_forms.size() + 1).first->second;
}

void Lowering::write_pure() {
  const std::vector<ValueId> sources = inputs(1);
  const Operand& target = expanded(operand(0));
  if (target.kind != Kind::Name) return write_opaque(target, Op::Pure, sources);
  if (target.name != "_")
    write(target, builder.append(Op::Pure, builder.variable_width(register_named(target.name)), sources, pure_form()));
}

void Lowering::meet(ValueId members) { builder.append(Op::Meet, 0, {guard_, members}, 0, opcode.form()); }

void Lowering::meet_whole_warp() {
  builder.append({{Op::Meet, 0, 0, 1}, 0, 0, 0, {}, {guard_, builder.constant(-1, 32)}});
}

uint32_t Lowering::sync_point(ir::SyncPoint point) {
  ir::Kernel& kernel = builder.kernel();
  const auto [entry, is_new] = context.sync_points.try_emplace(statement_.span.begin, kernel.sync_points.size());
  if (is_new) {
    point.origin = statement_.span.begin;
    point.site = kernel.sites.size() - 1;
    if (context.program.is_shared(function_)) point.pinned = "it is in a function that other kernels may call too";
    kernel.sync_points.push_back(std::move(point));
  }
  return entry->second;
}

void Lowering::refuse_rewriting() const {
  if (context.purpose == Purpose::Rewriting) not_modelled();
}

void Lowering::not_modelled() const {
  throw NotModelled{fmt::format("the instruction `{}` is not known", statement_.text)};
}

void Lowering::invalid(const std::string& cause) const {
  if (context.is_misread) not_modelled();
  throw InputError(
      fmt::format("{}:{}: in `{}`, {}", context.program.module().path, statement_.ptx_line, statement_.text, cause));
}

void refuse(const Lowering& lowering, std::string_view what) {
  throw NotModelled{fmt::format("{} (`{}`) are not modelled", what, lowering.opcode.name)};
}

}  // namespace syncprove::ptx
