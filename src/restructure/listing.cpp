#include "restructure/listing.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <numeric>

#include "ptx/lexer.h"
#include "ptx/parser.h"
#include "support/error.h"

namespace syncprove::restructure {
namespace {

using Kind = ptx::Statement::Kind;

std::string print_all(const std::vector<ptx::Operand>& operands) {
  std::string text;
  for (const ptx::Operand& operand : operands) text += (text.empty() ? "" : ", ") + print(operand);
  return text;
}

}  // namespace

bool declares(const ptx::Declaration& declaration, std::string_view name) {
  if (declaration.range == 0 || !name.starts_with(declaration.name)) return declaration.name == name;
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(name.data() + declaration.name.size(), name.end(), number);
  return error == std::errc() && end == name.end() && number < declaration.range;
}

bool fails_assertion(const ptx::Statement& statement) {
  return statement.text.starts_with("call") && statement.guard.empty() && !statement.operands.empty() &&
         statement.operands[0].name == "__assertfail";
}

std::span<const ptx::Operand> items_of(const ptx::Operand& operand) {
  const bool has_items = operand.kind == ptx::Operand::Kind::Vector || operand.kind == ptx::Operand::Kind::Pair;
  return has_items ? std::span(operand.parts) : std::span(&operand, 1);
}

std::span<const ptx::Operand> results_of(const ptx::Statement& statement) {
  static const Names kWithout{"bra", "brx", "call", "nanosleep", "pmevent", "stackrestore"};
  if (statement.kind != Kind::Instruction || statement.operands.empty()) return {};
  const std::string_view name = statement.text.substr(0, statement.text.find('.'));
  const bool only_waits = (name == "bar" || name == "barrier") && statement.text.find(".red") == std::string_view::npos;
  const ptx::Operand& first = statement.operands[0];
  if (only_waits || kWithout.contains(name) || first.kind == ptx::Operand::Kind::Address ||
      first.kind == ptx::Operand::Kind::Integer)
    return {};
  return items_of(first);
}

bool Line::is(std::string_view start) const {
  const std::string_view opcode = front().text;
  return is(Kind::Instruction) && opcode.starts_with(start) &&
         (opcode.size() == start.size() || opcode[start.size()] == '.' || std::isspace(opcode[start.size()]) != 0);
}

bool Line::is_arithmetic() const {
  static const Names kOpcodes{"abs", "add", "and",  "bfe",  "bfi", "cos",  "createpolicy", "cvt",  "cvta", "div",
                              "ex2", "fma", "lg2",  "lop3", "mad", "max",  "min",          "mov",  "mul",  "neg",
                              "not", "or",  "popc", "prmt", "rcp", "rem",  "rsqrt",        "selp", "setp", "shf",
                              "shl", "shr", "sin",  "sqrt", "sub", "tanh", "xor"};
  const ptx::Statement& statement = front();
  if (!is(Kind::Instruction) || statement.operands.size() < 2) return false;
  // A special register can be a clock, and `.cc` writes the carry as well.
  const std::string_view source = statement.operands[1].name;
  return kOpcodes.contains(statement.text.substr(0, statement.text.find('.'))) &&
         statement.text.find(".cc") == std::string_view::npos && !source.starts_with("%clock") &&
         !source.starts_with("%globaltimer") && !source.starts_with("%pm");
}

Listing::Listing(const ptx::Module& module, const ptx::Function& kernel) {
  const std::string& whole = *module.text;
  std::string text;
  size_t copied = 0;
  for (const ptx::Function& other : module.functions) {
    if (&other == &kernel || !other.is_kernel || !other.has_body) continue;
    const uint32_t close = definition_of(module, other).end - 1;
    text.append(whole, copied, other.body_begin + 1 - copied);
    text.append(std::count(&whole[other.body_begin], &whole[close], '\n'), '\n');
    copied = close;
  }
  text.append(whole, copied);
  input_lines_.resize(std::count(text.begin(), text.end(), '\n') + 1);
  std::iota(input_lines_.begin(), input_lines_.end(), 1);
  read(std::move(text), module.path, kernel.name);
}

Listing::Listing(std::string text, const Listing& parent, std::vector<uint32_t> input_lines)
    : input_lines_(std::move(input_lines)) {
  read(std::move(text), parent.program().module().path, parent.kernel().name);
}

void Listing::read(std::string text, const std::string& path, std::string_view name) {
  try {
    program_ = std::make_shared<const ptx::Program>(ptx::parse(std::move(text), path));
  } catch (const InputError& error) {
    throw InternalError(std::string("the restructured PTX cannot be read back: ") + error.what());
  }
  kernel_ = program_->find_function(name);
  const std::vector<ptx::Statement>& body = kernel_->body;
  int depth = 0;
  for (size_t at = 0, first = 0; at < body.size(); ++at) {
    const ptx::Statement& statement = body[at];
    depth += static_cast<int>(statement.kind == Kind::ScopeBegin) - static_cast<int>(statement.kind == Kind::ScopeEnd);
    if (depth > 0) continue;
    if (statement.kind == Kind::Declaration && kernel_->declarations[statement.declaration].space == "reg")
      registers_.push_back(&kernel_->declarations[statement.declaration]);
    // The names of one declaration share its span.
    if (at + 1 < body.size() && body[at + 1].span.begin == statement.span.begin) continue;
    lines_.push_back({{body[first].span.begin, statement.span.end}, std::span(body).subspan(first, at + 1 - first)});
    first = at + 1;
  }
}

ptx::Span Listing::gap_before(LineId line) const {
  const uint32_t begin = line == 0 ? kernel_->body_begin + 1 : lines_[line - 1].span.end;
  return {begin, line < size() ? lines_[line].span.begin : begin};
}

unsigned Listing::register_bits(std::string_view name) const {
  for (const ptx::Declaration* declaration : registers_) {
    if (declares(*declaration, name)) return declaration->vector_width == 1 ? ptx::type_bits(declaration->type) : 0;
  }
  return 0;
}

bool Listing::declares_shared(const Line& line) const {
  return line.is(Kind::Declaration) && kernel_->declarations[line.front().declaration].space == "shared";
}

bool Listing::has_calls() const {
  return std::ranges::any_of(kernel_->body, [](const ptx::Statement& statement) {
    return alone(statement).is("call") && !fails_assertion(statement);
  });
}

ptx::Span definition_of(const ptx::Module& module, const ptx::Function& kernel) {
  uint32_t begin = kernel.body_begin;
  for (const auto& directive : {kernel.reqntid, kernel.maxntid}) {
    if (directive) begin = std::min(begin, directive->span.begin);
  }
  if (!kernel.overridden_maxntid.empty()) begin = std::min(begin, kernel.overridden_maxntid[0].begin);
  const uint32_t last = kernel.body.empty() ? kernel.body_begin + 1 : kernel.body.back().span.end;
  ptx::Lexer lexer(std::string_view(*module.text).substr(last), module.path);
  while (!lexer.peek().is('}')) lexer.take();
  return {begin, last + lexer.peek().begin + 1};
}

bool mentions(const ptx::Operand& operand, const Names& names) {
  return any_name(operand, [&](std::string_view name) { return names.contains(name); });
}

void add_names(const ptx::Operand& operand, Names& names) {
  any_name(operand, [&](std::string_view name) { return names.insert(name), false; });
}

std::string print(const ptx::Operand& operand) {
  using Form = ptx::Operand::Kind;
  const std::string offset = operand.value == 0 ? "" : fmt::format("+{}", operand.value);
  switch (operand.kind) {
    case Form::Name:
      return fmt::format("{}{}{}{}", operand.negated ? "!" : "", operand.name,
                         operand.parts.empty() ? "" : "[" + print_all(operand.parts) + "]", offset);
    case Form::Integer: return std::to_string(operand.value);
    case Form::Float32: return fmt::format("0f{:08X}", static_cast<uint32_t>(operand.value));
    case Form::Float64: return fmt::format("0d{:016X}", static_cast<uint64_t>(operand.value));
    case Form::Address:
      return fmt::format("[{}{}{}]", operand.name, operand.name.empty() ? std::to_string(operand.value) : offset,
                         operand.parts.empty() ? "" : ", " + print_all(operand.parts));
    case Form::Vector: return "{" + print_all(operand.parts) + "}";
    case Form::List: return "(" + print_all(operand.parts) + ")";
    case Form::Pair: return print(operand.parts[0]) + "|" + print(operand.parts[1]);
  }
  return {};
}

std::string print(const ptx::Statement& instruction) {
  return fmt::format("{}{}{}{};", guard_of(instruction), instruction.text, instruction.operands.empty() ? "" : " ",
                     print_all(instruction.operands));
}

std::string print(const ptx::Declaration& variable, std::string_view name, uint64_t bytes) {
  return fmt::format(".{} .align {}{} .{} {}[{}];", variable.space, ptx::alignment_of(variable),
                     variable.vector_width == 1 ? "" : fmt::format(" .v{}", variable.vector_width), variable.type, name,
                     bytes / (ptx::size_in_bytes(variable) / variable.elements));
}

std::string guard_of(const ptx::Statement& instruction) {
  if (instruction.guard.empty()) return {};
  return fmt::format("@{}{} ", instruction.guard_negated ? "!" : "", instruction.guard);
}

}  // namespace syncprove::restructure
