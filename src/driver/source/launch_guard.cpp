#include "driver/source/launch_guard.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "source/constant.h"
#include "support/demangle.h"
#include "support/error.h"

namespace syncprove::driver {
namespace {

using ir::Op;

/// A precondition as C++. Its arithmetic is signed and 64 bits wide. Throws InputError.
std::string expression(const ir::Kernel& kernel, const ir::Precondition& condition, ir::ValueId id) {
  static const std::map<Op, const char*> kOperators{{Op::Add, "+"},  {Op::Sub, "-"}, {Op::Mul, "*"}, {Op::SDiv, "/"},
                                                    {Op::SRem, "%"}, {Op::Eq, "=="}, {Op::SLt, "<"}, {Op::And, "&"},
                                                    {Op::Or, "|"},   {Op::Xor, "^"}};
  const ir::Instruction& step = condition.program[id];
  const auto operand = [&](size_t i) { return expression(kernel, condition, step.operands[i]); };
  if (step.op == Op::SExt) return operand(0);
  if (step.op == Op::Builtin)
    return fmt::format("(long long){}.{}",
                       static_cast<ir::Builtin>(step.detail) == ir::Builtin::BlockSize ? "blockDim" : "gridDim",
                       "xyz"[step.index]);
  if (step.op == Op::Parameter) {
    const ir::Parameter& parameter = kernel.parameters[step.index];
    if (parameter.source_name.empty())
      throw InputError(fmt::format("the parameter of `{}` has no name in the source", condition.text));
    const char* type = step.width == 64   ? "long long"
                       : step.width == 32 ? "int"
                       : step.width == 16 ? "short"
                                          : "signed char";
    if (parameter.bytes * 8 == step.width) return fmt::format("(long long)({}){}", type, parameter.source_name);
    return fmt::format("(long long)*(const {}*)((const char*)&{} + {})", type, parameter.source_name, step.immediate);
  }
  if (step.operands.empty())
    return step.width == 1 ? (step.immediate != 0 ? "true" : "false") : fmt::format("{}LL", step.immediate);
  if (step.width == 1 && step.op == Op::Xor && operand(1) == "true") return "!" + operand(0);
  const bool is_logical = step.width == 1 && (step.op == Op::And || step.op == Op::Or);
  return fmt::format("({} {}{} {})", operand(0), kOperators.at(step.op), is_logical ? kOperators.at(step.op) : "",
                     operand(1));
}

using Extents = std::array<std::string, 3>;

std::string differs(std::string_view variable, const Extents& extents) {
  return fmt::format("{0}.x != {1} || {0}.y != {2} || {0}.z != {3}", variable, extents[0], extents[1], extents[2]);
}

Extents extents_of(ir::Shape shape) {
  return {std::to_string(shape.extent[0]), std::to_string(shape.extent[1]), std::to_string(shape.extent[2])};
}

/// One extent of the block in terms of a template parameter, such that it is right for every instantiation.
std::string extent_from_template(const std::vector<const check::Result*>& all, size_t axis,
                                 const std::vector<std::string_view>& names) {
  const auto extent = [&](const check::Result* result) { return int64_t{result->shapes[0].extent[axis]}; };
  if (std::all_of(all.begin(), all.end(), [&](auto* result) { return extent(result) == extent(all[0]); }))
    return std::to_string(extent(all[0]));
  for (size_t i = 0; i < names.size(); ++i) {
    const auto argument = [&](const check::Result* result) {
      const source::Instantiation kernel(function_name(result->subject->kernel.name));
      return kernel.arguments.size() == names.size() ? kernel.arguments[i].value_or(0) : 0;
    };
    const int64_t factor = argument(all[0]) > 0 ? extent(all[0]) / argument(all[0]) : 0;
    if (!names[i].empty() &&
        std::all_of(all.begin(), all.end(), [&](auto* result) { return extent(result) == factor * argument(result); }))
      return factor == 1 ? std::string(names[i]) : fmt::format("{} * {}", factor, names[i]);
  }
  throw InputError("its instantiations have shapes that no template parameter gives");
}

std::string wrong_block(const std::vector<const check::Result*>& all, const std::vector<std::string_view>& names) {
  const std::vector<ir::Shape>& shapes = all[0]->shapes;
  std::vector<std::string> cases;
  if (std::all_of(all.begin(), all.end(), [&](auto* result) { return result->shapes == shapes; })) {
    for (const ir::Shape shape : shapes) cases.push_back(differs("blockDim", extents_of(shape)));
    return cases.size() == 1 ? cases[0] : fmt::format("({})", fmt::join(cases, ") && ("));
  }
  if (std::any_of(all.begin(), all.end(), [](auto* result) { return result->shapes.size() > 1; }))
    throw InputError("its instantiations have different lists of shapes");
  return differs("blockDim", {extent_from_template(all, 0, names), extent_from_template(all, 1, names),
                              extent_from_template(all, 2, names)});
}

std::vector<std::string> other_checks(const check::Result& result, const check::Options& options) {
  std::vector<std::string> statements;
  const auto needs_more = [](const auto& launch) {
    return launch.cluster.value_or(ir::Shape()).threads() > 1 || launch.boxes != ir::Boxes();
  };
  if (options.cluster || needs_more(options) || std::ranges::any_of(options.cases, needs_more))
    throw InputError("it rests on `--cluster` or `--box`");
  if (options.grid)
    statements.push_back(fmt::format("if ({}) __trap();", differs("gridDim", extents_of(*options.grid))));
  for (const check::Assumption& assumption : result.assumptions) {
    const ir::Precondition& condition = assumption.condition;
    std::string text = condition.text;
    std::replace_if(
        text.begin(), text.end(), [](char c) { return c < ' ' || c > '~'; }, ' ');
    statements.push_back(fmt::format("if (!{}) __trap();  /* {} */",
                                     expression(result.subject->kernel, condition, condition.program.size() - 1),
                                     text));
  }
  if (options.assume_no_alias)
    statements.emplace_back("/* It also assumes that different pointer parameters do not overlap. */");
  return statements;
}

void find_definition(const SourceView& view, const check::Result& result, LaunchGuard& guard) {
  const ir::Kernel& kernel = result.subject->kernel;
  const std::vector<diagnose::Frame> frames = diagnose::locate(kernel, kernel.site).frames;
  const std::optional<size_t> file = frames.empty() ? std::nullopt : view.file_named(frames.back().file);
  if (!file) return;
  const SourceFile& source = *view.files[guard.file = *file];
  const source::Function* function = source.function_at(frames.back().line);
  const std::string name = source::Instantiation(function_name(result.subject->kernel.name)).name;
  for (size_t at = function == nullptr ? 0 : function->head.first; function != nullptr && at < function->head.end;
       ++at) {
    if (source.tokens[at] == name) guard.function = function;
  }
}

void drop_present(const source::Tokens& tokens, source::TokenRange body, std::vector<std::string>& statements) {
  std::erase_if(statements, [&](const std::string& text) {
    if (text.starts_with("/*")) return tokens.text(body).find(text) != std::string_view::npos;
    // A copy in a comment or an inner block guards nothing.
    for (size_t at = body.first + 1; at < body.end; at = tokens.next(at)) {
      if (tokens[at - 1].is_any({"{", ";"}) && tokens.text({at, body.end}).starts_with(text)) return true;
    }
    return false;
  });
}

void add_on_top(const LaunchGuard& guard, const std::vector<std::string>& statements, const SourceView& view,
                SourceEdits& edits) {
  if (statements.empty()) return;
  const size_t brace = guard.function->body.first;
  const source::Replacement added = source::insert(view.files[guard.file]->tokens, {brace, brace + 1}, statements);
  std::vector<source::Replacement>& own = edits[guard.file];
  if (std::none_of(own.begin(), own.end(),
                   [&](const auto& known) { return known.begin == added.begin && known.text == added.text; }))
    own.insert(own.begin(), added);
}

}  // namespace

void LaunchGuard::add_to(const SourceView& view, SourceEdits& edits) const {
  add_on_top(*this, statements, view, edits);
}

void LaunchGuard::add_pins_to(const SourceView& view, SourceEdits& edits) const {
  add_on_top(*this, pins.statements, view, edits);
}

std::vector<LaunchGuard> plan_guards(const SourceView& view, const OtherBuilds& builds,
                                     const std::vector<check::Result>& results) {
  std::vector<LaunchGuard> guards(results.size());
  std::map<const source::Function*, std::vector<size_t>> instantiations;
  for (size_t i = 0; i < results.size(); ++i) {
    find_definition(view, results[i], guards[i]);
    instantiations[guards[i].function].push_back(i);
  }
  for (const auto& [function, kernels] : instantiations) {
    LaunchGuard guard = guards[kernels[0]];
    try {
      if (function == nullptr)
        throw InputError("its definition is not in a file that may be edited, or comes from a macro");
      std::vector<const check::Result*> all;
      guard.statements = other_checks(results[kernels[0]], view.kernels[kernels[0]].options);
      for (const size_t kernel : kernels) {
        all.push_back(&results[kernel]);
        if (all.back()->shape_is_guess || !view.is_selected(kernel))
          throw InputError("an instantiation of it has no stated shape");
        if (other_checks(results[kernel], view.kernels[kernel].options) != guard.statements)
          throw InputError("its instantiations have different assumptions");
      }
      const source::Tokens& tokens = view.files[guard.file]->tokens;
      if (!all[0]->subject->kernel.required_shape)
        guard.statements.insert(
            guard.statements.begin(),
            fmt::format("if ({}) __trap();", wrong_block(all, source::template_parameters(tokens, *function))));
      if (!guard.statements.empty())
        guard.statements.insert(guard.statements.begin(),
                                "/* The synchronization below is proved for this launch only. */");
      drop_present(tokens, function->body, guard.statements);
    } catch (const InputError& error) {
      guard.statements.clear();
      guard.obstacle = fmt::format("its launch cannot be pinned in the source: {}", error.what());
    }
    std::vector<const ir::Kernel*> code;
    for (const size_t kernel : kernels) code.push_back(&results[kernel].subject->kernel);
    if (function != nullptr) {
      guard.pins = builds.pin(guard.file, function, code);
      drop_present(view.files[guard.file]->tokens, function->body, guard.pins.statements);
    }
    for (size_t i = 0; i < kernels.size(); ++i) {
      if (function == nullptr) guard.pins = builds.pin(guard.file, nullptr, {code[i]});
      guards[kernels[i]] = guard;
    }
  }
  return guards;
}

}  // namespace syncprove::driver
