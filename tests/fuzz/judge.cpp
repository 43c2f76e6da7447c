#include "fuzz/judge.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "fuzz/hopper/generator.h"
#include "fuzz/launches.h"
#include "fuzz/printers.h"
#include "fuzz/process.h"
#include "oracle/random.h"
#include "ptx/parser.h"
#include "support/error.h"

namespace syncprove::fuzz {
namespace {

constexpr int kLaunchesIfProved = 8;
constexpr int kLaunchesOtherwise = 4;

uint64_t launch_seed(std::string_view name) {
  uint64_t seed = 0;
  for (const char letter : name.substr(0, name.find('_'))) seed = oracle::mix(seed, letter);
  return seed;
}

std::string describe(const oracle::Launch& launch) {
  std::string text = fmt::format(
      "launch: block {}, block index {}, fill {}, parameters", fmt::join(launch.block, "x"), launch.block_index[0],
      std::array{"zero", "ones", "iota", "hash", "noise"}.at(static_cast<size_t>(launch.global_fill)));
  for (size_t i = 0; i < launch.parameters.size(); ++i) {
    const uint64_t value = launch.parameter(i);
    text += launch.parameters[i].size() == 8 ? fmt::format(" {:#x}", value)
                                             : fmt::format(" {}", static_cast<int32_t>(value));
  }
  return text + fmt::format(", schedule {}", launch.seed);
}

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

class Trial {
 public:
  Trial(const ptx::Module& module, std::string_view kernel, const Report& report, const Setup& setup)
      : program_(oracle::load(module, kernel)),
        seed_(launch_seed(kernel)),
        promise_(setup.promise),
        hopper_(setup.hopper),
        report_(report),
        judgement_{std::string(kernel), report.verdict, report.reason} {}

  void replay_witnesses() {
    for (const ReportedError& error : report_.errors) {
      ++judgement_.witnesses;
      if (!judgement_.violation) judgement_.violation = replay(program_, error);
      if (error.witness && !keeps_promised_trips(*error.witness))
        judgement_.violation = {"witness-breaks-promise", error.witness_text};
    }
    if ((report_.verdict == Verdict::Faulty) == report_.errors.empty()) {
      judgement_.violation = {"verdict-contradicts-findings", "exactly the kernels with an error must be faulty"};
    }
  }

  /// Runs the kernel to test its verdict, its edited version, or both.
  void launch(const std::vector<Dim3>& blocks, bool tests_verdict, const std::optional<oracle::Program>& edited) {
    const bool is_proved = report_.verdict == Verdict::Proved;
    for (int number = 0; number < (is_proved ? kLaunchesIfProved : kLaunchesOtherwise); ++number) {
      if (judgement_.violation || (judgement_.oracle_saw_fault && !edited)) return;
      oracle::Launch launch = generate_launch(seed_, number, blocks[number / 2 % blocks.size()]);
      if (hopper_) hopper::adapt(launch, *hopper_);
      keep(promise_, launch);
      launch.shared_fill = shared_fill_;
      const oracle::Outcome outcome = oracle::run(program_, launch);
      ++judgement_.runs;
      if (is_discarded(outcome)) {
        ++judgement_.discarded_runs;
        continue;
      }
      const auto fault = tests_verdict ? find_fault(outcome) : std::nullopt;
      judgement_.oracle_saw_fault |= fault.has_value();
      if (fault && is_proved) {
        std::string kind = fmt::format("proved-but-{}", name_of(fault->event));
        std::replace(kind.begin(), kind.end(), ' ', '-');
        judgement_.violation = {kind, oracle::describe(*fault)};
      } else if (edited) {
        judgement_.violation = compare_runs(outcome, oracle::run(*edited, launch));
      }
      if (judgement_.violation) judgement_.violation->detail += "\n" + describe(launch);
    }
  }

  void launch_restructured(const std::vector<Dim3>& blocks, const oracle::Program& restructured) {
    if (judgement_.violation) return;
    // Variables may have moved, so what unwritten ones hold must not depend on their place.
    shared_fill_ = oracle::Fill::Ones;
    launch(blocks, false, restructured);
    launch_against_flags(blocks[0], restructured);
    if (judgement_.violation) judgement_.violation->kind += "-at-O2";
  }

  /// An edit may rest on the flags only if a launch that contradicts them fails instead of racing.
  void launch_against_flags(const Dim3& block, const oracle::Program& edited) {
    if (judgement_.violation) return;
    oracle::Launch launch = generate_launch(seed_, 2, block);
    if (hopper_) hopper::adapt(launch, *hopper_);
    launch.shared_fill = shared_fill_;
    const oracle::Outcome after = oracle::run(edited, launch);
    if (after.has(oracle::Event::Trap)) return;
    if (const auto violation = compare_runs(oracle::run(program_, launch), after)) {
      judgement_.violation = {"edit-lacks-entry-check", violation->detail + "\n" + describe(launch)};
    }
  }

  const Judgement& judgement() const { return judgement_; }

 private:
  bool keeps_promised_trips(const oracle::Launch& launch) const {
    oracle::Launch kept = launch;
    keep(promise_, kept);
    return kept.parameter(3) == launch.parameter(3) && kept.parameter(4) == launch.parameter(4);
  }

  oracle::Program program_;
  uint64_t seed_;
  Promise promise_;
  oracle::Fill shared_fill_ = oracle::Fill::Hash;
  std::optional<hopper::Target> hopper_;
  const Report& report_;
  Judgement judgement_;
};

ptx::Module parse_output(const std::string& ptx) {
  try {
    return ptx::parse(ptx, "optimized.ptx");
  } catch (const InputError& error) {
    throw CommandFailure(fmt::format("`opt` wrote invalid PTX: {}", error.what()));
  }
}

}  // namespace

std::vector<Judgement> Judge::judge_module(const std::string& ptx, const Setup& setup) {
  const ptx::Module module = ptx::parse(ptx, "module.ptx");
  const std::map<std::string, Report> reports = prover_.check(ptx, setup);
  // Kernels that are not proved take the longest to analyse and get only the simplest edits, so a sample will do.
  std::vector<std::string> to_optimize, to_restructure;
  for (const auto& [name, report] : reports) {
    if (report.verdict == Verdict::Proved || launch_seed(name) % 4 == 0) to_optimize.push_back(name);
    // -O2 has nothing of its own to offer most pipelines.
    const bool may_gain = !setup.hopper || launch_seed(name) % 8 == 0;
    if (report.verdict == Verdict::Proved && setup.blocks.size() == 1 && may_gain) to_restructure.push_back(name);
  }
  const ptx::Module optimized = parse_output(prover_.optimize(ptx, setup, to_optimize, 1));
  const ptx::Module restructured = parse_output(prover_.optimize(ptx, setup, to_restructure, 2));

  std::vector<Judgement> judgements;
  for (const ptx::Function& kernel : module.functions) {
    if (!kernel.is_kernel) continue;
    const auto entry = reports.find(std::string(kernel.name));
    if (entry == reports.end()) throw CommandFailure("`check` left a kernel out of its report");
    const Report& report = entry->second;
    std::optional<oracle::Program> edited;
    if (code_of(module, kernel.name) != code_of(optimized, kernel.name)) edited = oracle::load(optimized, kernel.name);

    Trial trial(module, kernel.name, report, setup);
    trial.replay_witnesses();
    // A verdict on a guessed shape holds for that shape, but edits must hold for the true one.
    const bool guessed_otherwise = !setup.passes_blocks && report.block && *report.block != setup.blocks[0];
    if (guessed_otherwise) trial.launch({*report.block}, true, std::nullopt);
    if (!guessed_otherwise || edited) trial.launch(setup.blocks, !guessed_otherwise, edited);
    if (edited) {
      const auto [x, y, z] = setup.blocks[0];
      trial.launch_against_flags(requires_block(optimized, kernel.name) ? setup.blocks[0] : Dim3{x * 3, y, z}, *edited);
    }
    const std::string code = code_of(restructured, kernel.name);
    const bool is_restructured = code != code_of(module, kernel.name) && code != code_of(optimized, kernel.name);
    if (is_restructured) trial.launch_restructured(setup.blocks, oracle::load(restructured, kernel.name));
    judgements.push_back(trial.judgement());
    judgements.back().was_edited = edited.has_value();
    judgements.back().was_restructured = is_restructured;
  }
  return judgements;
}

std::string Judge::module_text(std::span<const Kernel> kernels, const Recipe& recipe) {
  if (!recipe.uses_nvcc)
    return print_ptx(kernels, recipe.states_block ? std::optional(recipe.setup.blocks[0]) : std::nullopt);
  return compile_cuda(nvcc_, print_cuda(kernels), folder_.path(), recipe.setup.hopper ? "sm_90a" : "sm_80");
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
