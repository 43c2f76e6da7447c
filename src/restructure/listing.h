// One kernel's PTX as a list of lines. It is immutable: a Patch makes a new one.
#pragma once

#include <algorithm>
#include <memory>
#include <set>
#include <span>
#include <string>

#include "ptx/opcode.h"
#include "ptx/program.h"

namespace syncprove::restructure {

using ir::kNone;
using LineId = uint32_t;

/// A statement at the top level of the kernel's body, or a whole `{ ... }` there.
struct Line {
  ptx::Span span;
  std::span<const ptx::Statement> statements;

  const ptx::Statement& front() const { return statements.front(); }
  bool is(ptx::Statement::Kind kind) const { return front().kind == kind; }
  /// Whether it is one instruction whose opcode is `start`, or that with more modifiers.
  bool is(std::string_view start) const;
  /// Whether it has an instruction.
  bool is_code() const { return is(ptx::Statement::Kind::Instruction) || is(ptx::Statement::Kind::ScopeBegin); }
  /// Whether it only computes its first operand from the others, in each thread alone.
  bool is_arithmetic() const;
  bool is_block_barrier() const { return (is("bar") || is("barrier")) && !is("bar.warp"); }
  bool jumps() const { return is("bra") || is("ret") || is("exit"); }
};

class Listing {
 public:
  /// A copy of the kernel's module in which the other kernels are empty, so that it is quick to read again.
  Listing(const ptx::Module& module, const ptx::Function& kernel);
  /// `input_lines` has, for each line of the text, the line of the user's file that it stems from.
  Listing(std::string text, const Listing& parent, std::vector<uint32_t> input_lines);

  const ptx::Program& program() const { return *program_; }
  const ptx::Function& kernel() const { return *kernel_; }
  const std::string& text() const { return *program_->module().text; }
  std::string_view text(ptx::Span span) const {
    return std::string_view(text()).substr(span.begin, span.end - span.begin);
  }

  LineId size() const { return lines_.size(); }
  const Line& operator[](LineId line) const { return lines_[line]; }
  /// The comments and directives between a line and the one before it.
  ptx::Span gap_before(LineId line) const;
  const std::vector<uint32_t>& input_lines() const { return input_lines_; }
  uint32_t input_line(LineId line) const { return input_lines_[lines_[line].front().ptx_line - 1]; }

  /// 0 if the name is no plain register of the top level.
  unsigned register_bits(std::string_view name) const;
  bool declares_shared(const Line& line) const;
  /// Whether a line calls a function, other than to fail an assertion.
  bool has_calls() const;

 private:
  void read(std::string text, const std::string& path, std::string_view name);

  std::shared_ptr<const ptx::Program> program_;
  const ptx::Function* kernel_ = nullptr;
  std::vector<Line> lines_;
  std::vector<const ptx::Declaration*> registers_;
  std::vector<uint32_t> input_lines_;
};

/// From a kernel's thread directives, or else its opening brace, to just past its closing brace.
ptx::Span definition_of(const ptx::Module& module, const ptx::Function& kernel);

/// A line of just this statement.
inline Line alone(const ptx::Statement& statement) { return {statement.span, {&statement, 1}}; }

bool fails_assertion(const ptx::Statement& statement);

/// The operands that a statement writes, and those that it loads or stores; a vector gives its items.
std::span<const ptx::Operand> results_of(const ptx::Statement& statement);
std::span<const ptx::Operand> items_of(const ptx::Operand& operand);

/// Whether `name` is among those that a declaration such as `%r<9>` makes.
bool declares(const ptx::Declaration& declaration, std::string_view name);

using Names = std::set<std::string_view>;

/// Whether some register or symbol in the operand passes the test.
template <class Test>
bool any_name(const ptx::Operand& operand, const Test& test) {
  return (!operand.name.empty() && test(operand.name)) ||
         std::any_of(operand.parts.begin(), operand.parts.end(),
                     [&](const ptx::Operand& part) { return any_name(part, test); });
}
bool mentions(const ptx::Operand& operand, const Names& names);
void add_names(const ptx::Operand& operand, Names& names);

std::string print(const ptx::Operand& operand);
std::string print(const ptx::Statement& instruction);
/// That of a variable in memory, with another name and size.
std::string print(const ptx::Declaration& variable, std::string_view name, uint64_t bytes);
/// "@%p ", or nothing.
std::string guard_of(const ptx::Statement& instruction);

}  // namespace syncprove::restructure
