#include "fuzz/judge.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "fuzz/grid/trial.h"
#include "fuzz/launches.h"
#include "fuzz/printers.h"
#include "fuzz/process.h"
#include "ptx/parser.h"
#include "support/error.h"

namespace syncprove::fuzz {
namespace {

/// The instructions of a kernel and of its functions, whose names start with the kernel's.
std::string code_of(const ptx::Module& module, std::string_view kernel) {
  std::string code;
  for (const ptx::Function& function : module.functions) {
    if (function.name.find(kernel) == std::string_view::npos) continue;
    for (const ptx::Statement& statement : function.body) {
      if (statement.kind != ptx::Statement::Kind::Instruction) continue;
      code.append(*module.text, statement.span.begin, statement.span.end - statement.span.begin);
    }
  }
  return code;
}

bool requires_block(const ptx::Module& module, std::string_view kernel) {
  return std::any_of(module.functions.begin(), module.functions.end(),
                     [&](const ptx::Function& function) { return function.name == kernel && function.reqntid; });
}

Prover::Words kernels_of(const ptx::Module& module) {
  Prover::Words kernels;
  for (const ptx::Function& function : module.functions) {
    if (function.is_kernel) kernels.emplace_back(function.name);
  }
  return kernels;
}

ptx::Module parse_output(std::string_view verb, const std::string& ptx) {
  try {
    return ptx::parse(ptx, "edited.ptx");
  } catch (const InputError& error) {
    throw CommandFailure(fmt::format("`{}` wrote invalid PTX: {}", verb, error.what()));
  }
}

/// The trials of one module's kernels. Each command takes far longer than the runs that test its answer, so all but
/// the first are given only some of the kernels.
class Hearing {
 public:
  Hearing(Prover& prover, const std::string& ptx, const Setup& setup)
      : prover_(prover), ptx_(ptx), setup_(setup), module_(ptx::parse(ptx, "module.ptx")) {}

  std::vector<Judgement> hold() && {
    const Prover::Words kernels = kernels_of(module_);
    for (const auto& [name, report] : prover_.check_unless_slow(ptx_, setup_, kernels))
      trials_.try_emplace(name, module_, name, report, setup_);
    const ptx::Module optimized = test_verdicts_and_edits();
    if (setup_.blocks.size() == 1) test_restructuring(optimized);
    if (states_shape()) {
      test_repairs();
      test_flags();
    }
    std::vector<Judgement> judgements;
    judgements.reserve(kernels.size());
    for (const std::string& name : kernels)
      judgements.push_back(trials_.contains(name) ? trials_.at(name).judgement()
                                                  : Judgement{.kernel = name, .was_skipped = true});
    return judgements;
  }

 private:
  bool states_shape() const {
    return setup_.passes_blocks || (!trials_.empty() && requires_block(module_, trials_.begin()->first));
  }

  /// One in `period` of the kernels with that verdict; for Blackwell, which offers little to edit, fewer.
  Prover::Words sample(Verdict verdict, Draw draw, uint64_t period) const {
    if (setup_.is_blackwell()) period *= 6;
    Prover::Words kernels;
    for (const auto& [name, trial] : trials_) {
      if (trial.report().verdict == verdict && is_drawn(name, draw, period)) kernels.push_back(name);
    }
    return kernels;
  }

  ptx::Module test_verdicts_and_edits() {
    // Kernels that are not proved take the longest to analyse and get only the simplest edits.
    Prover::Words kernels = sample(Verdict::Proved, Draw::Edit, 1);
    for (const Prover::Words& more :
         {sample(Verdict::Unproved, Draw::Edit, 4), sample(Verdict::Faulty, Draw::Edit, 16)})
      kernels.insert(kernels.end(), more.begin(), more.end());
    ptx::Module optimized = parse_output("opt", prover_.optimize(ptx_, setup_, kernels, 1));
    for (auto& [name, trial] : trials_) {
      std::optional<oracle::Program> edited;
      if (code_of(module_, name) != code_of(optimized, name)) edited = oracle::load(optimized, name);
      trial.replay_witnesses();
      // A verdict on a guessed shape holds for that shape, but edits must hold for the true one.
      const std::optional<Dim3>& block = trial.report().block;
      const bool guessed_otherwise = !setup_.passes_blocks && block && *block != setup_.blocks[0];
      if (guessed_otherwise) trial.launch({*block}, true, nullptr);
      if (!guessed_otherwise || edited) trial.launch(setup_.blocks, !guessed_otherwise, edited ? &*edited : nullptr);
      if (!edited) continue;
      const auto [x, y, z] = setup_.blocks[0];
      trial.launch_against_flags(requires_block(optimized, name) ? setup_.blocks[0] : Dim3{x * 3, y, z}, *edited);
    }
    return optimized;
  }

  void test_restructuring(const ptx::Module& optimized) {
    // -O2 has nothing of its own to offer most pipelines.
    const Prover::Words kernels = sample(Verdict::Proved, Draw::Restructuring, setup_.hopper ? 8 : 1);
    const ptx::Module restructured = parse_output("opt", prover_.optimize(ptx_, setup_, kernels, 2));
    for (const std::string& name : kernels) {
      const std::string code = code_of(restructured, name);
      if (code != code_of(module_, name) && code != code_of(optimized, name))
        trials_.at(name).launch_restructured(oracle::load(restructured, name));
    }
  }

  void test_repairs() {
    for (const std::string& name : sample(Verdict::Faulty, Draw::Repair, setup_.hopper ? 16 : 4)) {
      const ptx::Module repaired = parse_output("fix", prover_.fix_unless_slow(ptx_, setup_, name));
      if (code_of(repaired, name) != code_of(module_, name))
        trials_.at(name).launch_repaired(oracle::load(repaired, name));
    }
  }

  void test_flags() {
    if (!setup_.sample.empty()) {
      for (const auto& [name, report] :
           prover_.check(ptx_, setup_, sample(Verdict::Proved, Draw::Parameters, 4), setup_.sample_flags()))
        trials_.at(name).judge_specialised(report);
    }
    Prover::Words racy;
    for (const auto& [name, trial] : trials_) {
      if (trial.has_volatile_race()) racy.push_back(name);
    }
    for (const auto& [name, report] : prover_.check(ptx_, setup_, racy, {"--allow", "race"}))
      trials_.at(name).judge_allowing_races(report);
  }

  Prover& prover_;
  const std::string& ptx_;
  const Setup& setup_;
  ptx::Module module_;
  std::map<std::string, Trial> trials_;
};

std::vector<Judgement> judge_global_memory(Prover& prover, const std::string& ptx, const Setup& setup) {
  const ptx::Module module = ptx::parse(ptx, "module.ptx");
  const Prover::Words kernels = kernels_of(module);
  const Prover::Reports reports = prover.check_unless_slow(ptx, setup, kernels);
  std::vector<Judgement> judgements;
  judgements.reserve(kernels.size());
  for (const std::string& name : kernels) {
    const auto check_again = [&](const Prover::Words& flags) {
      return prover.check(ptx, setup, {name}, flags).at(name);
    };
    judgements.push_back(reports.contains(name) ? grid::judge(oracle::load(module, name), name, setup.blocks[0],
                                                              reports.at(name), check_again)
                                                : Judgement{.kernel = name, .was_skipped = true});
  }
  return judgements;
}

}  // namespace

std::vector<Judgement> Judge::judge_module(const std::string& ptx, const Setup& setup) {
  return setup.tests_global ? judge_global_memory(prover_, ptx, setup) : Hearing(prover_, ptx, setup).hold();
}

std::string Judge::module_text(std::span<const Kernel> kernels, const Recipe& recipe) {
  if (!recipe.uses_nvcc)
    return print_ptx(kernels, recipe.states_block ? std::optional(recipe.setup.blocks[0]) : std::nullopt);
  return compile_cuda(nvcc_, print_cuda(kernels), folder_.path(), name_of(kernels[0].arch));
}

std::vector<Judgement> Judge::judge_kernels(std::span<const Kernel> kernels, const Recipe& recipe) {
  const std::string ptx = module_text(kernels, recipe);
  try {
    std::map<std::string, Judgement> by_name;
    for (const Judgement& judgement : judge_module(ptx, recipe.setup)) by_name[judgement.kernel] = judgement;
    std::vector<Judgement> judgements;
    for (const Kernel& kernel : kernels) judgements.push_back(by_name.at(kernel.name));
    return judgements;
  } catch (const CommandFailure& failure) {
    if (kernels.size() == 1)
      return {{.kernel = kernels[0].name, .violation = Violation{"command-fails", failure.what()}}};
    std::vector<Judgement> judgements = judge_kernels(kernels.first(kernels.size() / 2), recipe);
    for (Judgement& more : judge_kernels(kernels.subspan(kernels.size() / 2), recipe))
      judgements.push_back(std::move(more));
    const auto has_violation = [](const Judgement& judgement) { return judgement.violation.has_value(); };
    if (std::none_of(judgements.begin(), judgements.end(), has_violation)) {
      judgements[0].violation = {"command-fails-on-module", failure.what()};
    }
    return judgements;
  }
}

}  // namespace syncprove::fuzz
