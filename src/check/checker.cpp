#include "check/checker.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ctime>

#include "check/conditions.h"
#include "check/family.h"
#include "check/global.h"
#include "check/samples.h"
#include "check/suggest.h"
#include "ir/print.h"
#include "support/demangle.h"
#include "support/error.h"

namespace syncprove::check {
namespace {

std::vector<ir::Shape> given_shapes(const ir::Kernel& kernel, const Options& options) {
  if (options.cluster && kernel.required_cluster && *options.cluster != *kernel.required_cluster) {
    throw InputError(fmt::format(
        "`--cluster {}` is forbidden by `.reqnctapercluster {}` in kernel `{}`; `--kernel` selects others",
        ir::shape_flag(*options.cluster), ir::shape_flag(*kernel.required_cluster), function_name(kernel.name)));
  }
  for (unsigned axis = 0; options.grid && options.cluster && axis < 3; ++axis) {
    if (options.grid->extent[axis] % options.cluster->extent[axis] != 0)
      throw InputError(fmt::format("`--grid {}` is not a multiple of `--cluster {}`", ir::shape_flag(*options.grid),
                                   ir::shape_flag(*options.cluster)));
  }
  for (const ir::Shape shape : options.blocks) {
    const auto refuse = [&](const char* directive, ir::Shape own) {
      throw InputError(fmt::format("`--block {}` is forbidden by `{} {}` in kernel `{}`; `--kernel` selects others",
                                   ir::shape_flag(shape), directive, ir::shape_flag(own), function_name(kernel.name)));
    };
    if (kernel.required_shape && shape != *kernel.required_shape) refuse(".reqntid", *kernel.required_shape);
    if (kernel.largest_shape && shape.threads() > kernel.largest_shape->threads())
      refuse(".maxntid", *kernel.largest_shape);
  }
  std::vector<ir::Shape> shapes = kernel.required_shape ? std::vector{*kernel.required_shape} : options.blocks;
  for (const ir::Launch& launch : options.cases) {
    if (std::ranges::count(shapes, launch.block) == 0) shapes.push_back(launch.block);
  }
  return shapes;
}

double seconds_in_thread() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

/// Known values unroll loops, and can thereby lose a fact that the loop's summary had.
bool may_have_lost_proof(const Result& result) {
  const auto is_suspicion = [](const Obligation& one) {
    return one.status != Status::Open || one.property == Property::Global || one.waiver == "same-value-write" ||
           (std::holds_alternative<Ordering>(one.subject) && !one.is_certain && !one.witness);
  };
  return result.verdict() == Verdict::Unproved && std::ranges::all_of(result.obligations, is_suspicion);
}

}  // namespace

void Result::add(ShapeResult shape, bool with_analyses) {
  shapes.push_back(shape.shape);
  std::ranges::move(shape.obligations, std::back_inserter(obligations));
  if (with_analyses) std::ranges::move(shape.analyses, std::back_inserter(analyses));
}

Verdict Result::verdict_in_block() const {
  const auto is_race_in_block = [](const Obligation& one) {
    const auto* ordering = std::get_if<Ordering>(&one.subject);
    return one.status == Status::Refuted && ordering != nullptr && !ordering->is_between_blocks;
  };
  return std::ranges::any_of(obligations, is_race_in_block) ? Verdict::Faulty : verdicts().shared;
}

const EditBasis& Result::edit_basis() const {
  if (known_basis != nullptr) return *known_basis;
  const std::vector<values::Launch> launches =
      verdict_in_block() == Verdict::Proved ? launches_for_edits(analyses) : std::vector<values::Launch>();
  known_basis = std::make_unique<EditBasis>(launches.empty() ? basis_for_idle_barriers(subject->kernel)
                                                             : analyse_strictly(subject->kernel, launches));
  if (verdict_in_block() == Verdict::Faulty) known_basis->allowance = Allowance::Nothing;
  return *known_basis;
}

Result check_kernel(ir::Kernel kernel, const Options& given) {
  Budget budget(given.effort);
  Options options = given;
  options.budget = &budget;
  std::optional<ir::Kernel> plain;
  if (options.checks_global && (!options.assumptions.empty() || !options.recorded.empty())) plain = kernel;
  Result result = !options.recorded.empty() && options.cases.empty() ? check_samples(kernel, options)
                                                                     : check_shared(std::move(kernel), options);
  if (budget.has_refused() && result.verdict() == Verdict::Unproved) {
    const values::Problem doubt{values::Problem::Kind::NotModelled,
                                {result.subject->kernel.site},
                                "further attempts would pass the limit on work, which `--effort` raises"};
    result.obligations.push_back({.subject = doubt, .shape = result.shapes[0]});
  }
  if (options.checks_global) {
    const double start = seconds_in_thread();
    check_global(result, budget.affords_more() ? std::move(plain) : std::nullopt);
    result.seconds_for_global = seconds_in_thread() - start;
  }
  result.options.budget = nullptr;
  return result;
}

Result check_shared(ir::Kernel kernel, const Options& options) {
  Result result{.options = options};
  const std::vector<ir::Shape> shapes = given_shapes(kernel, options);
  std::vector<ir::Precondition> conditions;
  const auto assume = [&](const std::string& text, std::string& unknown_name) {
    if (auto assumption = parse_assumption(kernel, text, unknown_name)) {
      conditions.push_back(assumption->condition);
      result.assumptions.push_back(std::move(*assumption));
    }
  };
  for (const std::string& text : options.assumptions) assume(text, result.unknown_names.emplace_back());
  for (const auto* texts : {&options.recorded_conditions, &options.entry_limits}) {
    for (std::string unknown_name; const std::string& text : *texts) assume(text, unknown_name);
  }
  std::optional<ir::Kernel> general;
  if (options.cases.empty() && options.entry_limits.empty() &&
      std::ranges::any_of(result.assumptions, [](const Assumption& one) { return one.fixes.has_value(); }))
    general = kernel;
  ir::assume_on_entry(kernel, conditions);
  result.shape_is_guess = shapes.empty();
  result.subject = std::make_unique<Subject>(std::move(kernel));
  if (shapes.empty()) check_family(result);
  for (const ir::Shape shape : shapes)
    result.add(check_shape(*result.subject, shape, result.assumptions, options, false), true);
  if (general && may_have_lost_proof(result) && options.affords_more()) {
    // What holds for all arguments holds for these.
    Options plain = options;
    plain.assumptions.clear();
    plain.suggest_assumptions = false;
    if (Result proof = check_shared(std::move(*general), plain); proof.verdict() == Verdict::Proved) {
      proof.unknown_names = std::move(result.unknown_names);
      return proof;
    }
  }
  if (result.verdict() != Verdict::Proved && options.suggest_assumptions && !shapes.empty()) {
    result.proved_if = find_layout_conditions(result, options);
    if (result.proved_if.empty()) result.suggestion = suggest_assumption(result, options);
  }
  return result;
}

}  // namespace syncprove::check
