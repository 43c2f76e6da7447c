#include "check/checker.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "check/shape_guess.h"
#include "check/suggest.h"
#include "support/demangle.h"
#include "support/error.h"

namespace syncprove::check {
namespace {

std::vector<ir::Shape> given_shapes(const ir::Kernel& kernel, const Options& options) {
  if (options.cluster && kernel.required_cluster && *options.cluster != *kernel.required_cluster) {
    throw InputError(
        fmt::format("`--cluster {}` is forbidden by `.reqnctapercluster {}` in kernel `{}`; `--kernel` selects others",
                    shape_flag(*options.cluster), shape_flag(*kernel.required_cluster), function_name(kernel.name)));
  }
  for (unsigned axis = 0; options.grid && options.cluster && axis < 3; ++axis) {
    if (options.grid->extent[axis] % options.cluster->extent[axis] != 0)
      throw InputError(fmt::format("`--grid {}` is not a multiple of `--cluster {}`", shape_flag(*options.grid),
                                   shape_flag(*options.cluster)));
  }
  for (const ir::Shape shape : options.blocks) {
    const auto refuse = [&](const char* directive, ir::Shape own) {
      throw InputError(fmt::format("`--block {}` is forbidden by `{} {}` in kernel `{}`; `--kernel` selects others",
                                   shape_flag(shape), directive, shape_flag(own), function_name(kernel.name)));
    };
    if (kernel.required_shape && shape != *kernel.required_shape) refuse(".reqntid", *kernel.required_shape);
    if (kernel.largest_shape && shape.threads() > kernel.largest_shape->threads())
      refuse(".maxntid", *kernel.largest_shape);
  }
  return kernel.required_shape ? std::vector{*kernel.required_shape} : options.blocks;
}

void list_boxes(const ir::Kernel& kernel, const values::Boxes& boxes, std::vector<std::string>& texts) {
  for (const std::optional<ir::ParameterField>& map : ir::tensor_maps_of(kernel)) {
    if (const auto bytes = boxes.of(map))
      texts.push_back(fmt::format("a copy through {} moves {} bytes (given by `--box`)",
                                  map ? values::map_name(*map) : "any other tensor map", *bytes));
  }
}

void list_assumptions(Result& result, const Options& options, const values::Reliance& reliance) {
  KernelReport& report = result.report;
  std::vector<std::string> shapes, texts;
  for (const ir::Shape shape : report.shapes) shapes.push_back(shape_text(shape));
  const char* origin = report.shape_is_guess && !options.launched_blocks.empty()
                           ? "a guess from its launch sites; state it with `--block`"
                       : report.shape_is_guess                 ? "a guess; state it with `--block`"
                       : result.subject->kernel.required_shape ? "required by the kernel"
                                                               : "given by `--block`";
  texts.push_back(fmt::format("the block is {} threads ({})", fmt::join(shapes, " or "), origin));
  if (options.grid)
    texts.push_back(fmt::format("the grid is {} blocks (given by `--grid`)", shape_text(*options.grid)));
  if (options.cluster)
    texts.push_back(fmt::format("the cluster is {} blocks (given by `--cluster`)", shape_text(*options.cluster)));
  list_boxes(result.subject->kernel, options.boxes, texts);
  for (const Assumption& assumption : result.assumptions)
    texts.push_back(fmt::format("{} (given)", assumption.condition.text));
  if (options.assume_no_alias)
    texts.emplace_back("different pointer parameters do not overlap (given by `--assume-noalias`)");
  if (reliance.no_trap) texts.emplace_back("the kernel's own assertions hold");
  if (reliance.no_overflow) texts.emplace_back("index arithmetic does not overflow");
  if (reliance.in_bounds) texts.emplace_back("accesses stay in bounds");
  if (reliance.uniform_loads) texts.emplace_back(kUniformLoadsAssumption);
  if (reliance.pointers_not_shared) texts.emplace_back("pointers passed in do not point to shared memory");
  texts.insert(texts.end(), reliance.others.begin(), reliance.others.end());
  report.assumptions.insert(report.assumptions.begin(), texts.begin(), texts.end());
}

void merge(Result& result, ShapeResult shape) {
  KernelReport& report = result.report;
  report.shapes.push_back(shape.shape);
  report.verdict = std::max(report.verdict, shape.verdict);
  for (Finding& finding : shape.findings) add_finding(report.findings, std::move(finding));
  for (const auto& [from, to] :
       {std::pair(&shape.reasons, &report.unproved), std::pair(&shape.allowed, &report.assumptions)}) {
    std::copy_if(from->begin(), from->end(), std::back_inserter(*to), [list = to](const std::string& text) {
      return std::find(list->begin(), list->end(), text) == list->end();
    });
  }
  std::move(shape.analyses.begin(), shape.analyses.end(), std::back_inserter(result.analyses));
}

void add_suggestion(Result& result, const Options& options) {
  KernelReport& report = result.report;
  const auto text = suggest_assumption(result, options);
  if (!text) return;
  report.findings[0].notes.push_back(fmt::format("with `--assume '{}'` the kernel is proved", *text));
  if (!report.unproved.empty()) report.unproved[0] += fmt::format("; `--assume '{}'` settles it", *text);
}

}  // namespace

Result check_kernel(ir::Kernel kernel, const Options& options) {
  Result result;
  const std::vector<ir::Shape> shapes = given_shapes(kernel, options);
  std::vector<ir::Precondition> conditions;
  for (const std::string& text : options.assumptions) {
    if (auto assumption = parse_assumption(kernel, text, result.unknown_names.emplace_back())) {
      conditions.push_back(assumption->condition);
      result.assumptions.push_back(std::move(*assumption));
    }
  }
  ir::assume_on_entry(kernel, conditions);
  result.report = {.name = kernel.name, .display_name = function_name(kernel.name), .shape_is_guess = shapes.empty()};
  result.subject = std::make_unique<Subject>(std::move(kernel));

  values::Reliance reliance;
  for (size_t i = 0; i < std::max<size_t>(shapes.size(), 1); ++i) {
    ShapeResult shape = shapes.empty() ? check_guessed_shape(*result.subject, result.assumptions, options)
                                       : check_shape(*result.subject, shapes[i], result.assumptions, options, false);
    reliance.add(shape.reliance);
    merge(result, std::move(shape));
  }
  list_assumptions(result, options, reliance);
  if (result.report.verdict == Verdict::Faulty) result.report.unproved.clear();
  if (result.report.verdict != Verdict::Proved && options.suggest_assumptions && !shapes.empty())
    add_suggestion(result, options);
  return result;
}

}  // namespace syncprove::check
