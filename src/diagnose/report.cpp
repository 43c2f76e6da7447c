#include "diagnose/report.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "ir/print.h"
#include "support/demangle.h"

namespace syncprove::diagnose {
namespace {

using check::Obligation;
using check::Status;

constexpr size_t kMaxWorkOnArguments = 2'000'000;
constexpr size_t kMaxGlobalReasons = 3;

constexpr size_t kMaxNamedParameters = 4;

void add_once(std::vector<std::string>& texts, std::string text) {
  if (std::find(texts.begin(), texts.end(), text) == texts.end()) texts.push_back(std::move(text));
}

/// Nothing for an obligation that is about the kernel as a whole.
std::optional<Finding> word(const ir::Kernel& kernel, const Obligation& one, Language language) {
  const auto& subject = one.subject;
  if (std::holds_alternative<check::Ordering>(subject)) return describe_conflict(kernel, one, language);
  if (const auto* phasing = std::get_if<check::Phasing>(&subject)) return describe_slip(kernel, phasing->slip);
  if (const auto* bounds = std::get_if<check::Bounds>(&subject)) return describe_overrun(kernel, *bounds, one.witness);
  if (const auto* election = std::get_if<check::Election>(&subject))
    return describe_elected_lane(kernel, election->failing_lane);
  if (const auto* problem = std::get_if<values::Problem>(&subject);
      problem != nullptr && problem->kind != values::Problem::Kind::NotModelled)
    return describe_problem(kernel, *problem, one.is_certain);
  if (const auto* dependence = std::get_if<check::Dependence>(&subject))
    return describe_dependence(kernel, *dependence, one.witness);
  if (!one.witness) return std::nullopt;
  if (const auto* fault = std::get_if<witness::BarrierFault>(&subject))
    return describe_barrier_fault(kernel, *one.witness, *fault, language);
  if (const auto* fault = std::get_if<witness::ProtocolFault>(&subject))
    return describe_protocol_fault(kernel, *one.witness, *fault);
  return describe_unwritten_read(kernel, std::get<check::Initialisation>(subject), *one.witness);
}

/// It may print a message first, which reads constants and fills a local buffer.
bool only_traps(const ir::Kernel& kernel) {
  const auto is_idle = [&](ir::ValueId id) {
    const ir::Instruction& step = kernel[id];
    if (step.op == ir::Op::Store) return step.memory.space == ir::Space::Local;
    return !ir::has_effect(step.op) || step.op == ir::Op::Fence || step.op == ir::Op::Observe ||
           step.op == ir::Op::Assume || (step.op == ir::Op::Load && step.memory.space != ir::Space::Shared);
  };
  return ir::always_traps(kernel)[0] && std::ranges::all_of(kernel.blocks, [&](const ir::Block& block) {
           return std::ranges::all_of(block.body, is_idle);
         });
}

std::string describe_guess(const check::Guess& guess, const std::string& shape) {
  const std::string holding =
      guess.holding.empty() ? "" : fmt::format("; it holds with {}", ir::shapes_text(guess.holding));
  const std::string fact =
      guess.is_one_warp ? "only blocks of one warp fit it, and those hide most races"
      : !guess.failing.empty()
          ? fmt::format("it is faulty with a block of {}{}", ir::shapes_text(guess.failing), holding)
          : fmt::format("it is not proved with a block of {}{}", shape, holding);
  return fact + ". No shape was given; `--block` settles that";
}

/// What the user can tell about a suspicion for which no condition was found. Empty if no parameter has a say.
std::string describe_steering(const check::Subject& subject) {
  const ir::Kernel& kernel = subject.kernel;
  std::set<std::pair<uint32_t, int64_t>> steering;
  for (ir::ValueId id = 0; id < kernel.instructions.size(); ++id) {
    if (kernel[id].op == ir::Op::Parameter && subject.slice.steers[id])
      steering.emplace(kernel[id].index, kernel[id].immediate);
  }
  std::vector<std::string> names;
  for (const ir::ParameterUse& use : ir::parameter_uses(kernel)) {
    if (!use.is_pointer && !kernel.parameters[use.parameter].is_float && steering.contains({use.parameter, use.offset}))
      names.push_back(fmt::format("`{}`", ir::parameter_name(kernel, use)));
  }
  if (names.empty()) return "";
  return names.size() > kMaxNamedParameters
             ? fmt::format("; {} parameters have a say, and `syncprove run` records what the host passes", names.size())
             : fmt::format("; state what the host passes for {} with `--assume` or `--param`", fmt::join(names, ", "));
}

class Reporter {
 public:
  Reporter(const check::Result& result, Language language)
      : result_(result), kernel_(result.subject->kernel), language_(language) {}

  KernelReport run() {
    report_ = {.name = kernel_.name,
               .display_name = function_name(kernel_.name),
               .shapes = result_.shapes,
               .shape_is_guess = result_.shape_is_guess,
               .verdict = result_.verdict(),
               .properties = result_.verdicts(),
               .assumptions = list_assumptions(result_)};
    for (const Obligation& one : result_.obligations) {
      if (!one.is_echo) one.property == check::Property::Shared ? add(one) : add_global(one);
    }
    if (report_.properties.global != check::Verdict::Unproved) report_.unproved_global.clear();
    std::stable_sort(findings_.begin(), findings_.end(), [](const Finding& a, const Finding& b) {
      return std::pair(a.severity, !a.is_advice) > std::pair(b.severity, !b.is_advice);
    });
    for (Finding& finding : findings_) add_finding(report_.findings, std::move(finding));
    if (report_.verdict == check::Verdict::Faulty) {
      report_.unproved.clear();
    } else {
      for (const Finding& finding : report_.findings) add_reason(finding);
    }
    add_suggestion();
    add_last_resort();
    report_.family_rests_on_arrays = result_.family_rests_on_arrays && report_.verdict == check::Verdict::Proved;
    report_.is_stub = report_.verdict != check::Verdict::Faulty && only_traps(kernel_);
    if (report_.is_stub && !report_.unproved.empty()) report_.unproved = {"it does nothing but trap"};
    return std::move(report_);
  }

 private:
  void add(const Obligation& one) {
    std::optional<Finding> finding = word(kernel_, one, language_);
    if (!finding) return add_reason(one);
    if (!one.waiver.empty()) finding->rule = one.waiver;
    finding->severity = one.status == Status::Refuted ? Severity::Error
                        : one.is_certain              ? Severity::Warning
                                                      : Severity::Note;
    finding->is_advice = one.status == Status::Discharged;
    finding->is_allowable = !one.waiver.empty();
    // Where there are thousands of findings, nearly all are folded into the first few.
    if (finding->witness && witnesses_++ * kernel_.instructions.size() < kMaxWorkOnArguments)
      name_arguments(kernel_, *finding);
    if (one.fails_on_guess) {
      finding->witness.reset();
      finding->message = fmt::format("with a block of {}, {}", ir::shape_text(one.shape), finding->message);
    }
    if (one.hangs_on_indices)
      finding->help =
          fmt::format("if no two threads get the same index, `--allow {}` states that", check::kDistinctIndices);
    if (one.status != Status::Assumed) return findings_.push_back(std::move(*finding));
    if (one.hangs_on_indices && result_.options.allowed_rules.contains(check::kDistinctIndices))
      return add_once(report_.assumptions,
                      fmt::format("no two threads store at the same loaded index, at {} (`--allow {}`)",
                                  place_text(finding->locations[0]), check::kDistinctIndices));
    add_once(report_.assumptions, std::holds_alternative<check::Election>(one.subject)
                                      ? "`elect.sync` chooses the lowest lane (`--allow elected-lane`)"
                                      : fmt::format("it is harmless that {}, at {} (`--allow {}`)", finding->message,
                                                    place_text(finding->locations[0]), finding->rule));
  }

  /// Most doubts about global memory are the analysis's own, so they are reasons and not findings.
  void add_global(const Obligation& one) {
    const auto* problem = std::get_if<values::Problem>(&one.subject);
    const auto* ordering = std::get_if<check::Ordering>(&one.subject);
    const auto add_doubt = [&](const std::string& text, ir::SiteId site) {
      if (report_.unproved_global.size() < kMaxGlobalReasons)
        add_once(report_.unproved_global, fmt::format("{}, at {}", text, place_text(locate(kernel_, site))));
    };
    if (const auto* layout = std::get_if<check::Layout>(&one.subject)) {
      one.status == Status::Open ? report_.proved_if.push_back(layout->condition)
                                 : report_.assumptions.push_back(layout->condition + " (as in every recorded launch)");
    } else if (one.status == Status::Refuted || (one.status == Status::Assumed && ordering != nullptr)) {
      add(one);
    } else if (one.status == Status::Open && std::holds_alternative<check::Coverage>(one.subject)) {
      add_once(report_.unproved_global, "it rests on `shared`, which is not proved");
    } else if (one.status == Status::Open) {
      if (ordering != nullptr && ordering->conflict.second != ir::kNone)
        add_doubt(describe_global_doubt(kernel_, *ordering), kernel_[ordering->conflict.first].site);
      if (problem != nullptr) add_doubt(problem->reason, problem->sites[0]);
      if (ordering != nullptr && !one.fails_on_guess) return;
      const size_t known = findings_.size();
      if (problem == nullptr || problem->kind != values::Problem::Kind::NotModelled) add(one);
      if (findings_.size() == known) return;
      findings_.back().is_advice = true;
      if (problem == nullptr && ordering == nullptr)
        add_once(report_.unproved_global,
                 fmt::format("{}, at {}", findings_.back().message, place_text(findings_.back().locations[0])));
    }
  }

  void add_reason(const Obligation& one) {
    const std::string shape = ir::shape_text(one.shape);
    if (const auto* problem = std::get_if<values::Problem>(&one.subject)) {
      if (causes_.insert(problem->reason).second)
        report_.unproved.push_back(
            fmt::format("{}, at {}", problem->reason, place_text(locate(kernel_, problem->sites[0]))));
    } else if (std::holds_alternative<check::Feasibility>(one.subject)) {
      report_.unproved.push_back(
          fmt::format("with a block of {} it always traps, or its assumptions contradict each other", shape));
    } else if (const auto* guess = std::get_if<check::Guess>(&one.subject)) {
      report_.unproved.push_back(describe_guess(*guess, shape));
    }
  }

  void add_reason(const Finding& finding) {
    if (finding.is_advice) return;
    const bool is_first = report_.unproved.empty() && !result_.suggestion && result_.proved_if.empty();
    add_once(report_.unproved,
             fmt::format("{}, at {}{}", finding.message, place_text(finding.locations[0]),
                         finding.is_allowable ? fmt::format("; `--allow {}` accepts that", finding.rule)
                         : is_first           ? next_step()
                                              : ""));
  }

  std::string next_step() const {
    const auto is_other_doubt = [](const Obligation& one) {
      return one.status == Status::Open && one.property == check::Property::Shared && !one.is_echo &&
             !one.hangs_on_indices;
    };
    return std::ranges::any_of(result_.obligations, is_other_doubt)
               ? describe_steering(*result_.subject)
               : fmt::format("; `--allow {}` states that the indices differ", check::kDistinctIndices);
  }

  /// No kernel is left unproved without a next step, or the word that there is none.
  void add_last_resort() {
    const auto has_step = [](const std::string& text) {
      return text.find("`--") != std::string::npos || text.find("`syncprove ") != std::string::npos;
    };
    if (report_.unproved.empty() || !result_.proved_if.empty() || std::ranges::any_of(report_.unproved, has_step))
      return;
    const auto doubt = std::ranges::find(report_.findings, false, &Finding::is_advice);
    const bool is_unread = !kernel_.unsupported_reasons.empty();
    const std::string steering = is_unread ? "" : describe_steering(*result_.subject);
    report_.unproved[0] +=
        !steering.empty() ? steering
        : !is_unread && doubt != report_.findings.end()
            ? fmt::format("; `syncprove rule {}` has the remedies, and an `assert` can state a fact about data",
                          doubt->rule)
            : "; no flag settles that, only other code";
  }

  void add_suggestion() {
    report_.proved_if.insert(report_.proved_if.begin(), result_.proved_if.begin(), result_.proved_if.end());
    const std::string condition = result_.suggestion.value_or(fmt::format("{}", fmt::join(result_.proved_if, " && ")));
    if (condition.empty()) return;
    if (!report_.findings.empty())
      report_.findings[0].notes.push_back(fmt::format("with `--assume '{}'` the kernel is proved", condition));
    if (result_.suggestion && !report_.unproved.empty())
      report_.unproved[0] += fmt::format("; `--assume '{}'` settles it", condition);
  }

  const check::Result& result_;
  const ir::Kernel& kernel_;
  Language language_;
  KernelReport report_;
  size_t witnesses_ = 0;
  std::vector<Finding> findings_;
  std::set<std::string> causes_;
};

}  // namespace

std::string place_text(const Location& location) {
  const Frame* frame = location.user_frame();
  return frame != nullptr ? fmt::format("{}:{}", frame->file, frame->line) : location.line_text();
}

KernelReport report_on(const check::Result& result, std::optional<Language> language) {
  return Reporter(result, language.value_or(language_of(result.subject->kernel))).run();
}

}  // namespace syncprove::diagnose
